"""The dilemma in the PsychoPy window."""
