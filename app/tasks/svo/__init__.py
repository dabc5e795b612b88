"""The SVO measure's screen."""
