"""Stored agents beside people: the agents' part of the report. It needs neither JAX nor Gymnasium."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from analysis.compute.progress import progress
from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, cohorts
from analysis.statistics import UNANALYSED_STATUSES, apa
from analysis.study import Study
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.platformer.drawing import draw_level
from experiment_protocols.tasks.platformer.levels import TILE, Level
from experiment_protocols.tasks.platformer.replay import Replay
from experiment_protocols.tasks.platformer.task import game_order
from experiment_protocols.tasks.platformer.versions import Version
from participants_db.sessions import Session

HEADER = ("Player", "Games", "Finished (%)", "Time (s)", "Deaths", "Unique states")
SIMILARITY_HEADER = ("Path overlap", "Like a person (%)")
MIN_PEOPLE = 3
METHOD = (
    "Path overlap compares where two games spent their time, tile by tile (the Bhattacharyya coefficient): "
    "1 for the same and 0 for nowhere in common. It is averaged over the people's games. A game is like a "
    "person's when its time, deaths, unique states and path overlap all lie within the people's range. "
    "Each person is judged against the others, which gives the figures that an agent would have to reach."
)


class Condition(NamedTuple):
    """What must be equal for two games to be compared."""

    level: Level
    version: Version
    time_limit_s: int


class GameSummaries(NamedTuple):
    """The measures of several games."""

    won: np.ndarray
    measures: np.ndarray  # [game, (time, deaths, unique states)]
    occupancy: np.ndarray  # [game, tile]: the square root of the share of time spent there


def report_sections(study: Study) -> list[Section]:
    """A section for each game that agents played, and each cohort of people who played it too."""
    agents: dict[Condition, dict[tuple, list[Session]]] = defaultdict(lambda: defaultdict(list))
    for session in study.sessions:
        if (
            session.kind == "model"
            and "agent" in session.options
            and session.status not in UNANALYSED_STATUSES
        ):
            identity = session.options["agent"], session.options["fingerprint"]
            agents[_condition(session.blocks[0], _version_of(session))][identity].append(session)
    sections, people = [], cohorts(study.included, "platformer")
    for game, found in agents.items():
        groups = list(found.values())
        plays = {
            name: _plays(study, group, "platformer", game)
            for name, group in zip(_names(groups), groups, strict=True)
        }
        theirs = [(cohort, _plays(study, cohort.sessions, cohort.block_name, game)) for cohort in people]
        comparable = [(cohort, played) for cohort, played in theirs if len(played.won) >= MIN_PEOPLE]
        compared = [_section(game, groups, plays, against) for against in comparable]
        sections += compared or [_section(game, groups, plays, None)]
    return sections


def similarity(plays: GameSummaries, people: GameSummaries) -> tuple[np.ndarray, np.ndarray]:
    """Each game's mean path overlap with the people's, and whether it lies within their range throughout."""
    count = len(people.won)
    among = (people.occupancy @ people.occupancy.sum(axis=0) - 1) / (count - 1)
    theirs = np.column_stack([people.measures, among])
    if plays is people:
        # Within the others' range means between the second smallest and the second largest.
        ordered = np.sort(theirs, axis=0)
        return among, ((ordered[1] <= theirs) & (theirs <= ordered[-2])).all(axis=1)
    overlap = plays.occupancy @ people.occupancy.mean(axis=0)
    own = np.column_stack([plays.measures, overlap])
    return overlap, ((theirs.min(axis=0) <= own) & (own <= theirs.max(axis=0))).all(axis=1)


def summarise(replays: Iterable[Replay], level: Level) -> GameSummaries:
    """Reduces the replays to their measures, one at a time."""
    columns, tiles = len(level.rows[0]), len(level.rows[0]) * len(level.rows)
    won, measures, occupancy = [], [], []
    for replay in replays:
        x, y = replay.path.T
        won.append(replay.outcome == "won")
        measures.append((replay.time_s, replay.deaths, replay.unique_states))
        occupancy.append(
            np.sqrt(np.bincount((y - 1) // TILE * columns + x // TILE, minlength=tiles) / len(x))
        )
    return GameSummaries(np.array(won), np.array(measures), np.array(occupancy))


def _version_of(agent: Session) -> str:
    return game_order(agent.blocks[0])[0]


def _condition(block: AssignedBlock, name: str) -> Condition:
    settings = block.settings
    return Condition(settings.level, settings.versions[name], settings.time_limit_s)


def _plays(study: Study, sessions: list[Session], block: str, game: Condition) -> GameSummaries:
    """Games that were left unfinished have no time, and are left out."""
    replays = (
        replay
        for session in progress(sessions, "Replaying")
        for data in [study.data(session.code).block(block)]
        for name, replay in data.analysis.replays(data).items()
        if replay.outcome and _condition(data.block, name) == game
    )
    return summarise(replays, game.level)


def _names(groups: list[list[Session]]) -> list[str]:
    """Agents that share a name were trained differently, and are told apart by their first session."""
    names = [group[0].options["agent"] for group in groups]
    return [
        f"{name} (from {group[0].code})" if names.count(name) > 1 else name
        for name, group in zip(names, groups, strict=True)
    ]


def _section(
    game: Condition,
    groups: list[list[Session]],
    plays: dict[str, GameSummaries],
    against: tuple[Cohort, GameSummaries] | None,
) -> Section:
    version = _version_of(groups[0][0])
    if against:
        cohort, people = against
        section = Section(cohort.title(f"Agents and people in {version}"), simulated=cohort.simulated)
        plays = {f"{cohort.noun.capitalize()}s": people} | plays
        rows = [_row(name, each) + _similarity_cells(each, people) for name, each in plays.items()]
    else:
        section = Section(f"Agents in {version}")
        section.notice(
            f"Fewer than {MIN_PEOPLE} of the included people played this version, on this map and "
            "with this time limit, so the agents are compared with nobody."
        )
        rows = [_row(name, each) for name, each in plays.items()]
    section.paragraph(
        "The agents played under the people's rules, with sticky actions.",
        *(
            f"{name} learnt from {group[0].options['demonstrations']}."
            for name, group in zip(_names(groups), groups, strict=True)
            if group[0].options["demonstrations"]
        ),
    )
    note = "Time, deaths and unique states are medians. A timeout counts with its limit."
    section.table(f"Play in {version}", HEADER + SIMILARITY_HEADER * bool(against), rows, note)
    if against:
        section.paragraph(METHOD)
    note = "Darker tiles took more of the time. The scale is logarithmic, and the same in every panel."
    section.figure("agent-places", _occupancy_figure(game, plays), f"Where the time went in {version}", note)
    return section


def _occupancy_figure(game: Condition, plays: dict[str, GameSummaries]) -> Figure:
    picture, columns = draw_level(game.level, game.version), min(len(plays), 3)
    (height, width, _), rows = picture.shape, -(-len(plays) // columns)
    figure, panels = style.new_figure(
        rows, columns, rows * (style.PAGE_WIDTH_IN / columns * min(height / width, 1) + 0.25)
    )
    for axes in panels:
        axes.set_axis_off()
    for axes, (name, each) in zip(panels, plays.items(), strict=False):
        shares = np.rot90(
            np.square(each.occupancy).mean(axis=0).reshape(len(game.level.rows), -1),
            game.version.quarter_turns,
        )
        axes.imshow(picture, alpha=0.3, interpolation="none", extent=(0, width, height, 0))
        axes.imshow(
            np.ma.log10(shares),
            "Blues",
            vmin=-4.5,
            vmax=-1.5,
            alpha=0.85,
            interpolation="none",
            extent=(0, width, height, 0),
        )
        axes.set_title(name, pad=3)
    return figure


def _row(name: str, plays: GameSummaries) -> list[str]:
    time_s, deaths, states = np.median(plays.measures, axis=0)
    finished = apa.number(100 * plays.won.mean(), 0)
    return [
        name,
        str(len(plays.won)),
        finished,
        apa.number(time_s, 1),
        apa.number(deaths, 1),
        apa.number(states, 0),
    ]


def _similarity_cells(plays: GameSummaries, people: GameSummaries) -> list[str]:
    overlap, within = similarity(plays, people)
    return [apa.bounded(overlap.mean()), apa.number(100 * within.mean(), 0)]
