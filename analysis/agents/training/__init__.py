"""Training jobs: their recipes, checkpoints and tests, and the files and tables that they produce."""
