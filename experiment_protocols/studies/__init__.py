"""The built-in protocols, maps, texts and art."""

from pathlib import Path

STUDIES = Path(__file__).parent
