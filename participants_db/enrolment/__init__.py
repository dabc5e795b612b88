"""Giving a session its code and its place in the counterbalancing."""
