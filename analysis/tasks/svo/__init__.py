"""The SVO measure's part of the analysis."""
