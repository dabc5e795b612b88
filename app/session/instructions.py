"""A block's instructions, and the questions that explain a wrong answer and ask again."""

from app.screens.prose import FIGURE_MARK, Figure
from app.screens.widgets import BACK
from app.session.pages import Pages
from app.session.task import TaskRunner, runner_for
from experiment_protocols.protocol.forms import Check


def instruct(pages: Pages, runner: TaskRunner) -> None:
    """Leaves out whatever an earlier block of the same task has shown or asked."""
    block, figure = runner.block, runner.figure(pages.window.size)
    earlier = [each for each in block.earlier if each.task == block.task]
    seen = {text for each in earlier for text in runner_for(each).instructions()}

    def show(texts: list[str]) -> None:
        if texts:
            pages.message(f"{block.task}_instructions", "\n---\n".join(texts), figure=figure)

    texts = runner.instructions()
    again = [block.text("next_part")] if texts and texts[0] in seen else []
    show(again + [text for text in texts if text not in seen])
    checks = block.new_checks()
    for place, (number, check) in enumerate(checks, 1):
        heading = block.text("comprehension", number=place, count=len(checks))
        while not _ask(pages, heading, number, check, figure, can_reread=bool(texts)):
            show(texts)


def _ask(
    pages: Pages, heading: str, number: int, check: Check, figure: Figure | None, can_reread: bool
) -> bool:
    """True once it is answered rightly, and False if the participant wants the instructions again."""
    state, table = pages.state, f"\n{FIGURE_MARK}" if figure else ""
    question, options = f"# {heading}\n{check.text}{table}", {option: option for option in check.options}
    back = state.text("read_again") if can_reread else None
    while (answer := pages.message("comprehension", question, options, figure, back)) != BACK:
        state.recorder.comprehension(state.clock.now(), number, answer, answer == check.answer)
        if answer == check.answer:
            return True
        explanation = f"# {state.text('wrong_answer')}\n{check.explanation}{table}"
        pages.message("explanation", explanation, {"next": state.text("try_again")}, figure)
    return False
