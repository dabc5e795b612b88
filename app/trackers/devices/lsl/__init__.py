"""Lab Streaming Layer: finding a stream, and telling what its channels hold."""
