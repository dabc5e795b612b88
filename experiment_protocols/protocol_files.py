"""From a TOML file, and the files it names, to a resolved protocol."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from experiment_protocols.dilemma.payoffs import Payoffs, generate_games
from experiment_protocols.dilemma.settings import DilemmaSettings
from experiment_protocols.errors import PlaylabError
from experiment_protocols.mistakes import suggestion, validated
from experiment_protocols.platformer.levels import parse_level
from experiment_protocols.protocol import PLACEHOLDER, Protocol
from experiment_protocols.settings import Settings
from experiment_protocols.studies import STUDIES

BUILT_IN = ("full", "dilemma", "platformer", "quick")
LANGUAGES = ("en", "bg", "tr")
MAX_FILE_BYTES = 1_000_000
MAX_TEXT_LENGTH = 20_000
_GIVEAWAYS = re.compile(r"co-?operat|\bdefect|prisoner|dilemma|\bindex", re.IGNORECASE)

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
    if (path := Path(name_or_path).expanduser()).is_file():
        return path.resolve()
    raise PlaylabError(f"There is no protocol {str(name_or_path)!r}. Give a file, or {', '.join(BUILT_IN)}.")


def load_protocol(name_or_path: str | Path) -> Protocol:
    """Whatever the file leaves out is taken from `full` and from its language's texts."""
    path = protocol_file(name_or_path)
    try:
        return _resolve(read_layer(path), path)
    except PlaylabError as error:
        raise PlaylabError("\n".join(f"{path.name}: {line}" for line in str(error).splitlines())) from None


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
        return tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=Decimal)
    except UnicodeDecodeError:
        raise PlaylabError("the file is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except ValueError as error:
        raise PlaylabError(
            f"this is not TOML: {error}. Put text in straight quotes, and write 0.5 with a point and \\ as /."
        ) from None
    except RecursionError:
        raise PlaylabError("brackets are nested too deeply. A protocol needs two levels at most.") from None


def _resolve(own: Layer, path: Path) -> Protocol:
    if not own:
        raise PlaylabError("the file sets nothing. Start one with `playlab protocol new`.")
    defaults = read_layer(built_in_file("full"))
    language = str(own.get("language", defaults["language"])).lower()
    if language not in LANGUAGES:
        raise PlaylabError(f"language: {language!r} is not shipped; {suggestion(language, LANGUAGES)}")
    wording = read_layer(language_file(language))
    if own.keys() & {"texts", "questionnaire"}:
        # A file made by `protocol new` spells the texts out, yet changing its language must still work.
        for other in LANGUAGES:
            own = _without(own, read_layer(language_file(other)))
    versions = {"platformer": {"versions": read_layer(STUDIES / "versions.toml")}}
    values: Layer = {}
    for layer in (versions, defaults, wording, {"name": path.stem}, own, {"language": language}):
        values = _overlaid(values, layer, "")

    _resolve_games(values["dilemma"], path.parent)
    _resolve_platformer(values["platformer"], path.parent)
    protocol = validated(Protocol, values)
    _check_texts(protocol.texts, wording["texts"])
    return protocol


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


def _without(own: Layer, shipped: Layer) -> Layer:
    return {
        key: _without(value, shipped[key])
        if isinstance(value, dict) and type(shipped.get(key)) is dict
        else value
        for key, value in own.items()
        if value != shipped.get(key)
    }


def _resolve_games(dilemma: Layer, folder: Path) -> None:
    known = [*GameSource.model_fields, *DilemmaSettings.model_fields]
    for key in dilemma.keys() - known:
        raise PlaylabError(f"dilemma.{key}: there is no such setting; {suggestion(key, known)}")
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
    from experiment_protocols.dilemma.payoff_table import read_payoff_table  # slow to import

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
    from experiment_protocols.tabular import read_text  # slow to import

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
