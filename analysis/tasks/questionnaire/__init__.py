"""The questionnaire's part of the analysis."""
