"""Who was left out and why, and how well each session was recorded."""

import pandas as pd

from analysis.report.blocks import Section
from analysis.report.cohorts import PEOPLE, STATUS_NAMES, Tables, analysed
from analysis.report.method import rule_in_words
from analysis.statistics import UNANALYSED_STATUSES, apa
from analysis.study import Study
from analysis.tables.excluded_rows import count_by_rule
from analysis.tables.exclusions import REASONS

POOR_GAZE_SHARE = 0.5


def quality_section(study: Study, tables: Tables) -> Section:
    kinds = {session.kind for session in study.sessions} & set(PEOPLE)
    section = Section("Data quality", simulated=kinds == {"simulated"})
    people = tables["participants"].set_index("participant").query("kind != 'model'")
    records = [study.data(code).record for code in people.index]
    people["trials"] = [len(record.trials) for record in records]
    people["games"] = [sum(bool(game.log.outcome) for game in record.games) for record in records]
    section.heading("Exclusions")
    _exclusions(section, people)
    _rules(section, tables["exclusions"])
    codes = [session.code for session in analysed(study.included)]
    if codes:
        section.heading("Recording")
        _recording(section, tables, people.loc[codes])
    return section


def _exclusions(section: Section, people: pd.DataFrame) -> None:
    unusual = people[(people.status != "finished") | (people.excluded == 1)]
    left_out = unusual.status.isin(UNANALYSED_STATUSES) | (unusual.excluded == 1)
    section.paragraph(
        f"Of {apa.count(len(people), 'session')}, {left_out.sum() or 'none'} had to be left out and "
        f"{(~left_out).sum() or 'none'} counted with incomplete data."
    )
    if len(unusual):
        by_rule = unusual.excluded_by.where(unusual.excluded_by != "experimenter").map(REASONS)
        reasons = by_rule.astype(object).fillna(unusual.exclusion_reason.astype(object)).fillna(apa.ABSENT)
        uses = left_out.map({True: "Left out", False: "What was completed"})
        rows = (
            [code, row.kind, STATUS_NAMES[row.status], reason, use, row.trials, row.games]
            for (code, row), reason, use in zip(unusual.iterrows(), reasons, uses, strict=True)
        )
        header = ["Code", "Kind", "Status", "Reason", "In the analysis", "Trials", "Games"]
        section.table("Sessions that were left out or are incomplete", header, rows, label_columns=5)


def _rules(section: Section, exclusions: pd.DataFrame) -> None:
    if (exclusions.exclusion_rule == "experimenter").all():
        section.paragraph(
            "The protocol declared no exclusion rules, so only the experimenter excluded anyone, and no "
            "outlier was dropped."
        )
        return
    rows = (
        [rule, _capitalised(rule_in_words(rule, limit)), f"{sessions:,}", f"{trials:,}"]
        for rule, limit, sessions, trials in count_by_rule(exclusions)
    )
    note = (
        "Each session is judged by the rules of the protocol that it ran under. A trial counts under the "
        "first rule that excludes it, and training trials are not counted."
    )
    section.table("What each rule excluded", ["Rule", "Excludes", "Sessions", "Trials"], rows, note, 2)


def _capitalised(words: str) -> str:
    return words[0].upper() + words[1:]


def _recording(section: Section, tables: Tables, people: pd.DataFrame) -> None:
    def total(table: str, condition: str) -> pd.Series:
        return (
            tables[table].query(condition).groupby("participant").size().reindex(people.index, fill_value=0)
        )

    gaze = tables["trial_gaze"].query("training == 0 and source != 'none'")
    poor = (gaze.valid_share < POOR_GAZE_SHARE).groupby(gaze.participant).sum()
    accepted = tables["calibrations"].query("decision == 'accept'")
    frames = tables["timing"].groupby(["figure", "participant"]).value.sum()
    missed = frames.get("missed_frames", pd.Series()) / frames.get("frames", pd.Series())
    drift = tables["drift_checks"].groupby("participant").error_deg.max()
    measures = {  # with their decimals
        "Trials": (people.trials, 0),
        "Excluded": (tables["exclusions"].groupby("participant").trials.sum(), 0),
        "Games": (people.games if people.games.any() else pd.Series(), 0),
        "Wrong answers": (total("comprehension", "correct == 0"), 0),
        "Pauses": (total("events", "event == 'paused'") + (people.sittings - 1).clip(lower=0), 0),
        "Valid gaze (%)": (100 * gaze.groupby("participant").valid_share.mean(), 1),
        "Poor trials": (poor, 0),
        "Accuracy (°)": (accepted.groupby("participant").accuracy_deg.max(), 2),
        "Drift (°)": (drift, 2),
        "Tracker alarms": (
            total("events", "event == 'tracker_lost'").where(people.index.isin(gaze.participant)),
            0,
        ),
        "Late frames (%)": (100 * missed, 2),
    }
    values = pd.DataFrame({name: column for name, (column, _) in measures.items()}, dtype=float)
    values = values.reindex(people.index).dropna(axis=1, how="all")
    sources = gaze.groupby("participant").source.first().reindex(people.index, fill_value="none")
    rows = (
        [
            code,
            people.kind[code],
            sources[code],
            *(apa.number(row[name], measures[str(name)][1]) for name in row),
        ]
        for code, row in zip(people.index, values.to_dict("records"), strict=True)
    )
    section.table(
        "Each analysed session",
        ["Code", "Kind", "Gaze", *values],
        rows,
        "Excluded counts the trials that a rule took. Wrong answers are to "
        "comprehension questions. Pauses include resumed "
        "sessions. A poor trial has valid "
        f"gaze for under {POOR_GAZE_SHARE:.0%} of its time. Accuracy is that of "
        "the worst accepted calibration, "
        "and drift the largest error at a drift check. A measure that no session has is not shown.",
        label_columns=3,
    )
