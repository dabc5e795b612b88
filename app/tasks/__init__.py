"""How each built-in task runs and is shown, a folder for each."""
