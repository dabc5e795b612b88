"""Playing a block's rounds with a person."""

from app.screens.question_page import Question
from app.session.block_run import BlockRun, Response
from app.session.partner import Partner
from app.tasks.dilemma.table import move_name
from app.tasks.dilemma.view import DilemmaView
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.forms import Item
from experiment_protocols.tasks.dilemma.layout import LABELS, PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.match import Match
from experiment_protocols.tasks.dilemma.settings import CONFIRMATION_S, DilemmaSettings
from participants_db.records import BlockRecord, Look, Trial

TOO_SLOW_S = 1.5


class Rounds:
    def __init__(self, run: BlockRun, match: Match) -> None:
        self._run, self._match, self._settings = run, match, match.settings
        self._view = DilemmaView(run.block, run.geometry, match)
        self._partner = Partner(run) if run.block.pair_play else None
        self._told_of_substitute = any(
            told.data["substitute"] for told in run.record.named("told_who_plays")[-1:]
        )

    def play(self) -> None:
        run, match = self._run, self._match
        if match.played and unanswered(self._run.record, self._settings):
            self._after_choice(run.record.trials[-1])
        if not match.finished:
            run.pages.window.preload(self._view.possible_feedback())
        while not match.finished:
            if not (made := self._partner and self._partner.saved_move()):
                self._before_round()
                made = self._choice()
                if self._partner:
                    self._partner.save_move(*made)
            self._after_choice(self._settle(*made))
        if self._settings.has_practice and match.plan[-1].training:
            run.message("dilemma_practice_over")

    def _before_round(self) -> None:
        run, settings, planned, place = (
            self._run,
            self._settings,
            self._match.planned,
            len(self._match.played),
        )
        if settings.has_practice and place == settings.training_games:
            run.message("dilemma_practice_over")
        elif planned.period == 1 and planned.supergame != 1:
            rematched = self._partner and settings.opponent.matching != "fixed"
            run.message(
                "dilemma_next_pairing" if rematched else "dilemma_next_series", number=planned.supergame
            )
        if self._partner:
            self._tell_who_plays(self._partner.is_substitute)
        analysed = place - settings.training_games
        if settings.break_every and analysed > 0 and analysed % settings.break_every == 0:
            run.message("break")
            run.begin_trial(check_drift=True)
        if settings.fixation_s:
            centre = self._view.layout(place).centre
            run.fixation(
                settings.fixation_s, centre, settings.fixation_waits_for_gaze, self._view.trial(place)
            )

    def _tell_who_plays(self, substitute: bool) -> None:
        """Whenever a program takes the place of a person, or a person that of a program."""
        if substitute != self._told_of_substitute:
            self._told_of_substitute = substitute
            self._run.message("dilemma_substitute" if substitute else "dilemma_person_again")
            self._run.state.log("told_who_plays", substitute=substitute)

    def _choice(self) -> tuple[Response[int], list[Look]]:
        settings, place = self._settings, len(self._match.played)
        buttons = self._view.layout(place).buttons
        targets: dict[int, Box | str] = {**buttons}
        if settings.answer_by == "key":
            targets = dict(zip(LABELS, settings.keys, strict=True))
            if not settings.reveal_on_hover:
                self._run.pages.window.hide_pointer()
        midway = buttons[1].centre[0], (buttons[1].bottom + buttons[2].top) / 2
        hovers = _Hovers(self._run, self._view, place)
        response = self._run.get_response(
            self._view.trial(place),
            targets,
            settings.deadline_s,
            pointer_at=midway if settings.centre_pointer else None,
            while_waiting=hovers.follow if settings.reveal_on_hover else None,
        )
        return response, hovers.looks(response)

    def _settle(self, response: Response[int], looks: list[Look]) -> Trial:
        match, settings, label = self._match, self._settings, response.value
        planned, place, marks = match.planned, len(match.played), {}
        if self._partner:
            other_move, substitute = self._partner.exchange(
                match.move_to_send(label), lambda: self._view.waiting(label)
            )
            self._tell_who_plays(substitute)  # the partner may have left during this round
            played = match.play(label) if substitute else match.play_person(label, other_move)
            marks = {"substitute": substitute}
        else:
            played = match.play(label)
        return self._run.save_trial(
            response,
            played._asdict() | marks,
            training=planned.training,
            layout=planned.layout,
            paid_points=played.points * planned.paid,
            looks=looks,
            then=None if settings.questions else self._view.feedback(place, not settings.feedback_delay_s),
        )

    def _after_choice(self, trial: Trial) -> None:
        run, settings, place = self._run, self._settings, len(self._match.played) - 1
        column = self._view.layout(place).orientation.cooperation_column
        names = {
            "cooperate": move_name(run.block, column, column),
            "defect": move_name(run.block, 3 - column, column),
        }
        for item in unanswered(run.record, settings) if settings.questions else ():
            run.ask(Question(item, figure=self._view.figure(place, run.pages.window.size)), trial, **names)
        self._feedback(trial, place)

    def _feedback(self, trial: Trial, place: int) -> None:
        run, settings, view, last = self._run, self._settings, self._view, self._match.finished
        upcoming = None if last or settings.fixation_s else view.trial(place + 1)
        if settings.feedback and settings.feedback_delay_s:
            since_ms = run.state.clock.now() if settings.questions else trial.end_ms
            scenes = view.confirmation(place), view.feedback(place)
            run.show_for("confirmation", scenes[0], settings.feedback_delay_s, scenes[1], since_ms=since_ms)
        name, seconds = (
            ("feedback", settings.feedback_s) if settings.feedback else ("confirmation", CONFIRMATION_S)
        )
        run.show_for(
            name,
            view.feedback(place),
            max(seconds, TOO_SLOW_S * trial.timed_out),
            None if settings.blank_s else upcoming,
            preload=None if last else view.possible_feedback,
        )
        if settings.blank_s:
            run.show_for("blank", [], settings.blank_s, upcoming)


def unanswered(record: BlockRecord, settings: DilemmaSettings) -> list[Item]:
    """The questions still to be asked about the last round. None follow a timeout."""
    if not record.trials or record.trials[-1].timed_out:
        return []
    given = record.last_answers(record.trials[-1].trial)
    return [item for item in settings.questions if item.id not in given]


class _Hovers:
    """Uncovers the payoff under the pointer, and keeps those looks."""

    def __init__(self, run: BlockRun, view: DilemmaView, place: int) -> None:
        self._window, self._view, self._place = run.pages.window, view, place
        self._changes: list[tuple[float, str | None]] = [(0.0, None)]

    def follow(self) -> None:
        pointer, boxes = self._window.pointer, self._view.layout(self._place).boxes
        hovered = next((aoi for aoi in PAYOFF_AOIS if pointer and boxes[aoi].contains(*pointer)), None)
        if hovered != self._changes[-1][1]:
            self._changes.append((self._window.show(self._view.trial(self._place, hovered)), hovered))

    def looks(self, response: Response[int]) -> list[Look]:
        """Those since the round's last onset."""
        ends = [*(time_ms for time_ms, _ in self._changes[1:]), response.end_ms]
        spans = zip(self._changes, ends, strict=True)
        cut = [
            Look(aoi, max(start, response.onset_ms), min(end, response.end_ms))
            for (start, aoi), end in spans
            if aoi
        ]
        return [look for look in cut if look.onset_ms < look.offset_ms]
