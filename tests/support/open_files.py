"""A file that another program holds open. Only Windows minds, so elsewhere its refusal is imitated."""

import sys
from pathlib import Path
from unittest.mock import patch


def open_as_in_excel(path):
    if sys.platform == "win32":
        return path.open("rb")
    replace = Path.replace

    def refusing(source, target):
        if path in (source, target):
            raise PermissionError(13, "Access is denied", str(source))
        return replace(source, target)

    return patch.object(Path, "replace", refusing)
