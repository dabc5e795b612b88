"""Every screen of a protocol, found by running its real session against a scripted window."""
