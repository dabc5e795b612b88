class PlaylabError(Exception):
    """A fault that the user can mend. The message names the cause and the remedy, in a line or two."""
