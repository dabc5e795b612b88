"""The built-in protocols, the general texts, and the platformer's map and art."""

from pathlib import Path

STUDIES = Path(__file__).parent
FOR_ONE_PERSON = ("full", "dilemma", "platformer", "quick", "framing", "one-shot", "beliefs")
BUILT_IN = (*FOR_ONE_PERSON, "supergames")


def built_in_file(name: str) -> Path:
    return STUDIES / "protocols" / f"{name}.toml"
