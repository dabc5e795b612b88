"""The formats of gaze files: how each is recognised, and how its values become samples."""
