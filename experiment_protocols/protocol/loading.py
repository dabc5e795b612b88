"""From a TOML file, and the files it names, to a resolved protocol."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.paths import full_path
from experiment_protocols.protocol.resolved import PLACEHOLDER, Protocol
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.protocol.validation import Homes, suggestion, unknown_key, validated
from experiment_protocols.studies import STUDIES
from experiment_protocols.tasks.dilemma.payoffs import Payoffs, generate_games
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings
from experiment_protocols.tasks.platformer.levels import parse_level

BUILT_IN = ("full", "dilemma", "platformer", "quick")
LANGUAGES = ("en", "bg", "tr")
MAX_FILE_BYTES = 1_000_000
MAX_TEXT_LENGTH = 20_000
_FEW_TEXTS = 10  # so many may be in another language on purpose, such as the name of a key
_GIVEAWAYS = re.compile(r"(?:co-?operat|\bdefect|prisoner|dilemma|\bindex)\w*", re.IGNORECASE)
# The TOML reader takes quadratic time over a key such as a.a.a.a
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){20}""")
_TOO_DEEP = "settings are nested too deeply. A protocol needs three levels at most."

Layer = dict[str, Any]


class GameSource(Settings):
    """The keys of [dilemma] that say where the matrices come from."""

    indices: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(min_length=1, max_length=20)
    games_per_index: int = Field(ge=1, le=100)
    games_seed: int = Field(ge=0)
    payoff_table: str


def built_in_file(name: str) -> Path:
    return STUDIES / "protocols" / f"{name}.toml"


def language_file(language: str) -> Path:
    return STUDIES / "texts" / f"{language}.toml"


def protocol_file(name_or_path: str | Path) -> Path:
    if (name := str(name_or_path).strip().lower()) in BUILT_IN:
        return built_in_file(name)
    if (path := full_path(name_or_path)).is_file():
        return path
    raise PlaylabError(f"There is no protocol {str(name_or_path)!r}. Give a file, or {', '.join(BUILT_IN)}.")


def load_protocol(name_or_path: str | Path) -> Protocol:
    """Whatever the file leaves out is taken from `full` and from its language's texts."""
    path = protocol_file(name_or_path)
    try:
        return _resolve(read_layer(path), path)
    except PlaylabError as error:
        faults = str(error).splitlines()
    except RecursionError:
        faults = [_TOO_DEEP]
    except ArithmeticError:
        faults = ["a number is far too large or too small. Write it without an exponent."]
    raise PlaylabError("\n".join(f"{path.name}: {fault}" for fault in faults))


def giveaway_words(protocol: Protocol) -> list[str]:
    """Words in the participant's texts that would tell them what the dilemma is about."""
    checks = protocol.dilemma.comprehension + protocol.platformer.comprehension
    wording = [
        *protocol.texts.values(),
        *(str(form.model_dump()) for form in checks + protocol.questionnaire),
    ]
    return sorted({word.lower() for word in _GIVEAWAYS.findall(" ".join(wording))})


def read_layer(path: Path) -> Layer:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PlaylabError(f"the file is larger than {MAX_FILE_BYTES:,} bytes, so it is no protocol.")
    try:
        if _DEEP_KEY.search(text := path.read_text(encoding="utf-8-sig")):
            raise PlaylabError(_TOO_DEEP)
        return tomllib.loads(text, parse_float=Decimal)
    except UnicodeDecodeError:
        raise PlaylabError("the file is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except ValueError as error:
        remedy = "Put text in straight quotes, and write 0.5 with a point and \\ as /."
        if str(error).startswith("Cannot"):
            remedy = "An earlier line sets the same thing; keep one of the two."
        raise PlaylabError(f"this is not TOML: {error}. {remedy}") from None


def _resolve(own: Layer, path: Path) -> Protocol:
    if not own:
        raise PlaylabError("the file sets nothing. Start one with `playlab protocol new`.")
    defaults = read_layer(built_in_file("full"))
    language = str(own.get("language", defaults["language"])).lower()
    if language not in LANGUAGES:
        raise PlaylabError(f"language: {language!r} is not shipped; {suggestion(language, LANGUAGES)}")
    wording = read_layer(language_file(language))
    own = _without_copied_wording(own)
    versions = {"platformer": {"versions": read_layer(STUDIES / "versions.toml")}}
    values: Layer = {}
    for layer in (versions, defaults, wording, {"name": path.stem}, own, {"language": language}):
        values = _overlaid(values, layer, "")

    homes = _homes(defaults, "") | {"questionnaire": "", "games": "dilemma"}
    _resolve_games(values["dilemma"], path.parent, homes)
    _resolve_platformer(values["platformer"], path.parent)
    protocol = validated(Protocol, values, homes=homes)
    _check_texts(protocol.texts, wording["texts"])
    example, questions = values["dilemma"]["example"], values["dilemma"]["comprehension"]
    about_the_table = wording["dilemma"]["comprehension"][:2]
    if example != defaults["dilemma"]["example"] and any(check in questions for check in about_the_table):
        raise PlaylabError(
            "dilemma.example: the built-in comprehension questions ask about the built-in table. "
            "Write your own under [[dilemma.comprehension]]."
        )
    return protocol


def _homes(layer: Layer, table: str) -> dict[str, str]:
    homes = dict.fromkeys(layer, table)
    for key, value in layer.items():
        if isinstance(value, dict):
            homes |= _homes(value, f"{table}.{key}".lstrip("."))
    return homes


def _overlaid(under: Layer, over: Layer, place: str) -> Layer:
    merged = dict(under)
    for key, value in over.items():
        if not isinstance(under.get(key), dict):
            merged[key] = value
        elif isinstance(value, dict):
            merged[key] = _overlaid(under[key], value, f"{place}{key}.")
        else:
            raise PlaylabError(f"{place}{key}: this is a [table] of settings, not a single value.")
    return merged


def _without_copied_wording(own: Layer) -> Layer:
    """A file made by `protocol new` spells the texts out, yet changing its language must still work."""
    texts = own["texts"] if isinstance(own.get("texts"), dict) else {}
    for language in LANGUAGES if texts or "questionnaire" in own else ():
        shipped = read_layer(language_file(language))
        if sum(texts.get(key) == text for key, text in shipped["texts"].items()) <= _FEW_TEXTS:
            del shipped["texts"]
        own = _without(own, shipped)
    return own


def _without(own: Layer, shipped: Layer) -> Layer:
    return {
        key: _without(value, shipped[key])
        if isinstance(value, dict) and type(shipped.get(key)) is dict
        else value
        for key, value in own.items()
        if value != shipped.get(key)
    }


def _resolve_games(dilemma: Layer, folder: Path, homes: Homes) -> None:
    known = [*GameSource.model_fields, *DilemmaSettings.model_fields]
    for key in dilemma.keys() - known:
        raise PlaylabError(f"dilemma.{key}: {unknown_key(key, known, homes)}")
    source = validated(GameSource, {key: dilemma.pop(key) for key in GameSource.model_fields}, "dilemma")
    if "games" in dilemma:
        if source.payoff_table:
            raise PlaylabError("dilemma: both games and payoff_table are given; keep one.")
        return
    try:
        dilemma["games"] = _games(source, folder)
    except PlaylabError as error:
        raise PlaylabError(
            f"dilemma.{'payoff_table' if source.payoff_table else 'indices'}: {error}"
        ) from None


def _games(source: GameSource, folder: Path) -> list[Payoffs]:
    if not source.payoff_table:
        return list(generate_games(source.indices, source.games_per_index, source.games_seed))
    from experiment_protocols.tasks.dilemma.payoff_table import read_payoff_table  # slow to import

    return read_payoff_table(_beside(folder, source.payoff_table))


def _resolve_platformer(platformer: Layer, folder: Path) -> None:
    try:
        platformer["map"] = _map_text(str(platformer["map"]), folder)
        parse_level(platformer["map"])
    except PlaylabError as error:
        raise PlaylabError(f"platformer.map: {error}") from None
    if isinstance(platformer["play"], list):
        spelling = {name.upper(): name for name in platformer["versions"]}
        platformer["play"] = [spelling.get(str(name).upper(), name) for name in platformer["play"]]


def _map_text(name: str, folder: Path) -> str:
    if shipped := {file.stem: file for file in (STUDIES / "maps").glob("*.txt")}.get(name.lower()):
        return shipped.read_text(encoding="utf-8")
    from experiment_protocols.files.text import read_text  # slow to import

    return read_text(_beside(folder, name), max_mb=1)


def _beside(folder: Path, name: str) -> Path:
    if not (path := folder / name).is_file():
        raise PlaylabError(f"there is no file {path}. Put it beside the protocol, or mend its name.")
    return path


def _check_texts(texts: dict[str, str], shipped: dict[str, str]) -> None:
    for key, text in texts.items():
        if key not in shipped:
            raise PlaylabError(f"texts.{key}: there is no such text; {suggestion(key, shipped)}")
        if not 0 < len(text.strip()) <= MAX_TEXT_LENGTH:
            raise PlaylabError(f"texts.{key}: write between 1 and {MAX_TEXT_LENGTH:,} characters.")
        allowed = sorted(set(PLACEHOLDER.findall(shipped[key])))
        for name in set(PLACEHOLDER.findall(text)).difference(allowed):
            remedy = suggestion(name, allowed) if allowed else "remove the braces."
            raise PlaylabError(f"texts.{key}: nothing fills in {{{name}}} here; {remedy}")
