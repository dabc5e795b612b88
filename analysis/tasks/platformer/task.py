"""The platformer as exports, verification, simulation and the report meet it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from analysis.tables.definition import Column, Scope, TableDefinition, Values
from analysis.tables.session_data import BlockData, SessionData
from analysis.task import TaskAnalysis
from analysis.tasks.platformer.tables import MEASURES, POSITION, keystrokes, platformer_games, replay, results
from experiment_protocols.key_log import TICKS_PER_SECOND
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.platformer.task import game_order
from participants_db.records import BlockRecord

if TYPE_CHECKING:
    from analysis.report.blocks import Section
    from analysis.report.cohorts import Cohort, Tables
    from analysis.simulation.block import SimulatedBlock
    from analysis.study import Study

_EVEN_DIFFICULTY = 0.3
_BETWEEN_GAMES_MS = 8000


class PlatformerAnalysis(TaskAnalysis):
    always_exported = True

    def simulate(self, simulation: "SimulatedBlock") -> None:
        # numba is slow to import
        from experiment_protocols.tasks.platformer.scripted import play_scripted, usual_difficulty

        settings, person, recorder = simulation.block.settings, simulation.person, simulation.recorder
        for name in game_order(simulation.block):
            position = recorder.game_started(simulation.now_ms, name)
            harder = usual_difficulty(settings.versions[name]) - _EVEN_DIFFICULTY
            log = play_scripted(
                settings.level,
                settings.versions[name],
                settings.time_limit_s,
                person.skill,
                position - 1 if person.effects.practice_helps else 0,
                person.rng,
                _EVEN_DIFFICULTY + person.effects.version_differences * harder,
            )
            recorder.game_progress(position, log, settings.win_points * (log.outcome == "won"))
            simulation.now_ms += log.ticks * 1000 / TICKS_PER_SECOND + _BETWEEN_GAMES_MS

    def verify(self, record: BlockRecord) -> Iterator[str]:
        settings, order = record.block.settings, game_order(record.block)
        for place, game in enumerate(record.games):
            from experiment_protocols.tasks.platformer.replay import first_mismatch  # numba is slow to import

            if (game.game,) != order[place : place + 1]:
                yield f"game {game.position} is stored as {game.game}, but the order was {', '.join(order)}"
            if mismatch := first_mismatch(
                settings.level, settings.versions[game.game], settings.time_limit_s, game.log
            ):
                yield f"game {game.position} ({game.game}): {mismatch.rstrip('.')}"
            if game.paid_points != settings.win_points * (game.log.outcome == "won"):
                yield f"game {game.position} ({game.game}): its bonus is not the protocol's"
        ended = sum(game.log.outcome is not None for game in record.games)
        if record.session.progress == "finished" and ended < len(order):
            yield f"it is marked finished, but only {ended} of {len(order)} games ended"

    def tables(self, scope: Scope) -> list[TableDefinition]:
        return [platformer_games, keystrokes]

    def participant_columns(self) -> Sequence[Column]:
        return [
            Column("game_order", "text", "The platformer's versions in the assigned order, joined by spaces")
        ]

    def participant_values(self, data: SessionData) -> Values:
        names = (name for block in data.session.blocks_of(self.name) for name in game_order(block))
        return {"game_order": " ".join(names) or None}

    def wide_columns(self, block: AssignedBlock) -> Sequence[Column]:
        return [
            replace(column, name=f"{column.name}_{game}", meaning=f"{game}: {column.meaning}")
            for column in (POSITION, *MEASURES)
            for game in block.settings.play
        ]

    def wide_values(self, data: BlockData) -> Values:
        """The deaths and positions of an unfinished game are not results, so they stay out."""
        return {
            f"{column.name}_{result['game']}": result[column.name]
            for result in results(data)
            for column in ((POSITION,) if result["success"] is None else (POSITION, *MEASURES))
        }

    def replays(self, data: BlockData) -> dict[str, Any]:
        return {game.game: replay(data, game) for game in data.games}

    def write_bids(self, stem: Path, data: BlockData, tables: Mapping[str, TableDefinition]) -> None:
        from analysis.tasks.platformer.bids import write_games

        write_games(stem, data, tables["platformer_games"], tables["keystrokes"])

    def outcomes(self, data: BlockData) -> dict[str, float]:
        ended = [result for result in results(data) if result["success"] is not None]
        captions = {"success": "Share of games won", "time_s": "Mean finishing time (s)"}
        return {caption: fmean(game[name] for game in ended) for name, caption in captions.items() if ended}

    def can_pool(self, one: AssignedBlock, other: AssignedBlock) -> bool:
        return one.rules.fingerprinted(one) == other.rules.fingerprinted(other)

    def report(self, study: "Study", tables: "Tables", cohort: "Cohort") -> "Section":
        from analysis.tasks.platformer.report import platformer_section

        return platformer_section(study, tables, cohort)

    def warnings(self, tables: "Tables") -> Iterator[str]:
        if unverified := tables["platformer_games"].query("verified == 0").participant.unique().tolist():
            yield (
                f"The replay of {', '.join(unverified)} differs from what was stored during play. "
                "Run playlab verify before you rely on the platformer's results."
            )

    def model_sections(self, study: "Study") -> list["Section"]:
        from analysis.tasks.platformer.agent_similarity import report_sections

        return report_sections(study)
