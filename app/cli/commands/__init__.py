"""One module for each command. Each has `register(commands)` and imports its work lazily."""
