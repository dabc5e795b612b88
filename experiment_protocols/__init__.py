"""Protocols, and the settings and rules of each task. Nothing here knows a clock, a window or a database."""
