"""What the order of the platformer's games did, and what participants said about games."""

import pandas as pd

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import by_participant, left_out_sentence
from analysis.statistics import apa
from analysis.statistics.nonparametric import friedman, kruskal_wallis
from analysis.tasks.questionnaire.tables import items_by_column
from experiment_protocols.tasks.questionnaire.task import games_block

INTEREST = "gaming_interest"


def order_effects(section: Section, games: pd.DataFrame, versions: list[str], positions: int) -> None:
    section.heading("Order and practice")
    counts = pd.crosstab(games.game, games.position).reindex(
        versions, columns=range(1, positions + 1), fill_value=0
    )
    times = by_participant(games, "position", "time_s")
    with section.attempt("Friedman's test on position"):
        test = friedman(times)
        section.sentences(
            f"By Friedman's test, finishing time {apa.differed(test.p)} by position, {apa.chi_square(test)}.",
            left_out_sentence(times),
        )
    figure, [grid, practice] = style.new_figure(columns=2, height=max(2.8, 0.3 * len(versions)))
    style.plot_grid(grid, counts.to_numpy(float), versions, list(map(str, counts)), "{:.0f}".format)
    grid.set(title="A", xlabel="Position", ylabel="Version")
    style.plot_means(practice, times.columns, times, within=True)
    practice.set(title="B", xlabel="Position", ylabel="Finishing time (s)", xticks=counts.columns)
    practice.set_ylim(0, 1.1 * practice.get_ylim()[1])
    note = f"A: games played at each position. B: the mean over all versions. {section.error_bars()}"
    section.figure("order", figure, "Playing order and practice", note)

    played = {"All": games, "First": games[games.position == 1], "Last": games[games.position == positions]}
    rows = (
        [name if when == "All" else "", when, *_means(part[part.game == name])]
        for name in versions
        for when, part in played.items()
    )
    header = ["Version", "Played", "n", "Time (s)", "Deaths", "Unique states", "Success (%)"]
    section.table("Means of all games, and of those played first and last", header, rows, label_columns=2)


def _means(games: pd.DataFrame) -> list[object]:
    time, deaths, states, success = games[["time_s", "deaths", "unique_states", "success"]].mean()
    return [
        len(games),
        apa.number(time),
        apa.number(deaths),
        apa.number(states, 1),
        apa.number(100 * success, 0),
    ]


def self_reports(
    section: Section, cohort: Cohort, tables: Tables, started: pd.DataFrame, versions: list[str]
) -> None:
    answers = cohort.rows(tables["questionnaire"]).set_index("participant")
    first = started[started.position == 1].set_index("participant").game.reindex(answers.index)
    section.heading("Gaming interest and the hardest game")
    _interest(section, cohort, answers, first, versions)
    asking = [
        b
        for b in cohort.protocol.blocks_of("questionnaire")
        if (about := games_block(b)) and about.name == cohort.block.name
    ]
    for column, [item, *_] in items_by_column(asking).items():
        if item.kind == "game" and len(picked := answers[column].dropna()):
            section.table(
                f"Answers to “{item.text}”",
                ["Version", "n", "Had played it first"],
                (
                    [name, (picked == name).sum(), (first[picked.index][picked == name] == name).sum()]
                    for name in versions
                ),
                f"{(picked == first[picked.index]).sum()} of {len(picked)} chose the "
                "game that they had played first.",
            )


def _interest(
    section: Section, cohort: Cohort, answers: pd.DataFrame, first: pd.Series, versions: list[str]
) -> None:
    blocks = (block for protocol in cohort.protocols for block in protocol.blocks_of("questionnaire"))
    items = items_by_column(blocks).get(INTEREST, [])
    scales = {(item.least, item.most) for item in items if item.is_numeric}
    if len(scales) != 1 or answers[INTEREST].isna().all():
        cause = "it was rated on different scales" if len(scales) > 1 else f"nobody rated the item {INTEREST}"
        section.notice(f"Gaming interest by first game could not be computed, because {cause}.")
        return
    ratings = pd.to_numeric(answers[INTEREST], errors="coerce").dropna()
    groups = {f"First {name}": ratings[first[ratings.index] == name] for name in versions}
    with section.attempt("The comparison of gaming interest"):
        test = kruskal_wallis(list(groups.values()))
        section.sentences(
            f"Gaming interest {apa.differed(test.p)} by first game, {apa.chi_square(test, 'H')}."
        )
    rows = (
        [name, len(values), apa.number(values.mean()), apa.number(values.std())]
        for name, values in ({"All": ratings} | groups).items()
    )
    [(least, most)] = scales
    section.table(
        "Gaming interest by first game",
        ["Participants", "n", "M", "SD"],
        rows,
        f"Rated from {least} to {most}.",
    )
