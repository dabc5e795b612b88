"""Each built-in task's tables, verification, scripted player and report section, a folder for each."""
