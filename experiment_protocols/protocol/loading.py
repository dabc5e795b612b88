"""From a protocol file to a design: its factors crossed, and each condition resolved."""

import math
import re
from collections import defaultdict
from itertools import combinations, product
from pathlib import Path

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.paths import full_path
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.fingerprints import revision_of
from experiment_protocols.protocol.layers import TOO_DEEP, Layer, leaves, read_layer
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.protocol.resolving import Resolver
from experiment_protocols.studies import BUILT_IN, built_in_file

MAX_FACTORS, MAX_LEVELS, MAX_CONDITIONS = 6, 12, 64
MAX_CELLS = 2000  # conditions times counterbalancing
_MOST_ERRORS_SHOWN = 100

Factors = dict[str, dict[str, Layer]]


def protocol_file(name_or_path: str | Path) -> Path:
    if (name := str(name_or_path).strip().lower()) in BUILT_IN:
        return built_in_file(name)
    if (path := full_path(name_or_path)).is_file():
        return path
    raise PlaylabError(f"There is no protocol {str(name_or_path)!r}. Give a file, or {', '.join(BUILT_IN)}.")


def load_design(name_or_path: str | Path) -> Design:
    """Whatever the file leaves out takes its default. An error names every mistake, one a line."""
    path = protocol_file(name_or_path)
    try:
        return _design(read_layer(path), path)
    except PlaylabError as error:
        lines = str(error).splitlines()
    except RecursionError:
        lines = [TOO_DEEP]
    except ArithmeticError:
        lines = ["a number is far too large or too small. Write it without an exponent."]
    if len(lines) > _MOST_ERRORS_SHOWN:
        lines[_MOST_ERRORS_SHOWN:] = [f"and {len(lines) - _MOST_ERRORS_SHOWN:,} more."]
    raise PlaylabError("\n".join(f"{path.name}: {line}" for line in lines))


def load_protocol(name_or_path: str | Path) -> Protocol:
    """The protocol's first condition, which is its only one unless it has factors."""
    return load_design(name_or_path).conditions[0]


def _design(own: Layer, path: Path) -> Design:
    if not own:
        raise PlaylabError("the file sets nothing. Start one with `playlab protocol new`.")
    factors, errors = _factors(own.pop("factors", {}))
    levels = {factor: tuple(found) for factor, found in factors.items()}
    protocols, notes = [], []
    failing: dict[str, list[dict[str, str]]] = defaultdict(list)
    conditions = [dict(zip(levels, chosen, strict=True)) for chosen in product(*levels.values())]
    for condition in conditions:
        resolver = Resolver(path, [own, *(factors[factor][level] for factor, level in condition.items())])
        if protocol := resolver.resolve(
            {"factors": levels, "condition": condition}, MAX_CELLS // len(conditions)
        ):
            protocols.append(protocol)
        notes += resolver.notes
        for line in resolver.errors:
            failing[line].append(condition)
    errors += [_in_conditions(line, found, len(conditions)) for line, found in failing.items()]
    if errors:
        raise PlaylabError("\n".join(errors))
    if factors:
        revision = revision_of(protocols)
        protocols = [protocol.model_copy(update={"revision": revision}) for protocol in protocols]
    return Design(tuple(protocols), tuple(dict.fromkeys(notes)))


def _factors(table: object) -> tuple[Factors, list[str]]:
    """Those that are well formed, and what is wrong with the others."""
    form = "write each level as a table, such as [factors.framing.neutral]"
    if not isinstance(table, dict):
        return {}, [f"factors: {form}."]
    factors, errors = {}, []
    for name, levels in table.items():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", name):
            errors.append(f"factors.{name}: a factor names a column; use up to 32 letters, digits and _.")
        elif not (isinstance(levels, dict) and all(isinstance(level, dict) for level in levels.values())):
            errors.append(f"factors.{name}: {form}.")
        elif not 2 <= len(levels) <= MAX_LEVELS:
            errors.append(f"factors.{name}: give between 2 and {MAX_LEVELS} levels. A level may be empty.")
        elif not all(re.fullmatch(r"\w[\w .-]{0,31}", level) for level in levels):
            errors.append(
                f"factors.{name}: name each level with up to 32 letters, digits, spaces, . _ and -."
            )
        elif fixed := {"name", "factors"}.intersection(key for level in levels.values() for key in level):
            errors.append(f"factors.{name}: a level cannot set {min(fixed)}; remove it.")
        else:
            factors[name] = levels
    if len(factors) > MAX_FACTORS or math.prod(map(len, factors.values())) > MAX_CONDITIONS:
        return {}, [
            *errors,
            f"factors: use at most {MAX_FACTORS}, which cross to {MAX_CONDITIONS} conditions.",
        ]
    keys = {
        name: {key for level in levels.values() for key, _ in leaves(level)}
        for name, levels in factors.items()
    }
    for one, other in combinations(keys, 2):
        for key in sorted(keys[one] & keys[other]):
            errors.append(
                f"factors: both {one} and {other} set {key}; make them one factor with more levels."
            )
    return factors, errors


def _in_conditions(line: str, failing: list[dict[str, str]], total: int) -> str:
    """Says where a mistake lies, if only some conditions have it."""
    if len(failing) == total:
        return line
    shared = [item for item in failing[0].items() if all(item in other.items() for other in failing)]
    return (
        f"where {', '.join(f'{factor} is {level}' for factor, level in shared or failing[0].items())}: {line}"
    )
