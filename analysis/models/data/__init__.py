"""The form in which all models take people and model runs, and the reader for tables of choices."""
