"""A study's decisions, without gaze, for the strategy shares."""

from analysis.models.data.decisions import LEVEL, DecisionGroup, split_decisions
from analysis.study import Study
from experiment_protocols.errors import PlaylabError


def read_decisions(study: Study, by: str | None = None) -> list[DecisionGroup]:
    """`by` names a column of `dilemma_trials`, or else of `participants`, that splits the groups."""
    rows = study["dilemma_trials"]
    if by:
        if by in rows:
            levels = rows[by]
        elif by in (people := study["participants"].set_index("participant")):
            levels = rows["participant"].map(people[by])
        else:
            raise PlaylabError(
                f"There is no column {by[:40]!r} in the tables dilemma_trials and participants. "
                "`playlab export` writes a codebook that lists their columns."
            )
        rows[LEVEL] = levels.astype(object).fillna("").map(str).replace("", f"no {by}")
    return split_decisions(rows)
