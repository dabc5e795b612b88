"""Results as APA style writes them, in plain text. The report sets the symbols in italics."""

import decimal
import itertools
import math
from collections.abc import Sequence

from analysis.statistics.anova import CORRECTIONS, Anova, Effect, FactorialAnova, FTest, Mauchly, Sphericity
from analysis.statistics.descriptives import Descriptives
from analysis.statistics.means import TTest
from analysis.statistics.nonparametric import ChiSquare, Friedman, KruskalWallis, Pearson
from analysis.statistics.reliability import Reliability

ABSENT = "—"
ALPHA = 0.05
DESCRIPTIVES_HEADER = ("n", "M", "SD", "SE", "Min", "Q1", "Mdn", "Q3", "Max", "W", "p")
ANOVA_HEADER = ("Source", "Correction", "SS", "df", "MS", "F", "p", "ηp²", "90% CI")


def number(value: float | None, digits: int = 2) -> str:
    """With a true minus sign and commas between thousands, or a dash where there is no value."""
    if value is None or math.isnan(value):
        return ABSENT
    # Halves round up, as in SPSS and by hand, where Python would show 0.125 as 0.12.
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        return f"{decimal.Decimal(f'{value:.15g}'):z,.{digits}f}".replace("-", "−")


def bounded(value: float | None, digits: int = 2) -> str:
    """For a statistic that cannot pass 1, which takes no leading zero."""
    text = number(value, digits)
    return text.replace("0.", ".", 1) if text.lstrip("−").startswith("0.") else text


def decimals_for(scale: float | None) -> int:
    """Two decimals, or as many as it takes to show three digits of a small quantity."""
    if not scale or not math.isfinite(scale):
        return 2
    return min(max(2, 2 - math.floor(math.log10(abs(scale)))), 15)


def degrees(df: float) -> str:
    """Degrees of freedom, with decimals only where they are not whole."""
    return f"{df:.0f}" if math.isclose(df, round(df)) else f"{df:.2f}"


def p_cell(p: float | None) -> str:
    """A p value for a table: `.023` or `< .001`."""
    if p is not None and not 0.001 <= p <= 0.999:
        return "< .001" if p < 0.001 else "> .999"
    return bounded(p, 3)


def p_value(p: float) -> str:
    """A p value for a sentence: `p = .023` or `p < .001`."""
    cell = p_cell(p)
    return f"p {cell}" if cell[0] in "<>" else f"p = {cell}"


def interval(ends: Sequence[float], digits: int = 2) -> str:
    """Such as `[0.12, 0.48]`."""
    return f"[{number(ends[0], digits)}, {number(ends[1], digits)}]"


def bounded_interval(ends: Sequence[float]) -> str:
    """A statistic below its own 5th percentile fits no effect size, so it has no interval."""
    return f"[{bounded(ends[0])}, {bounded(ends[1])}]" if ends[1] else ABSENT


def count(n: int, noun: str) -> str:
    """Such as `1 subject` or `1,200 subjects`."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(words: Sequence[str]) -> str:
    """Such as `a, b, and c`."""
    return " and ".join(words) if len(words) < 3 else f"{', '.join(words[:-1])}, and {words[-1]}"


def differed(p: float) -> str:
    """The verb for a test with this p value."""
    return "differed" if p < ALPHA else "did not differ significantly"


def mean_sd(summary: Descriptives, digits: int = 2) -> str:
    """Such as `M = 1.20, SD = 0.35`."""
    spread = "" if summary.sd is None else f", SD = {number(summary.sd, digits)}"
    return f"M = {number(summary.mean, digits)}{spread}"


def f_test(test: FTest) -> str:
    """The test with partial eta squared and its interval."""
    size = _share("ηp²", test.partial_eta_sq, test.partial_eta_sq_ci90)
    return f"{brief(test)}, {size}"


def corrected_f(anova: Sphericity, effect: dict[str, FTest]) -> str:
    """An effect's tests, such as `anova.within`, in the row that Mauchly's test calls for."""
    text = f_test(effect[anova.correction])
    if anova.correction == "sphericity_assumed":
        return text
    return f"{text} ({CORRECTIONS[anova.correction]} ε = {bounded(anova.epsilon[anova.correction])})"


def mauchly(test: Mauchly) -> str:
    return f"W = {bounded(test.W, 3)}, χ²({test.df}) = {number(test.chi_sq)}, {p_value(test.p)}"


def t_test(test: TTest) -> str:
    """The test with Cohen's d and its interval."""
    size = f"d = {number(test.d)}, 95% CI {interval(test.d_ci95)}"
    return f"t({degrees(test.df)}) = {number(test.t)}, {p_value(test.p)}, {size}"


def brief(test: ChiSquare | FTest, symbol: str = "χ²") -> str:
    """The test without its effect size."""
    if isinstance(test, FTest):
        return f"F({degrees(test.df)}, {degrees(test.df_error)}) = {number(test.F)}, {p_value(test.p)}"
    return f"{symbol}({test.df}, N = {test.n}) = {number(test.chi_sq)}, {p_value(test.p)}"


def difference(test: TTest, digits: int = 2) -> str:
    """Such as `Δ = 0.12, 95% CI [0.05, 0.19], p = .002`."""
    return f"Δ = {number(test.difference, digits)}, 95% CI {interval(test.ci95, digits)}, {p_value(test.p)}"


def chi_square(test: ChiSquare, symbol: str = "χ²") -> str:
    """Any test on the chi-square distribution, with its effect size where it has one."""
    text = brief(test, symbol)
    match test:
        case Friedman():
            return f"{text}, Kendall's {_share('W', test.kendall_W, test.kendall_W_ci90)}"
        case KruskalWallis():
            return f"{text}, {_share('ε²', test.epsilon_sq, test.epsilon_sq_ci90)}"
        case Pearson():
            return f"{text}, Cramér's {_share('V', test.cramer_V, test.cramer_V_ci90)}"
    return text


def reliability(scale: Reliability) -> str:
    """Cronbach's alpha with its interval."""
    return f"Cronbach's α = {bounded(scale.alpha)}, 95% CI [{', '.join(map(bounded, scale.alpha_ci95))}]"


def _share(symbol: str, value: float, ends: Sequence[float]) -> str:
    size = f"{symbol} = {bounded(value)}"
    return f"{size}, 90% CI {bounded_interval(ends)}" if ends[1] else size


def descriptives_row(summary: Descriptives | None, digits: int = 2) -> list[str]:
    """The cells under DESCRIPTIVES_HEADER."""
    if summary is None:
        return ["0", *[ABSENT] * (len(DESCRIPTIVES_HEADER) - 1)]
    spread = (
        summary.mean,
        summary.sd,
        summary.se,
        summary.min,
        summary.q1,
        summary.median,
        summary.q3,
        summary.max,
    )
    normality = bounded(summary.shapiro_W, 3), p_cell(summary.shapiro_p)
    return [str(summary.n), *(number(value, digits) for value in spread), *normality]


def anova_rows(anova: Anova, within: str, between: str = "") -> list[list[str]]:
    """The rows under ANOVA_HEADER: each effect and its error, under every correction."""
    effects = {within: anova.within} | (
        {f"{within} × {between}": anova.interaction} if anova.interaction else {}
    )
    rows = _error_term_rows(effects, f"Error ({within})", not anova.always_spherical)
    if anova.between:
        rows += _error_term_rows(
            {between: {"sphericity_assumed": anova.between}}, f"Error ({between})", False
        )
    return rows


def effect_name(effect: Effect) -> str:
    """Such as `group × time`."""
    return " × ".join(effect.between + effect.within)


def factorial_anova_rows(anova: FactorialAnova) -> list[list[str]]:
    """As `anova_rows`, for any design."""
    rows = []
    for within, sharing in itertools.groupby(anova.effects.values(), lambda effect: effect.within):
        effects = list(sharing)
        error = f"Error ({' × '.join(within)})" if within else "Error"
        tests = {effect_name(effect): effect.tests for effect in effects}
        rows += _error_term_rows(tests, error, not effects[0].always_spherical)
    return rows


def _error_term_rows(effects: dict[str, dict[str, FTest]], error: str, corrected: bool) -> list[list[str]]:
    first = next(iter(effects.values()))
    digits = decimals_for(first["sphericity_assumed"].ms_error)

    def effect_cells(test: FTest) -> list[str]:
        squares = [number(test.ss, digits), degrees(test.df), number(test.ms, digits)]
        size = bounded(test.partial_eta_sq, 3), bounded_interval(test.partial_eta_sq_ci90)
        return [*squares, number(test.F), p_cell(test.p), *size]

    def error_cells(test: FTest) -> list[str]:
        return [
            number(test.ss_error, digits),
            degrees(test.df_error),
            number(test.ms_error, digits),
            *[""] * 4,
        ]

    blocks = [*((name, tests, effect_cells) for name, tests in effects.items()), (error, first, error_cells)]
    return [
        [source if name == "sphericity_assumed" else "", label, *cells(tests[name])]
        for source, tests, cells in blocks
        for name, label in (CORRECTIONS if corrected else {"sphericity_assumed": ""}).items()
    ]


def sphericity(anova: Sphericity) -> str:
    """A sentence on Mauchly's test and the corrections."""
    if anova.always_spherical:
        return "With two levels, sphericity always holds."
    test = (
        f"Mauchly's test: {mauchly(anova.mauchly)}."
        if anova.mauchly
        else f"Mauchly's test could not be computed, because {anova.not_computed['mauchly']}."
    )
    epsilons = (
        f"{CORRECTIONS[name]} ε = {bounded(anova.epsilon[name], 3)}" for name in list(CORRECTIONS)[1:]
    )
    return f"{test} {'; '.join(epsilons).replace('Lower', 'lower')}."
