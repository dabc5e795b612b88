"""Results as sections of text, tables and figures, for the terminal and for the report."""
