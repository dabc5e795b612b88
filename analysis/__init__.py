"""What is derived from stored sessions, and sessions without a person. Nothing here needs a display."""
