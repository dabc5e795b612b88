"""The platformer."""
