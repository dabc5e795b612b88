"""The platformer's finishing times, with timeouts treated as censored."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.report import style
from analysis.report.blocks import Section
from analysis.statistics import apa, require
from analysis.statistics.means import holm
from analysis.statistics.survival import KaplanMeier, cox, kaplan_meier, log_rank

POSITION = "Each later position"


def finishing(section: Section, games: pd.DataFrame, versions: list[str], limit_s: int, within: bool) -> None:
    section.heading("Timeouts as censored")
    section.sentences(
        "A timeout shows only that a game would have taken longer than "
        f"{limit_s} s. These analyses treat it so."
    )
    played = {name: games[games.game == name] for name in versions}
    curves = {name: kaplan_meier(rows.time_s, rows.success) for name, rows in played.items()}
    strata = games.participant if within else None
    with section.attempt("The log-rank test"):
        plain = log_rank(games.time_s, games.success, games.game)
        test = log_rank(games.time_s, games.success, games.game, strata) if within else plain
        section.sentences(
            f"By a log-rank test{' stratified by participant' * within}, the time "
            f"to finish {apa.differed(test.p)}",
            f"by version, {apa.chi_square(test)}.",
            f"Unstratified, {apa.chi_square(plain)}." if within else "",
        )
    note = "Kaplan–Meier estimates. A curve's height at the right edge is the share that timed out."
    section.figure("kaplan-meier", _curves(curves, limit_s), "Share still playing over time", note)
    rows = (
        [
            name,
            curve.n,
            curve.events,
            curve.n - curve.events,
            *map(apa.number, (curve.median, curve.restricted_mean(limit_s))),
        ]
        for name, curve in curves.items()
    )
    section.table(
        "Kaplan–Meier estimates",
        ["Version", "n", "Finished", "Timed out", "Median (s)", "Restricted mean (s)"],
        rows,
        "The median is the first time at which half had finished, if they did. The "
        f"mean is restricted to {limit_s} s.",
    )
    with section.attempt("The Cox regression"):
        _regression(section, games, versions, strata)


def _regression(section: Section, games: pd.DataFrame, versions: list[str], strata: pd.Series | None) -> None:
    reference, *others = versions
    require(others, "there is only one version")
    covariates = {f"{name} against {reference}": games.game == name for name in others}
    order = {} if strata is None else {POSITION: games.position}
    terms = cox(games.time_s, games.success, covariates | order, strata).terms
    adjusted = dict(zip(covariates, holm([terms[name].p for name in covariates]), strict=True))

    def quoted(name: str) -> str:
        return (
            f"HR = {apa.number(terms[name].hazard_ratio)}, 95% CI "
            f"{apa.interval(terms[name].hazard_ratio_ci95)}"
        )

    found = [
        f"{version} ({'faster' if terms[name].coef > 0 else 'slower'}, {quoted(name)})"
        for version, name in zip(others, covariates, strict=True)
        if adjusted[name] < apa.ALPHA
    ]
    model = ", stratified by participant and with order as a covariate," if order else ""
    section.sentences(
        f"A Cox regression{model} compared each version with {reference}. After Holm's adjustment,",
        f"{apa.listing(found)} differed from it." if found else "none differed from it significantly.",
        f"For each later position in the order, {quoted(POSITION)}, {apa.p_value(terms[POSITION].p)}."
        if order
        else "",
    )
    rows = (
        [
            name,
            *map(apa.number, (term.coef, term.se, term.hazard_ratio)),
            apa.interval(term.hazard_ratio_ci95),
            *map(apa.p_cell, (term.p, adjusted.get(name))),
        ]
        for name, term in terms.items()
    )
    note = "A hazard ratio (HR) above 1 means finishing sooner. Ties are handled by Efron's method."
    section.table(
        "Cox regression on finishing", ["Term", "b", "SE", "HR", "95% CI", "p", "Holm's p"], rows, note
    )


def _curves(curves: dict[str, KaplanMeier], limit_s: int) -> Figure:
    figure, [axes] = style.new_figure(height=3.2, width=5.5)
    for series, (name, curve) in enumerate(curves.items()):
        look = {"color": style.colour(series), "linestyle": style.DASHES[series % len(style.DASHES)]}
        axes.step(
            np.r_[curve.times, limit_s],
            np.r_[curve.survival, curve.survival[-1]],
            where="post",
            label=name,
            **look,
        )
    axes.set(xlabel="Time (s)", ylabel="Share still playing", xlim=(0, limit_s), ylim=(-0.02, 1.02))
    axes.legend(title="Version", loc="upper left", bbox_to_anchor=(1, 1), handlelength=2.6)
    return figure
