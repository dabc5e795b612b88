"""Which rounds count, and the order of the parts."""

from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.statistics import apa
from analysis.study import Study
from analysis.tasks.dilemma.report.attention import attention
from analysis.tasks.dilemma.report.beliefs import beliefs
from analysis.tasks.dilemma.report.choices import choices
from analysis.tasks.dilemma.report.method import dilemma_method
from analysis.tasks.dilemma.report.rounds import Rounds, rounds_of
from analysis.tasks.dilemma.report.supergames import supergames
from analysis.tasks.dilemma.report.timing import learning, response_times
from analysis.tasks.questionnaire.report import sample_sentence


def dilemma_section(study: Study, tables: Tables, cohort: Cohort) -> Section | None:
    settings = cohort.block.settings
    if not settings.supergames and settings.training_games >= len(settings.games):
        return None
    title = cohort.title("Prisoner's Dilemma" if settings.is_dilemma else "2 × 2 games")
    section, rounds = Section(title, simulated=cohort.simulated, unit=cohort.unit), rounds_of(tables, cohort)
    dilemma_method(section, study, cohort, sample_sentence(tables, cohort, rounds.analysed.participant))
    if rounds.analysed.empty:
        section.notice(
            "No result could be computed, because nobody made a decision that counts after any training."
        )
        return section
    _counts(section, rounds)
    choices(section, rounds)
    if settings.supergames:
        supergames(section, rounds)
    beliefs(section, rounds)
    response_times(section, rounds)
    if not settings.supergames:
        learning(section, rounds)
    if settings.is_dilemma and settings.feedback and "model" not in study.kinds:
        section.paragraph("`playlab model compare` sets these choices beside the cognitive models.")
    attention(section, study, tables, rounds)
    return section


def _counts(section: Section, rounds: Rounds) -> None:
    played = rounds.played.query("training == 0 and excluded == 0")
    timeouts, substituted = int(played.timed_out.sum()), int(rounds.analysed.substitute.sum())
    if timeouts or substituted:
        section.paragraph(
            f"The results leave out {apa.count(timeouts, 'round')} in which the time ran out."
            * bool(timeouts),
            f"They include {apa.count(substituted, 'round')} against a program in an absent person's seat."
            * bool(substituted),
        )
