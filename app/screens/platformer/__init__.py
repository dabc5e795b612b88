"""The platformer's Pygame window."""
