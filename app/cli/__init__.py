"""The `playlab` command."""
