"""Scripted participants, who play by the same rules and through the same recorder as people."""
