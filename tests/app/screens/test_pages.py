"""Pages, with a scripted hand in place of the window."""

from itertools import combinations, pairwise
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from app.screens.inputs import Click, Key
from app.screens.painting import font, patch
from app.screens.prose import Figure, pages_of, text_area
from app.screens.question_page import Question
from app.screens.scene import Label, Panel
from app.screens.widgets import BACK, bottom_row
from app.session.instructions import instruct
from app.session.pages import Pages
from app.session.state import SessionState
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.forms import Item
from tests.support.protocols import block_with

SIZE = 1280, 720


def scripted(*steps, block=None):
    """Each step is (ms later, a key's name or a button's text). Returns the pages and all scenes."""
    clock, scenes, steps = SimpleNamespace(now=lambda: clock.ms, ms=0.0), [], iter(steps)

    def show(scene):
        window.scene = scene
        scenes.append(scene)
        return clock.ms

    def poll():
        delay_ms, what = next(steps)
        clock.ms += delay_ms
        if what == "ESCAPE":
            return Key(clock.ms, what)
        label = next(shape for shape in window.scene if isinstance(shape, Label) and shape.text == what)
        return Click(clock.ms, *label.box.centre)

    window = Mock(size=SIZE, clock=clock, show=show, poll=poll, keyboard_only=False)
    recorder = Mock(writer=Mock(request=None, failure=None))
    return Pages(SessionState(Mock(), recorder, clock, Mock(), window, block or block_with())), scenes


def overlap(one, other):
    return (
        one.left < other.right
        and other.left < one.right
        and one.top < other.bottom
        and other.top < one.bottom
    )


def test_a_double_click_that_ends_a_pause_skips_no_question():
    pages, _ = scripted((900, "ESCAPE"), (900, "Go on"), (90, "Skip"), (900, "b"), (900, "Continue"))
    assert pages.ask(Question(Item(id="x", kind="choice", text="?", options=["a", "b"]))) == {"x": "b"}


@pytest.mark.parametrize("most", [1, 2, 4, 11])
def test_the_ends_of_a_scale_never_run_into_each_other(most):
    ends = {"low_label": "Kesinlikle katılmıyorum", "high_label": "Kesinlikle ve tamamen katılıyorum"}
    pages, scenes = scripted((900, "Skip"))
    pages.ask(Question(Item(id="x", kind="scale", text="?", most=most, **ends)))
    low, high = (patch(shape)[0] for shape in scenes[0] if getattr(shape, "text", "") in ends.values())
    assert low.right < high.left


def test_a_long_comprehension_question_keeps_its_table():
    table = Panel(Box(0, 0, 1, 1))
    check = {"text": "A line\n" * 10, "options": ["back", "next"], "answer": "back", "explanation": "No."}
    block = block_with(comprehension=[check])
    pages, scenes = scripted((900, "Continue"), (900, "back"), block=block)
    instruct(pages, Mock(block=block, instructions=list, figure=lambda _: Figure(250, lambda top: [table])))
    assert table in scenes[-1]


@pytest.mark.parametrize("size", [(800, 600), (1280, 1024), SIZE, (3840, 2160), (1080, 1920)])
def test_paging_on_without_moving_the_pointer_neither_gives_nor_refuses_consent(size):
    onwards = bottom_row(size, {"next": ""})["next"].box
    assert bottom_row(size, {"next": ""}, back="Back")["next"].box == onwards
    last = bottom_row(size, {"decline": "", "agree": ""}, back="Back")
    assert not any(button.box.contains(*onwards.centre) for button in last.values())
    for count in range(1, 5):
        row = bottom_row(size, dict.fromkeys("abcd"[:count], ""), back="Back")
        assert row[BACK].box.left > 0
        assert not any(overlap(a.box, b.box) for a, b in combinations(row.values(), 2))


@pytest.mark.parametrize("lines", range(12, 22))
def test_a_long_text_is_whole_and_legible_and_no_page_ends_with_a_heading(lines):
    text = "A line.\n" * lines + "# Your data\nSee https://example.org/" + "a-long-address/" * 12
    pages = pages_of(SIZE, text)
    labels = [label for page in pages for label in page]
    assert "".join(label.text for label in labels).replace(" ", "") == "".join(text.replace("#", "").split())
    assert all(font(label.size, label.bold).getlength(label.text) <= label.box.width for label in labels)
    assert not any(page[-1].bold for page in pages)
    assert all(page[-1].box.bottom <= text_area(SIZE).bottom for page in pages)
    assert all(a.box.bottom <= b.box.top for page in pages for a, b in pairwise(page))
