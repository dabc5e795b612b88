"""What a protocol's exclusion rules remove from a session. Every table, report and model asks here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from experiment_protocols.protocol.exclusion import ExclusionRules

if TYPE_CHECKING:
    from analysis.tables.session_data import BlockData, SessionData

# In the order in which they are applied. Each trial is put down to the first that excludes it.
REASONS = {
    "experimenter": "The experimenter excluded the session",
    "max_wrong_answers": "Too many wrong answers to comprehension questions",
    "max_calibration_error_deg": "The last calibration was too inaccurate, or could not be measured",
    "min_valid_gaze": "Valid gaze for too small a share of the trial",
    "min_rt_ms": "The response was too fast",
    "max_rt_ms": "The response was too slow",
    "max_excluded_share": "Too large a share of the participant's trials was excluded",
}
KEPT = -1
_CODES = {reason: code for code, reason in enumerate(REASONS)}
Codes = NDArray[np.int8]  # places in REASONS, or KEPT


@dataclass(frozen=True)
class Exclusions:
    session: int
    """Why the whole session is excluded, as a place in REASONS; or KEPT."""
    by_trial_rule: dict[str, Codes]
    """By block: what the rules for single trials make of each trial, whatever becomes of the session."""

    @property
    def reason(self) -> str | None:
        return None if self.session == KEPT else list(REASONS)[self.session]

    def trials(self, block: str) -> Codes:
        """Why each of the block's trials is excluded."""
        own = self.by_trial_rule[block]
        if self.session == KEPT:
            return own
        return np.where(own == KEPT, self.session, np.minimum(own, self.session)).astype(np.int8)


def apply_rules(data: "SessionData") -> Exclusions:
    """Models are not people, so no rule judges them."""
    rules = ExclusionRules() if data.session.kind == "model" else data.session.protocol.exclusion
    judged = [block for block in data.blocks if rules.cover(block.block.name, block.block.task)]
    codes = {block.block.name: np.full(len(block.record.trials), KEPT, np.int8) for block in data.blocks}
    lost = counted = 0
    for block in judged if rules.limits else ():
        own, analysed = codes[block.block.name], ~block.trials["training"]
        for rule, broken in _broken_rules(block, rules).items():
            own[broken & analysed & (own == KEPT)] = _CODES[rule]
        lost, counted = lost + int((own != KEPT).sum()), counted + int(analysed.sum())
    wrong = sum(
        not event.data["correct"] for block in judged for event in block.record.named("comprehension")
    )
    causes = {
        "experimenter": data.session.status == "excluded",
        "max_wrong_answers": rules.max_wrong_answers is not None and wrong > rules.max_wrong_answers,
        "max_excluded_share": rules.max_excluded_share is not None
        and lost / max(counted, 1) > rules.max_excluded_share,
    }
    return Exclusions(next((_CODES[cause] for cause, holds in causes.items() if holds), KEPT), codes)


def _broken_rules(block: "BlockData", rules: ExclusionRules) -> dict[str, NDArray[np.bool_]]:
    """A timeout and a trial that was shown again have no response time to judge."""
    broken, trials = {}, block.trials
    tracked = block.block.settings.eye_tracking and not block.analysis.look_source(block.block)
    if tracked and rules.max_calibration_error_deg is not None:
        broken["max_calibration_error_deg"] = _calibration_errors(block) > rules.max_calibration_error_deg
    if tracked and rules.min_valid_gaze is not None:
        broken["min_valid_gaze"] = block.attention.measures.valid_share < rules.min_valid_gaze
    rt_ms = np.where(trials["shown_again"], np.nan, trials["rt_ms"])
    if rules.min_rt_ms is not None:
        broken["min_rt_ms"] = rt_ms < rules.min_rt_ms
    if rules.max_rt_ms is not None:
        broken["max_rt_ms"] = rt_ms > rules.max_rt_ms
    return broken


def _calibration_errors(block: "BlockData") -> NDArray[np.float64]:
    """Of the last calibration before each trial: NaN if there was none, and infinite if it found no eye."""
    events = block.session_data.record.named("calibration")
    errors = [np.inf if (error := event.data.get("accuracy_deg")) is None else error for event in events]
    latest = np.searchsorted([event.time_ms for event in events], block.trials["onset_ms"], "right")
    return np.array([np.nan, *errors])[latest]
