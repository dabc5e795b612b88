"""One back end for each kind of tracker, each a `Device`, and the code that several of them share."""
