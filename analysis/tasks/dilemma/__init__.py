"""The dilemma's part of the analysis."""
