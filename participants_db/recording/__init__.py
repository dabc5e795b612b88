"""Writing a session's events as they happen, and following them from another process."""
