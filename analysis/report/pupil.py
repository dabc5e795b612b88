"""The pupil's response to a trial's onset and feedback, compared between two kinds of trial."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.gaze.pupil import BIN_MIDDLES_MS, METHOD, WINDOW_MS
from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import paired
from analysis.report.method import pupil_unit_sentence
from analysis.study import Study


class Contrast(NamedTuple):
    """Two kinds of trial."""

    column: str
    phrases: Mapping[str, str]  # by the column's value, such as "before C"
    topic: str  # for the main results


def pupil_part(
    section: Section,
    study: Study,
    tables: Tables,
    cohort: Cohort,
    trials: pd.DataFrame,
    contrasts: Mapping[str, Contrast],
    source: str,
) -> None:
    """`trials` are those of one source's participants. `contrasts` is by event: onset or feedback."""
    responses = cohort.rows(tables["pupil_responses"])[["participant", "trial", "event", "change_percent"]]
    rows = responses.merge(trials[["participant", "trial", *{each.column for each in contrasts.values()}]])
    section.heading(f"Pupil size ({source})")
    if rows.empty:
        section.notice("This could not be computed, because no pupil size was recorded.")
        return
    section.paragraph(
        METHOD,
        pupil_unit_sentence(map(study.data, rows.participant.unique())),
        "The screen's brightness and the direction of gaze also change the measured size, and neither is "
        "corrected for.",
    )
    measured = {}
    for event, contrast in contrasts.items():
        own = rows[rows.event == event]
        if own.change_percent.isna().all():
            section.notice(
                f"The response to the {event} could not be computed, because no trial had a baseline and a "
                f"screen that stayed for over {WINDOW_MS[0]} ms."
            )
            continue
        wide = cohort.by_unit(own, contrast.column, "change_percent").reindex(columns=list(contrast.phrases))
        section.paragraph(
            f"{own.change_percent.notna().mean():.0%} of the trials had a response to the {event}."
        )
        paired(
            section,
            wide.rename(columns=contrast.phrases),
            f"The response to the {event}",
            2,
            contrast.topic,
            minor=True,
        )
        measured[event] = own
    if measured:
        _figure(section, study, cohort, measured, contrasts, source)


def _figure(
    section: Section,
    study: Study,
    cohort: Cohort,
    measured: Mapping[str, pd.DataFrame],
    contrasts: Mapping[str, Contrast],
    source: str,
) -> None:
    width = style.PAGE_WIDTH_IN if len(measured) > 1 else style.COLUMN_WIDTH_IN
    figure, panels = style.new_figure(columns=len(measured), height=2.9, width=width, sharey=True)
    for letter, axes, (event, rows) in zip("AB", panels, measured.items(), strict=False):
        column, phrases, _ = contrasts[event]
        curves = {
            phrase[0].upper() + phrase[1:]: cohort.units(
                _curves(study, cohort, rows[rows[column] == value], event).reindex(rows.participant.unique())
            )
            for value, phrase in phrases.items()
        }
        axes.axvspan(*np.divide(WINDOW_MS, 1000), color=style.PALE, alpha=0.5, linewidth=0)
        axes.axhline(0, color=style.GREY, linewidth=0.7)
        style.plot_bands(axes, BIN_MIDDLES_MS / 1000, curves)
        axes.set(title=letter * (len(measured) > 1), xlabel=f"Time from the {event} (s)")
        axes.legend(loc="upper left", borderaxespad=0.2)
    low, high = panels[0].get_ylim()
    panels[0].set(ylabel="Change in pupil size (%)", ylim=(low, high + 0.3 * (high - low)))
    note = "The shaded time gives the response. Each trial counts until its screen changes. "
    section.figure(
        "pupil",
        figure,
        f"Pupil size around the {' and the '.join(measured)} ({source})",
        note + section.error_bars(marks="Bands"),
    )


def _curves(study: Study, cohort: Cohort, rows: pd.DataFrame, event: str) -> pd.DataFrame:
    """A row a participant: their mean change in each bin, in percent."""
    curves = {}
    for code, numbers in rows.groupby("participant").trial:
        data = study.data(str(code))
        assert data.pupil
        chosen = np.isin(data.block(cohort.block_name).trials["trial"], numbers)
        change = data.pupil.epochs[cohort.block_name][event].change[chosen]
        counts = np.isfinite(change).sum(axis=0)
        curves[code] = 100 * np.nansum(change, axis=0) / np.where(counts, counts, np.nan) / data.pupil.median
    return pd.DataFrame.from_dict(curves, "index", float, list(BIN_MIDDLES_MS))
