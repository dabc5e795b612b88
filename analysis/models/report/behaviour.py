"""Grinberg and Hristova's comparison of people with a model: cooperation, looks and transitions."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from analysis.models.data.players import OWN_PAIRS, Group
from analysis.models.sarl.deliberation import OWN_ZONES
from analysis.models.sarl.equations import Floats
from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.comparisons import index_levels, needs_bands
from analysis.statistics import NotComputable, apa, require
from analysis.statistics.anova import repeated_measures_anova
from analysis.statistics.means import IndependentT, independent_t
from analysis.tasks.dilemma.report.attention import AOI_KEY
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE

_T_HEADER = ("t", "df", "p", "d", "Welch's p")
_PAIR_NAMES = [f"{PAYOFF_AOIS[first]}↔{PAYOFF_AOIS[second]}" for first, second in OWN_PAIRS]


def describe_behaviour(section: Section, groups: Sequence[Group]) -> None:
    """For a model's runs alone, or for people and then the runs to compare with them."""
    _cooperation(section, groups)
    runs = groups[-1]
    if not runs.has_looks:
        section.paragraph(f"The {runs.model} makes no looks.")
        return
    capped = np.mean([player.capped for player in runs.players])
    if not groups[0].has_looks:
        section.notice("Looks and transitions could not be compared, because no looks were recorded.")
        groups = [runs]
    _looks(section, groups)
    section.sentences(f"The model reached its cap on looks in {capped:.1%} of the games.")
    _transitions(section, groups)


def cooperation_by_index(groups: Sequence[Group]) -> tuple[Floats, list[Floats]]:
    """The levels of the index and, for each group, a row of rates a player."""
    everyone = [trials for group in groups for trials in group.trials]
    indices = np.concatenate([trials.cooperation_indices[trials.scored] for trials in everyone])
    cooperated = np.concatenate([trials.moves[trials.scored] == COOPERATE for trials in everyone])
    levels, level = np.unique(index_levels(indices, needs_bands(indices)), return_inverse=True)
    cell = np.repeat(np.arange(len(everyone)), [trials.scored.sum() for trials in everyone]), level
    sums, counts = np.zeros((2, len(everyone), len(levels)))
    np.add.at(sums, cell, cooperated)
    np.add.at(counts, cell, 1)
    rates = sums / np.where(counts, counts, np.nan)
    return levels, np.split(rates, np.cumsum([len(group.players) for group in groups])[:-1])


def _name(group: Group) -> str:
    return group.model.title if group.model else f"{group.noun.capitalize()}s"


def _title(subject: str, groups: Sequence[Group]) -> str:
    return f"{subject}: {' and '.join(map(_name, groups))}"


def _legend(group: Group) -> str:
    return f"{_name(group)} (simulated)" if group.model else _name(group)


def _error_bars(section: Section, groups: Sequence[Group]) -> str:
    """Two groups are compared with each other, and one alone from level to level."""
    return section.error_bars(within=len(groups) == 1).replace("participants", "players")


def _cooperation(section: Section, groups: Sequence[Group]) -> None:
    levels, rates = cooperation_by_index(groups)
    section.heading("Cooperation by index")
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    for series, (group, table) in enumerate(zip(groups, rates, strict=True)):
        style.plot_means(axes, levels, table, series, _legend(group), within=len(groups) == 1)
    axes.set(xlabel="Cooperation index", ylabel="Cooperation rate", ylim=(-0.02, 1.02), xticks=levels)
    axes.legend(loc="best")
    section.figure(
        "model-cooperation", figure, _title("Cooperation by index", groups), _error_bars(section, groups)
    )
    _means(section, "Cooperation rate", ["Index", *map(apa.number, levels)], groups, rates)
    with section.attempt("The ANOVA on cooperation"):
        _anova(section, rates)


def _anova(section: Section, rates: Sequence[Floats]) -> None:
    complete = [~np.isnan(table).any(axis=1) for table in rates]
    require(complete[0].any(), "nobody met every index")
    require(min(map(np.sum, complete)) > 1, "a group has fewer than two members who met every index")
    group_of = np.repeat(np.arange(len(rates)), list(map(len, rates))) if len(rates) > 1 else None
    anova = repeated_measures_anova(np.concatenate(rates), group_of)
    by_index = f"cooperation {apa.differed(anova.within[anova.correction].p)} by index, "
    section.paragraph(
        f"In a {'mixed' if anova.interaction else 'repeated-measures'} ANOVA,",
        f"{by_index}{apa.corrected_f(anova, anova.within)}.",
        f"It leaves out {apa.count(missing, 'player')} who did not meet every index."
        if (missing := len(np.concatenate(complete)) - anova.n)
        else "",
    )
    if anova.interaction:
        section.sentences(
            f"The effect of the index {apa.differed(anova.interaction[anova.correction].p)} between",
            f"the two groups, {apa.corrected_f(anova, anova.interaction)}.",
            f"Overall they {apa.differed(anova.between.p)}, {apa.f_test(anova.between)}."
            if anova.between
            else f"Overall they could not be compared, because {anova.not_computed['between']}.",
            "A test that finds no difference does not show that the model is right.",
        )
        rows = apa.anova_rows(anova, "Index", "Group")
        section.table("Mixed ANOVA on cooperation", apa.ANOVA_HEADER, rows, apa.sphericity(anova), 2)


def _looks(section: Section, groups: Sequence[Group]) -> None:
    looks = [np.array([player.looks for player in group.players]) for group in groups]
    shown = len(PAYOFF_AOIS) if looks[-1][:, OWN_ZONES:].any() else OWN_ZONES
    section.heading("Looks by zone" + f" ({groups[0].look_source})" * bool(groups[0].look_source))
    for group, table in zip(groups, looks, strict=True):
        own, other = (np.nanmean(part.sum(axis=1)) for part in np.hsplit(table, 2))
        section.sentences(
            f"{_name(group)} made {apa.number(own)} looks a game at own payoffs, and {apa.number(other)} at",
            "the opponent's.",
        )
    tables, names = [table[:, :shown] for table in looks], PAYOFF_AOIS[:shown]
    figure = _bars(groups, tables, names, "Payoff", "Looks per game")
    section.figure(
        "model-looks", figure, _title("Looks by zone", groups), f"{_error_bars(section, groups)} {AOI_KEY}"
    )
    _means(section, "Looks per game", ["Zone", *names], groups, tables)


def _transitions(section: Section, groups: Sequence[Group]) -> None:
    tables = [np.array([player.transitions for player in group.players]) for group in groups]
    section.heading("Direct transitions between own payoffs")
    for group, table in zip(groups, tables, strict=True):
        section.sentences(f"{_name(group)} made {apa.number(np.nanmean(table.sum(axis=1)))} a game.")
    figure = _bars(groups, tables, _PAIR_NAMES, "Pair of payoffs", "Transitions per game")
    note = f"Both directions are added. {_error_bars(section, groups)}"
    section.figure("model-transitions", figure, _title("Transitions between own payoffs", groups), note)
    _means(section, "Transitions per game", ["Pair", *_PAIR_NAMES], groups, tables)


def _bars(groups: Sequence[Group], tables: Sequence[Floats], names: Sequence[str], *labels: str) -> Figure:
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    for series, (group, table) in enumerate(zip(groups, tables, strict=True)):
        places = np.arange(len(names)) + 0.4 * series - 0.2 * (len(groups) - 1)
        style.plot_bars(axes, places, table, series, _legend(group), within=len(groups) == 1)
    style.name_ticks(axes, names)
    axes.set(xlabel=labels[0], ylabel=labels[1], ylim=(0, 1.25 * axes.get_ylim()[1]))
    axes.legend(loc="upper right")
    return figure


def _means(
    section: Section, title: str, names: Sequence[str], groups: Sequence[Group], tables: Sequence[Floats]
) -> None:
    """A row for each of `names[1:]`, with a t test where there are two groups."""
    header = [names[0], *(word for group in groups for word in (_name(group), "SE"))]
    columns = [column for table in tables for column in style.means_and_errors(table)]
    rows = [[name, *(apa.number(column[row], 3) for column in columns)] for row, name in enumerate(names[1:])]
    notes = []
    if len(groups) > 1:
        header += _T_HEADER
        notes.append("Independent t tests, not adjusted for their number. Welch's allows unequal variances.")
        for row, first, second in zip(rows, tables[0].T, tables[1].T, strict=True):
            try:
                row += _t_cells(independent_t(first, second))
            except NotComputable as reason:
                row += [apa.ABSENT] * len(_T_HEADER)
                notes.append(f"A dash marks a test that could not be computed, because {reason}.")
    section.table(title, header, rows, " ".join(dict.fromkeys(notes)))


def _t_cells(test: IndependentT) -> list[str]:
    t = test.pooled
    return [apa.number(t.t), apa.degrees(t.df), apa.p_cell(t.p), apa.number(t.d), apa.p_cell(test.welch.p)]
