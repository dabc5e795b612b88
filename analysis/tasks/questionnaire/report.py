"""Who took part: the answers to the questionnaire."""

import pandas as pd
from matplotlib.figure import Figure

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import mean_sd
from analysis.statistics import apa
from analysis.statistics.descriptives import describe
from analysis.statistics.reliability import cronbach_alpha
from analysis.tasks.questionnaire.tables import column_names, option_column, parts_of
from experiment_protocols.protocol.forms import Item

MOST_ANSWERS_SHOWN = 8
MOST_PANELS = 6


def questionnaire_section(tables: Tables, cohort: Cohort) -> Section:
    section = Section(cohort.title("Questionnaire"), simulated=cohort.simulated)
    rows, names, parts = (
        cohort.rows(tables["questionnaire"]),
        column_names(cohort.block),
        parts_of(cohort.block),
    )
    answers = pd.DataFrame(
        {name: rows[column] for name, column in names.items() if column in rows}, rows.index
    )
    chosen = {
        part.id: {
            wording: rows[option_column(names[part.id], part, option)]
            for option, wording in part.options.items()
        }
        for part in parts
        if part.kind == "multiple"
    }
    items = [part for part in parts if part.id in chosen or answers[part.id].notna().any()]
    if not items:
        section.notice("Demographics could not be computed, because nobody answered the questionnaire.")
        return section
    section.paragraph(
        f"These are the answers of the {apa.count(len(answers), cohort.noun)} who had this questionnaire,",
        "whatever their tasks' settings. Each task's method describes its own sample.",
    )
    numeric = [item for item in items if item.is_numeric]
    if numeric:
        scores = dict.fromkeys(
            item.score for item in numeric if item.score and answers[item.score].notna().any()
        )
        captions = {item.id: _name(item) for item in numeric} | {score: f"Score {score}" for score in scores}
        described = (
            [caption, *apa.descriptives_row(describe(pd.to_numeric(answers[name]), normality=False))[:-2]]
            for name, caption in captions.items()
        )
        section.table("Answers in numbers", ["Question", *apa.DESCRIPTIVES_HEADER[:-2]], described)
        for score in scores:
            _reliability(section, score, [item for item in parts if item.score == score], answers)
    counts = {
        _name(item): _counts(item, answers[item.id]) for item in items if item.kind in ("choice", "text")
    }
    counts |= {
        _name(item): [(wording, int(flags.sum())) for wording, flags in chosen[item.id].items()]
        for item in items
        if item.id in chosen
    }
    if counts:
        section.figure("demographics", _bars(counts), "Profile of the sample")
        cells = (
            [name if place == 0 else "", answer, n, apa.number(100 * n / len(answers), 0)]
            for name, counted in counts.items()
            for place, (answer, n) in enumerate(counted)
        )
        section.table("Answers by category", ["Question", "Answer", "n", "%"], cells, label_columns=2)
    return section


def _reliability(section: Section, score: str, items: list[Item], answers: pd.DataFrame) -> None:
    turned = [item.id for item in items if item.reversed]
    section.paragraph(
        f"The score {score} is the mean of {apa.count(len(items), 'item')}"
        + (f", with {apa.listing(turned)} reversed." if turned else ".")
    )
    with section.attempt(f"The reliability of {score}"):
        scored = {item.id: pd.to_numeric(answers[item.id]).map(item.scored, "ignore") for item in items}
        scale = cronbach_alpha(pd.DataFrame(scored, dtype=float))
        section.sentences(f"Among the {scale.n} who answered them all, {apa.reliability(scale)}.")
        section.finding(f"Reliability of {score}", apa.reliability(scale))


def sample_sentence(tables: Tables, cohort: Cohort, codes: pd.Series) -> str:
    """How many gave data, with their age and gender where the questionnaire has them."""
    answers = tables["questionnaire"]
    answers = answers[answers.participant.isin(codes)]
    details = []
    if "age" in answers and len(ages := pd.to_numeric(answers.age, errors="coerce").dropna()):
        spread = f"–{ages.max():.0f} years, {mean_sd(ages, 1)}" if ages.nunique() > 1 else " years"
        details.append(f"age {ages.min():.0f}{spread}")
    if "gender" in answers and answers.gender.notna().any():
        genders = answers.gender.astype("string").fillna("not stated").value_counts()
        details.append(", ".join(f"{n} {gender}" for gender, n in genders.items()))
    described = f" ({'; '.join(details)})" if details else ""
    return f"The data come from {apa.count(len(answers), cohort.noun)}{described}."


def _name(item: Item) -> str:
    return item.id.replace("_", " ").capitalize()


def _counts(item: Item, answers: pd.Series) -> list[tuple[str, int]]:
    given = answers.dropna().astype(str)
    if item.kind == "choice":
        counts = [(wording, int((given == value).sum())) for value, wording in item.options.items()]
    else:
        spellings = given.groupby(given.str.casefold().str.split().str.join(" ")).agg(["first", "size"])
        counts = sorted(zip(spellings["first"], spellings["size"], strict=True), key=lambda pair: -pair[1])
        if len(counts) > MOST_ANSWERS_SHOWN + 1:
            counts[MOST_ANSWERS_SHOWN:] = [
                ("(other answers)", sum(n for _, n in counts[MOST_ANSWERS_SHOWN:]))
            ]
    skipped = len(answers) - len(given)
    return [*counts, ("(no answer)", skipped)] if skipped else counts


def _bars(counts: dict[str, list[tuple[str, int]]]) -> Figure:
    shown = list(counts.items())[:MOST_PANELS]
    bars = [len(counted) for _, counted in shown]
    figure, panels = style.new_figure(
        len(shown), 1, 0.17 * sum(bars) + 0.35 * len(shown) + 0.6, style.COLUMN_WIDTH_IN
    )
    panels[0].get_gridspec().set_height_ratios(bars)  # type: ignore[union-attr]
    most = max(n for _, counted in shown for _, n in counted) or 1
    for axes, (name, counted) in zip(panels, shown, strict=True):
        drawn = axes.barh(range(len(counted)), [n for _, n in counted], 0.7, color=style.colour(0))
        axes.bar_label(drawn, padding=3)
        axes.set_yticks(
            range(len(counted)), [_short(answer, place) for place, (answer, _) in enumerate(counted, 1)]
        )
        axes.set(title=name, xlim=(0, 1.1 * most), ylim=(len(counted) - 0.5, -0.5), xticks=[])
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)
    panels[-1].set_xlabel("Participants")
    return figure


def _short(answer: str, place: int) -> str:
    line = " ".join(answer.split())
    return (line if len(line) <= 28 else f"{line[:27]}…") if style.can_draw(line) else f"(answer {place})"
