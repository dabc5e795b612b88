"""The dilemma as the session, the console and a replay meet it."""

from app.screens.clips import Clip, TrialClips
from app.screens.prose import Figure
from app.screens.scene import Scene, Size
from app.session.block_run import BlockRun
from app.session.task import Progress, TaskRunner
from app.tasks.dilemma.rounds import Rounds, unanswered
from app.tasks.dilemma.table import example_figure, number_text
from app.tasks.dilemma.view import DilemmaView
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma import wording
from experiment_protocols.tasks.dilemma.match import Match, Round
from participants_db.records import BlockRecord, Trial


class DilemmaRunner(TaskRunner):
    def run(self, run: BlockRun) -> None:
        Rounds(run, self._replayed(run.record)).play()

    def instructions(self) -> list[str]:
        return wording.instructions(self.block)

    def figure(self, size: Size) -> Figure:
        return example_figure(self.block, size)

    def progress(self, record: BlockRecord) -> Progress:
        done, total, _ = super().progress(record)
        return Progress(done - bool(unanswered(record, self.settings)), total)

    def closing_text(self, record: BlockRecord) -> str:
        """The rounds that were drawn for pay."""
        if not (self.settings.paid_rounds and record.session.geometry):
            return ""
        match, text = self._replayed(record), self.block.text
        view = DilemmaView(self.block, record.session.geometry, match)
        parts = [block.name for block in record.session.blocks_of("dilemma") if block.settings.paid_rounds]
        lines = (
            [text("dilemma_drawn_part", number=parts.index(self.block.name) + 1)] if len(parts) > 1 else []
        )
        for place, (planned, played) in enumerate(zip(match.plan, match.played, strict=True)):
            if planned.paid:
                move, other_move = view.move_names(place)
                values = {"move": move, "other_move": other_move, "points": number_text(played.points)}
                key = (
                    "dilemma_drawn_round"
                    if played.choice and played.opponent_choice
                    else "dilemma_drawn_timeout"
                )
                name = text("round_number", number=place + 1 - self.settings.training_games)
                if planned.supergame:
                    name = text("series_round_number", series=planned.supergame, number=planned.period)
                lines.append(text(key, round=name, **values))
        return text("dilemma_drawn", rounds="\n".join(lines)) if lines else ""

    def replay_parts(self, record: BlockRecord) -> list[str]:
        return [self.block.name] if record.trials else []

    def clips(self, record: BlockRecord, part: str, gaze: Samples | None) -> list[Clip]:
        def scene(trial: Trial, answered: bool, hovered: str | None) -> Scene:
            place = trial.trial - record.trials[0].trial
            return view.feedback(place) if answered else view.trial(place, hovered)

        clips = TrialClips(record, gaze, scene, after_s=self.settings.feedback_s)
        view = DilemmaView(self.block, clips.geometry, self._replayed(record))
        return [clips.clip(trial, _moves(Round.from_data(trial.data))) for trial in record.trials]

    def _replayed(self, record: BlockRecord) -> Match:
        match = Match(self.block)
        for trial in record.trials:
            if match.finished or match.replay(trial.data) != Round.from_data(trial.data):
                raise PlaylabError(
                    f"{record.session.code} does not replay as it is stored. Run `playlab verify`."
                )
        return match


def _moves(played: Round) -> str:
    return (
        f"{played.choice} against {played.opponent_choice}"
        if played.choice and played.opponent_choice
        else ""
    )
