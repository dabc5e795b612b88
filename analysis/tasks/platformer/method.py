"""The platformer's methods paragraph, drawn from the protocol that the sessions stored."""

from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.report.method import apparatus_sentences, exclusion_sentences, pooling_notice
from analysis.statistics import apa
from analysis.study import Study
from experiment_protocols.tasks.platformer.versions import BoxColours, KeyMap, Version


def platformer_method(section: Section, study: Study, cohort: Cohort, sample: str) -> None:
    from experiment_protocols.tasks.platformer.replay import POSITION_GRID  # numba is slow to import

    settings = cohort.block.settings
    versions = apa.count(len(settings.play), "version")
    if len(settings.play) == 1:
        design = "All played one version of a platform game."
    elif settings.design == "between":
        design = f"Each was assigned to one of {versions} of a platform game."
    else:
        design = (
            f"Each played {versions} of a platform game, in one of the "
            f"{len(settings.orders())} orders of a Williams design."
        )
    section.heading("Method")
    section.paragraph(
        sample,
        design,
        f"A game ended on reaching the princess or after {settings.time_limit_s} s.",
        "A death restarted the level while the clock ran on.",
        "Every measure was derived by replaying the recorded keys: success, finishing time (the limit, at a",
        f"timeout), deaths, and unique states (the squares of {POSITION_GRID} × "
        f"{POSITION_GRID} pixels visited in a",
        f"level of {settings.level.width} × {settings.level.height}).",
        "The versions were:",
        "; ".join(f"{name}, {_changes(settings.versions[name])}" for name in settings.play) + ".",
        f"Each win paid {settings.win_points} points." if settings.win_points else "",
        apparatus_sentences(study, cohort),
        exclusion_sentences(study, cohort),
    )
    pooling_notice(section, cohort)


def _changes(version: Version) -> str:
    keys = ", ".join(f"{key} {job}" for job, key in version.keys if key != getattr(KeyMap(), job))
    colours = ", ".join(f"{getattr(version.colours, thing)} {thing}" for thing in BoxColours.model_fields)
    changes = {
        f"with plain boxes for pictures ({colours})": version.skin == "boxes",
        f"with changed keys ({keys})": bool(keys),
        "with false princesses": version.false_princesses,
        "with ladders that looked like wall": version.ladders_as_wall,
        "with harmless boxes among the real ones": version.mask_identity,
        "with textures that hid where one could walk": version.mask_affordances,
        "with no two floors or ladders alike": version.mask_similarity,
        "with textures in the air": version.textured_air,
        f"turned so that gravity pulled {version.gravity}": version.gravity != "down",
    }
    return apa.listing([words for words, holds in changes.items() if holds]) or "the original"
