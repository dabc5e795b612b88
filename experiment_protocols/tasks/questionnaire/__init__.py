"""Questionnaires: a list of questions, one a page, with scale scores."""
