"""Scenes of plain shapes, the one renderer, and the two windows. Nothing here knows of a session."""
