"""A cohort's rounds, as the parts of the section share them."""

from dataclasses import dataclass

import pandas as pd

from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import index_levels, needs_bands


@dataclass(frozen=True)
class Rounds:
    cohort: Cohort
    played: pd.DataFrame
    """All rows of `dilemma_trials`, with `place` in the block, `level` of the game, and the plain `rt_s`."""
    analysed: pd.DataFrame
    """Those with a choice that are neither training nor excluded."""
    banded: bool
    """The levels are bands of the index."""

    @property
    def by_index(self) -> bool:
        """Otherwise the levels are classes of game."""
        return self.cohort.block.settings.is_dilemma

    @property
    def level_name(self) -> str:
        return "index" if self.by_index else "class of game"

    @property
    def level_caption(self) -> str:
        return "Cooperation index" if self.by_index else "Class of game"

    @property
    def levels_vary(self) -> bool:
        """Within a participant. A game that changes only by condition is compared with the conditions."""
        return bool(self.analysed.groupby("participant")["level"].nunique().max() > 1)

    @property
    def predictors(self) -> dict[str, str]:
        """Of the mixed models, by column. The later ones lose their random slopes first."""
        game = (
            {"ci": "with the index"}
            if self.by_index
            else {"advantage_of_c": "with C's advantage", "game_class": "in the class"}
        )
        if not self.cohort.block.settings.feedback:
            return game
        return {"other_last": "after the other's C", **game, "own_last": "after one's own C"}


def rounds_of(tables: Tables, cohort: Cohort) -> Rounds:
    rows = cohort.rows(tables["dilemma_trials"], with_excluded=True)
    banded = needs_bands([game.ci for block in cohort.blocks for game in block.settings.all_games if game.ci])
    classes = rows.game_class.str.replace("_", " ")
    # Dilemmas are the reference where there are any.
    order = sorted(classes.unique(), key=lambda name: (name != "dilemma", name.casefold()))
    played = rows.assign(
        cooperated=rows.cooperated.astype(float),
        game_class=pd.Categorical(classes, order),
        level=index_levels(rows.ci.to_numpy(), banded) if cohort.block.settings.is_dilemma else classes,
        rt_s=(rows.rt_ms / 1000).where(rows.shown_again == 0),
        place=rows.groupby("participant").cumcount() + 1,
    )
    return Rounds(cohort, played, played.query("training == 0 and excluded == 0 and timed_out == 0"), banded)
