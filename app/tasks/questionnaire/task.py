"""A questionnaire, one question a page."""

from app.screens.fields import Illustration
from app.screens.question_page import Question
from app.session.block_run import BlockRun
from app.session.task import Progress, TaskRunner
from app.tasks.platformer.task import PlatformerRunner
from experiment_protocols.tasks.questionnaire.task import asked_items, games_block
from participants_db.records import BlockRecord


class QuestionnaireRunner(TaskRunner):
    def run(self, run: BlockRun) -> None:
        items, place = asked_items(self.block), self.progress(run.record).done
        if not place:
            run.message("questionnaire")
        while place < len(items):
            progress = self.block.text("question_progress", number=place + 1, count=len(items))
            question = Question(
                items[place],
                earlier=run.record.last_answers(),
                pictures=self._games(run) if items[place].kind == "game" else {},
                progress=progress if self.settings.show_progress and len(items) > 1 else "",
                can_go_back=self.settings.back and place > 0,
            )
            place += 1 if run.ask(question) else -1

    def progress(self, record: BlockRecord) -> Progress:
        items, answered = asked_items(self.block), record.last_answers()
        return Progress(sum(item.parts()[0].id in answered for item in items), len(items))

    def _games(self, run: BlockRun) -> dict[str, Illustration]:
        played = games_block(self.block)
        return PlatformerRunner(played).illustrations(run.recorder.record.of(played)) if played else {}
