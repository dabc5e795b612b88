"""Bringing sessions from one store into another.

`session` brings one, `merge` all of a station's, and `restore` those of a damaged store into its backup.
"""
