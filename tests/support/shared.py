from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def public_data(name):
    """A path among the public data beside the checkout; skips the test where that is absent."""
    path = CHECKOUT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data ({name}) is not beside this checkout")
    return path
