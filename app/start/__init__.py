"""Before and after a session: the start screen, the checks of protocol and equipment, and the summary."""
