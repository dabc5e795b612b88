"""A block's means for each participant."""

import numpy as np

from analysis.tables.definition import Column, Values
from analysis.tables.gaze import SOURCE
from analysis.tables.session_data import BlockData
from analysis.tasks.dilemma.scan_paths import TRANSITION_CLASSES, transitions_by_class
from analysis.tasks.dilemma.tables import AOI_LABELS, round_values
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

_PLAIN = "without the rounds that were shown again"


def wide_columns(settings: DilemmaSettings) -> list[Column]:
    levels = sorted({_hundredths(game.ci) for game in settings.all_games if game.ci})
    games = {f"_ci{level:02d}": f"in games whose index rounds to {level / 100:.2f}" for level in levels}
    games[""] = "in all games"
    columns = [
        Column(f"cooperation{end}", "number", f"The share of cooperation {words}")
        for end, words in games.items()
    ]
    columns += [
        Column(f"rt_ms{end}", "number", f"The mean response time {words}, {_PLAIN}", "ms")
        for end, words in games.items()
    ]
    for measure, words, unit in (("fixations", "fixations", ""), ("dwell_ms", "dwell time", "ms")):
        columns += [
            Column(f"{measure}_{aoi}", "number", f"{AOI_LABELS[aoi]}: mean {words} a choice with gaze", unit)
            for aoi in PAYOFF_AOIS
        ]
    columns += [
        Column(
            f"transitions_{name}", "number", f"The share of the direct moves between payoffs: {label.lower()}"
        )
        for name, label in TRANSITION_CLASSES.items()
    ]
    return [*columns, SOURCE]


def wide_values(data: BlockData) -> Values:
    if not data.record.trials:
        return {}
    rounds, (source, measures), analysed = round_values(data), data.attention, data.analysed
    levels = np.array([0 if np.isnan(index) else _hundredths(index) for index in rounds["ci"]])
    games = {f"_ci{level:02d}": levels == level for level in set(levels[~np.isnan(rounds["ci"])])} | {
        "": analysed
    }
    means: Values = {"source": source}
    for name, values in (("cooperation", rounds["cooperated"]), ("rt_ms", data.plain_rt_ms)):
        for end, chosen in games.items():
            if (counted := chosen & analysed & ~np.isnan(values)).any():
                means[name + end] = float(values[counted].mean())
    seen = analysed & ~data.trials["timed_out"] & (measures.valid_share > 0)
    for name in ("fixations", "dwell_ms") if seen.any() else ():
        found = getattr(measures, name)[seen].mean(axis=0)
        means |= {f"{name}_{aoi}": mean for aoi, mean in zip(PAYOFF_AOIS, found.tolist(), strict=False)}
    counts = {name: count[seen].sum() for name, count in transitions_by_class(measures).items()}
    if total := sum(counts.values()):
        means |= {f"transitions_{name}": float(count / total) for name, count in counts.items()}
    return means


def _hundredths(index: float) -> int:
    return round(index * 100)
