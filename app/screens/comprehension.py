"""Questions that explain a wrong answer, and ask again."""

from collections.abc import Sequence

from app.screens.pages import Pages
from app.screens.prose import FIGURE_MARK, Figure
from experiment_protocols.protocol.forms import Check


def check_understanding(pages: Pages, task: str, checks: Sequence[Check], figure: Figure | None) -> None:
    sitting, table = pages.sitting, f"\n{FIGURE_MARK}" if figure else ""
    for number, check in enumerate(checks, 1):
        heading = pages.text("comprehension", number=number, count=len(checks))
        question, options = f"# {heading}\n{check.text}{table}", {option: option for option in check.options}
        while True:
            answer = pages.message("comprehension", question, options, figure)
            sitting.recorder.comprehension(sitting.clock.now(), task, number, answer, answer == check.answer)
            if answer == check.answer:
                break
            explanation = f"# {pages.text('wrong_answer')}\n{check.explanation}{table}"
            pages.message("explanation", explanation, {"next": pages.text("try_again")}, figure)
