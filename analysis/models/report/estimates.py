"""Fits and parameter recovery as text and tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from analysis.models.data.players import Group
from analysis.models.data.trials import NO_GAZE
from analysis.models.fitting.candidates import MODEL_2005, SARL, SARL_WITH_LOOKS, Candidate, FreeParameter
from analysis.models.fitting.hierarchical import PRIOR_SD_RATIO, Fit
from analysis.models.fitting.recovery import IDENTIFIED_FROM, Recovery
from analysis.models.sarl.equations import Floats
from analysis.report.blocks import Section
from analysis.statistics import apa

MIN_EFFECTIVE_DRAWS = 100
MAX_R_HAT = 1.05
MIN_FOR_RELIABILITY = 5
_QUANTILES = 0.5, 0.025, 0.975
_NORMAL_95 = 1.96


def candidate_for(name: str, group: Group, choices_only: bool = False) -> Candidate:
    """The form of the named model that suits the group's data."""
    if name == "2005":
        return MODEL_2005
    seen = any((trials.look_counts[trials.scored] != NO_GAZE).any() for trials in group.trials)
    return SARL_WITH_LOOKS if seen and not choices_only else SARL


def fit_section(group: Group, fit: Fit) -> Section:
    """The group's parameters, and notices about the fit's quality."""
    section = Section(group.title(f"Fit of {fit.candidate.title}"), simulated=group.simulated)
    for notice in group.notices:
        section.notice(notice)
    games = sum(trials.scored.sum() for trials in group.trials)
    section.paragraph(f"Fitted to {apa.count(games, 'game')} of {apa.count(len(group.players), group.noun)}.")
    if fit.candidate.uses_looks:
        seen = sum((trials.look_counts[trials.scored] != NO_GAZE).sum() for trials in group.trials)
        source = f" ({group.look_source})" * bool(group.look_source)
        section.sentences(f"Looks{source} were known in {seen:,} of them; elsewhere, only choices count.")
    enough = len(group.players) >= MIN_FOR_RELIABILITY
    rows = [
        [
            free.name,
            *_estimate(free, means),
            _interval(*free.from_link(np.median(means) + np.array([-1, 1]) * _NORMAL_95 * np.median(sds))),
            apa.bounded(reliability if enough else None),
            _yes_or_no(reliability) if enough else apa.ABSENT,
            apa.number(r_hat, 2),
            apa.number(ess, 0),
        ]
        for free, means, sds, reliability, r_hat, ess in zip(
            fit.candidate.free,
            fit.means.T,
            fit.sds.T,
            fit.reliability,
            fit.r_hats,
            fit.group_ess,
            strict=True,
        )
    ]
    note = (
        "The group's typical value has a 95% credible interval. Expected r is the correlation to expect "
        f"between individual estimates and true values, and needs {MIN_FOR_RELIABILITY} of them. Below "
        f"{IDENTIFIED_FROM} they cannot be told apart, though the group's value may still be well known. "
        f"R-hat, over {fit.sampler.chains} chains, and the effective sample size (ESS) are the worse of "
        "those for the group's mean and SD."
    )
    header = [
        "Parameter",
        "Group",
        "95% CrI",
        "95% of individuals",
        "Expected r",
        "Identified",
        "R-hat",
        "ESS",
    ]
    section.table("The group's parameters", header, rows, note)
    _convergence_notice(section, fit)
    rough = [
        player.code
        for player, draws in zip(group.players, fit.effective_draws, strict=True)
        if draws < MIN_EFFECTIVE_DRAWS
    ]
    if rough:
        section.notice(
            f"The intervals of {apa.listing(rough)} are rough: they rest on under {MIN_EFFECTIVE_DRAWS} "
            "effective draws."
        )
    return section


def _convergence_notice(section: Section, fit: Fit) -> None:
    poor = (fit.r_hats > MAX_R_HAT) | (fit.group_ess < MIN_EFFECTIVE_DRAWS)
    if names := [free.name for free, bad in zip(fit.candidate.free, poor, strict=True) if bad]:
        section.notice(
            f"In {fit.candidate.title}, the group's estimates of {apa.listing(names)} have not converged: "
            f"R-hat is above {MAX_R_HAT}, or the effective sample size is below {MIN_EFFECTIVE_DRAWS}. "
            f"Before you report them, run this again with --draws {4 * fit.sampler.target_ess}."
        )


def describe_individuals(section: Section, group: Group, fit: Fit) -> None:
    free = fit.candidate.free
    rows = (
        [
            player.code,
            *(" ".join(_estimate(each, fit.players[:, row, column], 2)) for column, each in enumerate(free)),
        ]
        for row, player in enumerate(group.players)
    )
    header = [group.noun.capitalize(), *(each.name for each in free)]
    section.table("Individual parameters", header, rows, "Posterior medians, with 95% credible intervals.")


def estimate_rows(group: Group, fit: Fit) -> Iterator[dict[str, Any]]:
    """A row for each parameter of the group, and then of each player."""
    unrated = [None] * len(fit.candidate.free)
    levels: list[tuple] = [("group", None, fit.means, fit.group_ess, fit.r_hats.round(3))] + [
        ("individual", player.code, fit.players[:, row], [fit.effective_draws[row]] * len(unrated), unrated)
        for row, player in enumerate(group.players)
    ]
    for level, code, draws, sizes, r_hats in levels:
        for free, column, effective, r_hat in zip(fit.candidate.free, draws.T, sizes, r_hats, strict=True):
            estimate, low, high = (float(f"{value:.5g}") for value in _quantiles(free, column))
            yield {
                "group": group.label or f"{group.noun}s",
                "model": fit.candidate.title,
                "level": level,
                "participant": code,
                "parameter": free.name,
                "estimate": estimate,
                "low_95": low,
                "high_95": high,
                "effective_draws": round(effective),
                "r_hat": r_hat,
            }


def recovery_section(recoveries: Sequence[Recovery]) -> Section:
    section = Section("Parameter recovery", simulated=True)
    section.paragraph(
        f"Each of {apa.count(len(recoveries[0].truth), 'simulated player')} had parameters of its own,",
        "played the design once, and was fitted.",
        f"A parameter counts as identified from r = {IDENTIFIED_FROM}.",
        "That depends on how much players differ: in a more uniform group every r is lower.",
    )
    for recovery in recoveries:
        candidate = recovery.fit.candidate
        z_range = np.array([-1, 1]) * _NORMAL_95 * PRIOR_SD_RATIO
        rows = (
            [
                free.name,
                _interval(*free.from_link(free.to_link(free.prior_median) + z_range * free.prior_sd)),
                apa.bounded(r),
                f"{covered:.0%}",
                _yes_or_no(r),
            ]
            for free, r, covered in zip(candidate.free, recovery.correlations, recovery.coverage, strict=True)
        )
        note = "r is on the fitted scale, log or log odds. Coverage: the 95% intervals that hold the truth."
        section.table(
            candidate.title, ["Parameter", "95% of true values", "r", "Coverage", "Identified"], rows, note
        )
    return section


def _yes_or_no(r: float) -> str:
    return "yes" if r >= IDENTIFIED_FROM else "no"


def _quantiles(free: FreeParameter, draws: Floats) -> Floats:
    return free.from_link(np.quantile(draws, _QUANTILES))


def _estimate(free: FreeParameter, draws: Floats, figures: int = 3) -> tuple[str, str]:
    middle, low, high = _quantiles(free, draws)
    return _significant(middle, figures), _interval(low, high, figures)


def _interval(low: float, high: float, figures: int = 2) -> str:
    return f"[{_significant(low, figures)}, {_significant(high, figures)}]"


def _significant(value: float, figures: int) -> str:
    return apa.number(value, int(np.clip(figures - 1 - np.floor(np.log10(value)), 0, 15)))
