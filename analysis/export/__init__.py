"""The tables as files for other tools."""
