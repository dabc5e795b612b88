"""The platformer's part of the analysis."""
