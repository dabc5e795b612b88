"""Gaze, whatever its source: reading trackers' files, finding fixations, AOI measures and simulated gaze."""
