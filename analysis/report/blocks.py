"""What a report is made of. Text is plain: the page escapes it and sets statistical symbols in italics."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from analysis.statistics import NotComputable
from analysis.statistics.apa import ALPHA

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class ResultTable:
    title: str
    header: Sequence[str]
    rows: list[list[str]]
    note: str
    label_columns: int


@dataclass(frozen=True)
class Figure:
    name: str
    drawing: "Drawing"
    title: str
    note: str


@dataclass(frozen=True)
class MainResult:
    """A line of the main results, with which the report opens."""

    topic: str
    verdict: str  # a word or two; empty for a plain description
    evidence: str
    minor: bool  # left out first where the main results would not fit one screen


@dataclass(frozen=True)
class MainResults:
    by_section: dict[int, list[MainResult]]  # by the section's place on the page, from 0


Block = Heading | Paragraph | Notice | ResultTable | Figure | MainResults
NOT_SIGNIFICANT = "Not significant"


@dataclass
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)
    simulated: bool = False
    """Marks every figure and table as simulated data, so that the mark goes wherever they are copied."""
    unit: str = "participant"
    """What its tests and error bars take to be independent: participant, or group."""
    findings: list[MainResult] = field(default_factory=list)

    def finding(
        self, topic: str, evidence: str, p: float | None = None, verdict: str = "", minor: bool = False
    ) -> None:
        """`verdict` says which way a result went, and shows only if it is significant."""
        shown = "" if p is None else verdict if p < ALPHA else NOT_SIGNIFICANT
        self.findings.append(MainResult(topic, shown, evidence, minor))

    def error_bars(self, within: bool = True, marks: str = "Bars") -> str:
        """A sentence for a figure's note."""
        if within:
            return f"{marks} show one standard error within {self.unit}s (Cousineau–Morey)."
        return f"{marks} show one standard error across {self.unit}s."

    def heading(self, text: str) -> None:
        self.blocks.append(Heading(text))

    def paragraph(self, *sentences: str) -> None:
        self.blocks.append(Paragraph(" ".join(filter(None, sentences))))

    def sentences(self, *sentences: str) -> None:
        """Goes on with the last paragraph if nothing has come since, and otherwise starts one."""
        if self.blocks and isinstance(last := self.blocks[-1], Paragraph):
            sentences = (last.text, *sentences)
            self.blocks.pop()
        self.paragraph(*sentences)

    def notice(self, text: str) -> None:
        """A paragraph that stands out, for what the reader must not miss."""
        self.blocks.append(Notice(text))

    def table(
        self,
        title: str,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        note: str = "",
        label_columns: int = 1,
    ) -> None:
        """The first `label_columns` are set flush left, and the rest as numbers."""
        self.blocks.append(
            ResultTable(title, header, [list(map(str, row)) for row in rows], note, label_columns)
        )

    def figure(self, name: str, drawing: "Drawing", title: str, note: str = "") -> None:
        """`name` goes into the names of the SVG and PNG files."""
        self.blocks.append(Figure(name, drawing, title, note))

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """If the body raises NotComputable, says that `what` could not be computed, and why."""
        try:
            yield
        except NotComputable as reason:
            why = str(reason).replace("subject", self.unit)
            self.notice(f"{what} could not be computed, because {why}.")
