"""A scripted participant's looks and choices in the dilemma."""

from analysis.simulation.block import SimulatedBlock
from analysis.tasks.dilemma.behaviour import Behaviour
from experiment_protocols.tasks.dilemma.layout import TableLayout, layouts_of
from experiment_protocols.tasks.dilemma.match import Match, Round, label_of
from experiment_protocols.tasks.dilemma.settings import CONFIRMATION_S
from participants_db.records import Look, Trial

_FIRST_SACCADE_MS = 220
_ANSWER_MS = 2500


class ScriptedPlayer:
    def __init__(self, simulation: SimulatedBlock) -> None:
        self._simulation, self._person, self._recorder = simulation, simulation.person, simulation.recorder
        self._match = Match(simulation.block)
        self._layouts = layouts_of(simulation.block, simulation.geometry)
        self._behaviour = Behaviour(simulation, self._match)

    def play(self) -> None:
        boxes = self._layouts[1].boxes
        self._simulation.look_at(boxes.get("total_points", boxes["feedback"]))
        while not self._match.finished:
            layout = self._layouts[self._match.planned.layout]
            self._fixation(layout)
            trial = self._choice(layout)
            self._questions(trial)
            self._feedback(trial, layout)

    def _fixation(self, layout: TableLayout) -> None:
        simulation = self._simulation
        if seconds := self._match.settings.fixation_s:
            self._recorder.event(simulation.now_ms, "fixation", trial=self._recorder.next_trial)
            simulation.gaze_stops.append((simulation.now_ms + 1, *layout.centre))
            simulation.now_ms += 1000 * seconds

    def _choice(self, layout: TableLayout) -> Trial:
        simulation, match, rng = self._simulation, self._match, self._person.rng
        settings, planned, onset = match.settings, match.planned, simulation.now_ms
        now, looks = onset + _FIRST_SACCADE_MS * rng.uniform(0.8, 1.4), []
        self._behaviour.dilate_at_onset(move := self._behaviour.move())
        for aoi in self._behaviour.payoffs_looked_at(move):
            looks.append(Look(aoi, now, now := now + 110 + rng.gamma(4, 45)))
        label = label_of(move, layout.orientation.cooperation_row)
        stops = [*((look.onset_ms, look.aoi) for look in looks), (now, f"move_{label}")]
        now += 250 + rng.gamma(3, 110)
        x, y = layout.buttons[label].centre + rng.uniform(-0.4, 0.4, 2) * layout.unit
        evidence: dict[str, object] = {"click_x": round(x), "click_y": round(y)}
        if settings.answer_by == "key":
            evidence = {"key": settings.keys[label - 1]}
        if timed_out := 0 < 1000 * settings.deadline_s < now - onset:
            now, evidence = onset + 1000 * settings.deadline_s, {}
        for time_ms, aoi in (stop for stop in stops if stop[0] < now):
            simulation.look_at(layout.boxes[aoi], time_ms)
        played, marks, waited_ms = self._settle(None if timed_out else label, now)
        uncovered = [
            look._replace(offset_ms=min(look.offset_ms, now)) for look in looks if look.onset_ms < now
        ]
        return simulation.trial(
            now - onset,
            played._asdict() | evidence | marks,
            pause_ms=waited_ms,
            timed_out=timed_out,
            training=planned.training,
            layout=planned.layout,
            paid_points=played.points * planned.paid,
            looks=uncovered if settings.reveal_on_hover else (),
        )

    def _settle(self, label: int | None, chosen_ms: float) -> tuple[Round, dict[str, bool], float]:
        """The round, what else is stored with it, and the wait for the other's move."""
        match = self._match
        if not match.settings.opponent.is_human:
            return match.play(label), {}, 0
        exchange, waited_ms = self._simulation.exchange(
            len(match.played), match.move_to_send(label), chosen_ms
        )
        played = match.play(label) if exchange.substitute else match.play_person(label, exchange.other_move)
        return played, {"substitute": exchange.substitute}, waited_ms

    def _questions(self, trial: Trial) -> None:
        for item in () if trial.timed_out else self._match.settings.questions:
            self._recorder.event(self._simulation.now_ms, "screen", name=f"item_{item.id}")
            self._simulation.now_ms += _ANSWER_MS
            answer = self._behaviour.belief(item) if item.is_numeric else self._person.answer(item)
            self._recorder.answers(self._simulation.now_ms, {item.id: answer}, trial.trial)

    def _feedback(self, trial: Trial, layout: TableLayout) -> None:
        simulation, settings = self._simulation, self._match.settings
        duration_ms = 1000 * settings.feedback_s
        if settings.feedback:
            simulation.now_ms += 1000 * settings.feedback_delay_s
            self._behaviour.dilate_at_feedback()
            self._recorder.event(simulation.now_ms, "feedback", trial=trial.trial)
            simulation.look_at(layout.boxes["feedback"], simulation.now_ms + 0.15 * duration_ms)
            if self._person.rng.random() < 0.3 and "total_points" in layout.boxes:
                simulation.look_at(layout.boxes["total_points"], simulation.now_ms + 0.7 * duration_ms)
        else:
            self._recorder.event(simulation.now_ms, "confirmation", trial=trial.trial)
        simulation.now_ms += duration_ms if settings.feedback else 1000 * CONFIRMATION_S
        if settings.blank_s:
            self._recorder.event(simulation.now_ms, "blank", trial=trial.trial)
            simulation.now_ms += 1000 * settings.blank_s
