"""A protocol file that spells out every setting and text, for a lab to edit."""

import re

import tomlkit

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import BUILT_IN, LANGUAGES, built_in_file, language_file
from experiment_protocols.protocol.validation import suggestion
from experiment_protocols.studies import STUDIES

_HEADER = (
    "# A Playlab protocol. Change what you need; whatever you delete takes the value that `full` has.\n\n"
)


def protocol_template(base: str, name: str, language: str) -> str:
    base, language = base.lower(), language.lower()
    for word, known, what in ((base, BUILT_IN, "built-in protocol"), (language, LANGUAGES, "language")):
        if word not in known:
            raise PlaylabError(f"There is no {what} {word!r}; {suggestion(word, known)}")
    full = built_in_file("full").read_text(encoding="utf-8")
    document = tomlkit.parse(_HEADER + full[full.index("name =") :])
    changes = tomlkit.parse(built_in_file(base).read_text(encoding="utf-8")).unwrap()
    for key, value in (changes | {"name": name, "language": language}).items():
        if isinstance(value, dict):
            _update(document[key], value)
        else:
            _update(document, {key: value})
    versions = (STUDIES / "versions.toml").read_text(encoding="utf-8")
    versions = re.sub(r"^\[", "[platformer.versions.", versions, flags=re.MULTILINE)
    wording = language_file(language).read_text(encoding="utf-8")
    if "questionnaire" in changes:
        wording = wording[: wording.index("[[questionnaire]]")]
    return "\n".join([tomlkit.dumps(document), versions, wording])


def _update(table: dict[str, object], changes: dict[str, object]) -> None:
    """Leaves equal values alone, so that they keep their spelling."""
    table.update({key: value for key, value in changes.items() if table.get(key) != value})
