"""One row a participant with a column for each condition, as repeated-measures tests in SPSS take them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.tables.definition import PARTICIPANT, Column, TableDefinition, Values
from analysis.tables.dilemma import AOI_LABELS
from analysis.tables.gaze import SOURCE
from analysis.tables.participants import KIND, SETTINGS, STATUS, identity
from analysis.tables.platformer import MEASURES, POSITION
from analysis.tables.session_data import SessionData
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS

ANSWER_PREFIX = "q_"  # a lab may give an item any id, such as `source`


def wide_table(protocols: Sequence[Protocol], questionnaire: TableDefinition) -> TableDefinition:
    columns = [
        *(PARTICIPANT, KIND, STATUS, *SETTINGS.values()),
        *_dilemma_columns([protocol for protocol in protocols if "dilemma" in protocol.tasks]),
        *_game_columns([protocol for protocol in protocols if "platformer" in protocol.tasks]),
        *(replace(column, name=ANSWER_PREFIX + column.name) for column in questionnaire.columns[1:]),
    ]
    nothing = dict.fromkeys(column.name for column in columns)

    def row(data: SessionData) -> Values:
        answers = {ANSWER_PREFIX + item: value for item, value in (questionnaire.derive(data) or {}).items()}
        return nothing | identity(data.session) | _dilemma_means(data) | _game_results(data) | answers

    meaning = "One row a participant, with a column for each condition; training games are left out"
    return TableDefinition("wide", meaning, tuple(columns), row)


def _hundredths(index: float | np.ndarray) -> np.ndarray:
    return np.rint(np.multiply(index, 100)).astype(int)


def _dilemma_columns(protocols: Sequence[Protocol]) -> list[Column]:
    if not protocols:
        return []
    indices = np.array([game.ci for protocol in protocols for game in protocol.dilemma.games])
    columns = []
    for level in np.unique(_hundredths(indices)):
        games = f"in games whose index rounds to {level / 100:.2f}"
        columns += [
            Column(f"cooperation_ci{level:02d}", "number", f"The share of cooperation {games}"),
            Column(f"rt_ms_ci{level:02d}", "number", f"The mean response time {games}", "ms"),
        ]
    columns.sort(key=lambda column: column.unit)
    for measure, words, unit in (("fixations", "fixations", ""), ("dwell_ms", "dwell time", "ms")):
        columns += [
            Column(f"{measure}_{aoi}", "number", f"{AOI_LABELS[aoi]}: mean {words} a trial with gaze", unit)
            for aoi in PAYOFF_AOIS
        ]
    return [*columns, SOURCE]


def _dilemma_means(data: SessionData) -> Values:
    if not data.outline.trials:
        return {}
    trials, (source, measures) = data.trials, data.attention
    analysed, means = ~trials["training"], {"source": source}
    levels, level = np.unique(_hundredths(trials["ci"][analysed]), return_inverse=True)
    for name, values in (("cooperation", trials["choice"] == "C"), ("rt_ms", trials["rt_ms"])):
        found = np.bincount(level, values[analysed]) / np.bincount(level)
        means |= {f"{name}_ci{at:02d}": mean for at, mean in zip(levels, found.tolist(), strict=True)}
    seen = analysed & (measures.valid_share > 0)
    for name in ("fixations", "dwell_ms") if seen.any() else ():
        found = getattr(measures, name)[seen].mean(axis=0)
        means |= {f"{name}_{aoi}": mean for aoi, mean in zip(data.aois, found.tolist(), strict=True)}
    return means


def _game_columns(protocols: Sequence[Protocol]) -> list[Column]:
    games = dict.fromkeys(name for protocol in protocols for name in protocol.platformer.play)
    return [
        replace(column, name=f"{column.name}_{game}", meaning=f"{game}: {column.meaning}")
        for column in (POSITION, *MEASURES)
        for game in games
    ]


def _game_results(data: SessionData) -> Values:
    """The deaths and positions of an unfinished game are no result, so they stay out."""
    values: Values = {}
    for result in data.results:
        measured = (POSITION,) if result["success"] is None else (POSITION, *MEASURES)
        values |= {f"{column.name}_{result['game']}": result[column.name] for column in measured}
    return values
