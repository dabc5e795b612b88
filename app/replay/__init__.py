"""Playing a recording back, in a window or as a video."""
