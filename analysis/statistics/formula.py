"""Model formulas in lme4's notation, reduced to the part of it that the package `glmm` reads."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import glmm
import numpy as np

from experiment_protocols.errors import PlaylabError

MAX_LENGTH = 2000
MAX_CROSSINGS = 10
EXAMPLE = "cooperated ~ ci + (1 + ci | participant)"
TRANSFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "scale": lambda values: (values - np.nanmean(values)) / np.nanstd(values, ddof=1),
}
AS_FACTOR = ("factor", "as.factor")
SYMBOL = r"v\d+_"
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*\()")
_FUNCTION = re.compile(r"([\w.]+)\s*\(")
_CALL = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, [*TRANSFORMS, *AS_FACTOR]))})\(({SYMBOL})\)")
_RANDOM_TERM = re.compile(r"\+?\(((?:[^()|]|\([^()|]*\))*)\|([^()|]*)\)")


@dataclass(frozen=True)
class Variable:
    """A column, or functions of one, such as `scale(log(rt))`."""

    name: str
    """As R writes it."""
    column: str
    functions: tuple[str, ...] = ()
    """The innermost first."""
    grouping: bool = False
    """Whether it stands after the bar of a random-effects term. The same column may be a predictor too."""

    @property
    def is_factor(self) -> bool:
        """Whether the formula makes a factor of it, whatever the column holds."""
        return self.grouping or not set(self.functions).isdisjoint(AS_FACTOR)


@dataclass(frozen=True)
class Formula:
    """The parts of a formula, in which each variable is replaced by a plain symbol such as `v0_`."""

    text: str
    variables: dict[str, Variable]
    response: str
    fixed: str
    random: list[tuple[str, str]]
    """What stands before and after the bar of each random-effects term."""

    @property
    def columns(self) -> list[str]:
        """The columns that the formula reads, the response first."""
        return list(dict.fromkeys(variable.column for variable in self.variables.values()))

    @property
    def response_symbols(self) -> list[str]:
        """One, or two for `cbind(successes, failures)`."""
        return re.findall(SYMBOL, self.response)

    def spelled(self, text: str) -> str:
        """The text with each symbol replaced by its variable's name."""
        return re.sub(SYMBOL, lambda found: self.variables[found[0]].name, text)


def parse_formula(text: str) -> Formula:
    """Refuses a formula that is malformed, or that uses a part of lme4's notation which Playlab lacks."""
    if len(text) > MAX_LENGTH or text.count("*") > MAX_CROSSINGS:
        raise PlaylabError(
            f"A formula may have up to {MAX_LENGTH:,} characters and {MAX_CROSSINGS} `*` signs."
        )

    def invalid(reason: str) -> PlaylabError:
        return PlaylabError(f"Cannot read the formula {text!r}: {reason}. Write it like {EXAMPLE!r}.")

    known = [*TRANSFORMS, *AS_FACTOR, "I", "cbind"]
    if unknown := set(_FUNCTION.findall(re.sub("`[^`]+`", "``", text))).difference(known):
        raise invalid(f"{min(unknown)}() is not available here, only {', '.join(known)}")
    symbols: dict[Variable, str] = {}

    def symbol(variable: Variable) -> str:
        return symbols.setdefault(variable, f"v{len(symbols)}_")

    def variable_of(text: str) -> Variable:
        return list(symbols)[int(text[1:-1])]

    def grouping(found: re.Match[str]) -> str:
        return symbol(replace(variable_of(found[0]), grouping=True))

    def called(found: re.Match[str]) -> str:
        inner = variable_of(found[2])
        return symbol(Variable(f"{found[1]}({inner.name})", inner.column, (*inner.functions, found[1])))

    plain = "".join(_NAME.sub(lambda name: symbol(Variable(name[0], name[1] or name[2])), text).split())
    if re.search(rf"{SYMBOL}\w|\w{SYMBOL}", plain):
        raise invalid("two names have no + or ~ between them. Put a name with spaces in `backticks`")
    while _CALL.search(plain):
        plain = _CALL.sub(called, plain)
    plain = re.sub(r"\|[^()|]*", lambda groups: re.sub(SYMBOL, grouping, groups[0]), plain)
    if left := set(_FUNCTION.findall(plain)) - {"I", "cbind"}:
        raise invalid(f"{min(left)}() takes one column and nothing else")
    if plain.count("(") != plain.count(")"):
        raise invalid("its brackets do not match")
    response, _, terms = plain.partition("~")
    if not terms or not re.fullmatch(rf"{SYMBOL}|cbind\({SYMBOL},{SYMBOL}\)", response):
        raise invalid("it needs one response, then ~, then the predictors")

    random = _RANDOM_TERM.findall(terms)
    fixed = _RANDOM_TERM.sub("", terms).removeprefix("+") or "1"
    formula = Formula(
        text, {each: variable_of(each) for each in re.findall(SYMBOL, plain)}, response, fixed, random
    )
    if "||" in fixed:
        raise invalid("uncorrelated random effects (||) are not available")
    if "|" in fixed or not all(re.fullmatch(rf"{SYMBOL}([:/]{SYMBOL})*", groups) for _, groups in random):
        raise invalid("a random effect stands in brackets of its own, with its grouping after the bar")
    try:
        glmm.term_labels(f"~{fixed}")
        if not all(glmm.term_labels(f"~{slopes}")[1] for slopes, _ in random):
            raise invalid("a random slope without its random intercept is not available")
    except ValueError as error:
        raise invalid(
            formula.spelled(re.sub(r"^formula syntax error at position \d+: ", "", str(error)))
        ) from None
    return formula
