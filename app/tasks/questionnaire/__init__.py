"""A questionnaire's pages."""
