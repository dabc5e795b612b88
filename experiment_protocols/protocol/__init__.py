"""What a protocol is made of, and how one is read from its file and checked."""
