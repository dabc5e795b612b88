"""Sections as one HTML page that needs no other file, and their figures as SVG and PNG."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib import metadata, resources
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from analysis.report.blocks import NOT_SIGNIFICANT, Section
from analysis.report.pictures import Picture, draw_pictures
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.atomic import refuse_if_open, write_together

_FIGURE_FILE = re.compile(r"figure-\d{2,}-[\w-]+\.(svg|png)")
_SYMBOLS = r"(?:F|t|z|p|M|SD|SE|N|n|d|W|V|Q|H|r|b|Mdn|HR)"
_IN_SENTENCE = re.compile(rf"(?<![\w&#;-]){_SYMBOLS}(?=\(\d| (?:=|&lt;|&gt;) )")
_ONE_LINE = re.compile(r"(?<![\w&#;])\w{1,3}(\([\d.,N= ]+\))? (=|&lt;|&gt;) [−.\d]+|\d\d% CI \[[−.,\d ]+\]")
_CODE = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Written:
    page: Path
    figures_folder: Path
    figures: int


def check_destination(page: Path, overwrite: bool) -> None:
    """Call this before long work, so that a refusal comes at once."""
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise PlaylabError(f"{page} is not a valid name for an HTML file. Give one such as report.html.")
    if not overwrite and (page.exists() or _figure_files(page)):
        taken = page if page.exists() else _figures_folder(page)
        raise PlaylabError(f"{taken} already exists. Choose another name, or add --overwrite.")
    refuse_if_open([page, *_figure_files(page)])


def write_page(page: Path, title: str, sections: Sequence[Section], overwrite: bool = False) -> Written:
    check_destination(page, overwrite)
    pictures, folder = draw_pictures(sections), _figures_folder(page)
    text = _render(title, sections, pictures)
    files = {
        folder / f"{picture.file_name}.{suffix}": content
        for picture in pictures
        for suffix, content in (("svg", picture.svg), ("png", picture.png))
    }
    # The old figures go, since their numbers would no longer match the page's.
    write_together(files | {page.resolve(): text.encode()}, old=_figure_files(page))
    return Written(page, folder, len(pictures))


def _figures_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}_figures")


def _figure_files(page: Path) -> list[Path]:
    return [file for file in _figures_folder(page).glob("*") if _FIGURE_FILE.fullmatch(file.name)]


def _render(title: str, sections: Sequence[Section], pictures: Sequence[Picture]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"apa": _typeset, "symbol": _symbol, "kind": lambda block: type(block).__name__}
    environment.globals["not_significant"] = NOT_SIGNIFICANT
    files = resources.files(__package__)
    template = environment.from_string((files / "page.html").read_text(encoding="utf-8"))
    style = Markup((files / "page.css").read_text(encoding="utf-8"))
    subtitle = f"Made on {date.today():%Y-%m-%d} by Playlab {metadata.version('playlab')}"
    return template.render(title=title, sections=sections, pictures=pictures, subtitle=subtitle, style=style)


def _typeset(text: str) -> Markup:
    unbroken = _ONE_LINE.sub(r"<span>\g<0></span>", str(escape(text)))
    marked = _IN_SENTENCE.sub(r"<i>\g<0></i>", unbroken)
    marked = _CODE.sub(r"<code>\1</code>", marked)
    return Markup(marked.replace("ηp²", "η<sub>p</sub>²"))


def _symbol(heading: str) -> Markup:
    is_symbol = re.fullmatch(f"{_SYMBOLS}|SS|MS|df", heading)
    return Markup("<i>{}</i>").format(heading) if is_symbol else _typeset(heading)
