import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer.levels import parse_level
from experiment_protocols.tasks.platformer.versions import Version
from tests.support.platformer import CASTLE

CLEAN = "......\n#S.E.P\n##^###\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "  \t\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.lower(),
        CLEAN.replace("S.E.", "S E\u00a0"),
        "; my map\n" + CLEAN.replace("P\n", "P  ; the goal\n"),
        "".join(f"\t{line}\n" for line in CLEAN.split()),
        "".join(f"    {line}\n" for line in CLEAN.split()),
        ".\t.\t.\t.\t.\t.\n#\tS\t\tE\t\tP\n#\t#\t^\t#\t#\t#\n",
        "\t\t\t\t\t\n#\tS\t\tE\t\tP\n#\t#\t^\t#\t#\t#\n",
    ],
)
def test_a_map_as_people_save_it_reads_as_the_clean_one(text):
    assert parse_level(text) == parse_level(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("; title\n\n...\nS?P\n###", r"line 4, column 2: '\?' is not a tile"),
        ("  ...\n  S?P\n  ###", r"line 2, column 4: '\?' is not a tile"),
        ("....\nS\t.P\n####", r"line 2, column 2: '\\t' is not a tile"),
        ("...\nS.P.\n###", "line 2, column 4: this row has 4 tiles and others have 3"),
        ("...\nS..\n###", "no princess"),
        ("...\n..P\n###", "no start"),
        ("...\nSSP\n###", "line 2, column 2: one start too many"),
        ("...\nS.P\n##.", "line 2, column 3: the princess hangs in the air"),
        ("#..\nS.P\n###", "line 2, column 1: the start needs two tiles"),
        ("...........\nSEEEEEEEEEP\n###########", "column 10: one enemy too many"),
        ("; nothing\n", "empty"),
        ("." * 65, "65 tiles wide"),
        (".\n" * 49, "49 high"),
        ("." * 200_000, "100,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(PlaylabError, match=message):
        parse_level(text)


@given(st.text(".#H^ESPFU ;\t\n\rß", max_size=60))
def test_any_text_is_a_level_or_a_clear_refusal(text):
    try:
        level = parse_level(text)
    except PlaylabError as error:
        assert "map" in str(error).lower()
    else:
        assert parse_level("\n".join(level.rows)) == level


def test_hazards_can_be_taken_out():
    assert CASTLE.find("E^")
    assert not CASTLE.without_hazards().find("E^")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keys": {"up": "S"}}, "exactly one job"),
        ({"skin": "boxes", "colours": {"fire": "#12"}}, "use a colour such as"),
        ({"colours": {"fire": "red"}}, 'add skin = "boxes"'),
        ({"mask_identity": True}, 'add skin = "boxes"'),
        ({"gravty": "up"}, "gravty"),
    ],
)
def test_a_version_that_cannot_be_meant_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Version(**settings)


@pytest.mark.parametrize(
    ("modules", "heavy"), [(["levels", "versions"], "numpy"), (["game", "drawing"], "numba")]
)
def test_imports_stay_light(modules, heavy):
    imports = "; ".join(f"import experiment_protocols.tasks.platformer.{module}" for module in modules)
    check = f"{imports}; import sys; sys.exit({heavy!r} in sys.modules or 'pygame' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
