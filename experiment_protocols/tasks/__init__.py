"""The built-in tasks' settings and rules, a folder for each."""
