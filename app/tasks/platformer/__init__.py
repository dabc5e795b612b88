"""The platformer in the Pygame window."""
