"""Reading the text files and tables that users bring, and writing files atomically."""
