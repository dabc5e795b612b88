"""The built-in protocols, the general texts, and the platformer's map and art."""

from pathlib import Path

STUDIES = Path(__file__).parent
BUILT_IN = ("full", "dilemma", "platformer", "quick", "framing", "one-shot", "beliefs")


def built_in_file(name: str) -> Path:
    return STUDIES / "protocols" / f"{name}.toml"
