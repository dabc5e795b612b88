"""The manual's links lead somewhere, and its protocols load."""

import re

import pytest

from app.start.protocols import ready_design
from tests.support.shared import CHECKOUT

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("name", ["protocols", "your-study", "platformer"])
def test_every_protocol_in_the_manual_passes_its_check(name, tmp_path):
    examples = re.findall(
        r"```toml\n(.*?)```", (CHECKOUT / "docs" / f"{name}.md").read_text("utf-8"), re.DOTALL
    )
    (tmp_path / "games.csv").write_text("T,R,P,S\n" + "70,66,12,10\n" * 5)
    assert examples
    for example in examples:
        (tmp_path / "example.toml").write_text(example.replace("games.xlsx", "games.csv"), "utf-8")
        assert ready_design(tmp_path / "example.toml", strict=True).conditions
