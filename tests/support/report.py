"""A store to fill, and the report on it as text, tables and findings."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd

from analysis.export.formats import export_study
from analysis.gaze.simulator import PERFECT, ScanPath, simulate_gaze
from analysis.report.blocks import Heading, Notice, Paragraph, ResultTable
from analysis.report.writer import report_sections
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.simulation.headless import headless_session
from analysis.study import Study
from app.cli.main import main
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.tasks.dilemma.match import Match
from participants_db.enrolment.enrol import Enrolment
from tests.support.protocols import record_round


class Lab:
    def __init__(self, folder, store):
        self.folder, self.store = folder, store

    def protocol(self, text):
        (self.folder / "own.toml").write_text(f'name = "own"\n{text}', encoding="utf-8")
        return load_protocol(self.folder / "own.toml")

    def simulate(self, text, people, **options):
        return simulate_cohort(self.store, SimulationPlan(self.protocol(text), people, seed=1, **options))

    def person(self, protocol, labels, source=None, answers=None, calibrated=False):
        """A real participant who clicks these buttons, having looked at Ts and then Rs before each."""
        with headless_session(self.store, Enrolment(protocol, "participant")) as recorder:
            match, stops, recorder.block = Match(recorder.record.session.blocks[0]), [], "dilemma"
            if calibrated:
                recorder.event(0, "calibration", attempt=1, accuracy_deg=0.4, passed=True)
                recorder.event(1, "calibration_decision", attempt=1, decision="accept")
            for onset, label in zip(range(2000, 10**6, 3000), labels, strict=False):
                record_round(recorder, match, label, onset, onset + 1000)
                stops += [(onset - 1500, "feedback"), (onset + 100, "Ts"), (onset + 700, "Rs")]
            if source:
                x, y = np.array([recorder.record.aois["dilemma"][1][aoi].centre for _, aoi in stops]).T
                path = ScanPath(np.array([start for start, _ in stops], float), x, y, stops[-1][0] + 600)
                recorder.gaze(
                    simulate_gaze(
                        path, recorder.record.session.geometry, 60, np.random.default_rng(1), PERFECT
                    ),
                    source,
                )
            recorder.block = "questionnaire"
            recorder.answers(0, answers or {})
        return recorder.record.session

    def read(self, pool=False):
        return Reading(report_sections(Study(self.store, ["simulated", "model"]), pool))

    def write(self, *more):
        page = self.folder / "отчёт 1" / "report.html"
        return main(["report", "--db", str(self.folder / "lab.db"), "--out", str(page), *more]), page


class Reading:
    def __init__(self, sections):
        self.sections = sections
        self.findings = [finding for section in sections for finding in section.findings]
        self.verdicts = {finding.topic: finding.verdict for finding in self.findings}
        self.titles = [section.title for section in sections]
        self.blocks = [block for section in sections for block in section.blocks]
        self.text = " ".join(block.text for block in self.of(Paragraph | Notice | Heading))
        cells = [cell for table in self.of(ResultTable) for row in table.rows for cell in row]
        words = " ".join([self.text, *cells, *(finding.evidence for finding in self.findings)])
        assert not re.search(r"\b(nan|inf|NaN)\b", words), re.findall(r".{,80}\b(?:nan|inf|NaN)\b", words)

    def estimate(self, topic):
        return next(estimate_of(finding) for finding in self.findings if finding.topic == topic)[0]

    def p(self, claim):
        """The first p value after the claim, which is a regular expression."""
        return float(re.search(rf"{claim}.*?\bp [=<>] (\.\d+)", self.text)[1])

    def of(self, kind):
        return [block for block in self.blocks if isinstance(block, kind)]

    def table(self, title):
        return next(table.rows for table in self.of(ResultTable) if table.title.startswith(title))


def estimate_of(finding):
    """Its first number, the unit of that number's last digit, and its p value if it has one."""
    text = re.sub(r"\(.*?\)", "", finding.evidence).replace("−", "-")
    number = re.search(r"= (-?[\d,]*\.\d+)", text)[1].replace(",", "")
    p = re.search(r"\bp [=<>] (\.\d+)", text)
    return float(number), 10.0 ** -len(number.partition(".")[2]), p and float(p[1])


def has_lme4():
    return bool(shutil.which("Rscript")) and not subprocess.call(
        ["Rscript", "-e", "q(status = !nzchar(system.file(package = 'lme4')))"]
    )


def disagreements_with_r(study, findings, folder):
    """The findings that the export's results.R does not give, to the digits that the report shows."""
    export_study(study, folder)
    done = subprocess.run(["Rscript", folder / "results.R", folder / "r.csv"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results, wrong = pd.read_csv(folder / "r.csv"), []
    for finding in findings:
        estimate, unit, p = estimate_of(finding)
        rows = results[results.topic == finding.topic.replace("×", "x")]
        near = (rows.estimate - estimate).abs() <= 0.6 * unit + 0.005 * abs(estimate)
        same_p = p is None or ~(
            (rows.p.clip(0.001, 0.999) - p).abs() > 0.001 + 0.02 * p
        )  # none without lmerTest
        if not (near & same_p).any():
            wrong.append((finding, rows[["estimate", "p", "model"]].to_numpy().tolist()))
    return wrong
