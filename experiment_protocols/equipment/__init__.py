"""A lab PC's settings, its screen's geometry, and the form of its gaze samples."""
