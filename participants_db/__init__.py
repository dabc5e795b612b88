"""The store: every raw event of every session."""
