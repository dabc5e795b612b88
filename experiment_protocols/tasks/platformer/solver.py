"""Exhaustive search of a level. Versions share one physics, so one search speaks for them all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from experiment_protocols.errors import PlaylabError
from experiment_protocols.key_log import TICKS_PER_SECOND
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.compiled import kernel
from experiment_protocols.tasks.platformer.levels import (
    ENEMY,
    FALSE_PRINCESS,
    TILE,
    UNREACHABLE_PRINCESS,
    Cell,
    Level,
)
from experiment_protocols.tasks.platformer.state_graph import GOAL_NODE, START_NODE, StateGraph, state_graph
from experiment_protocols.tasks.platformer.terrain import touching_figure
from experiment_protocols.tasks.platformer.versions import Version

MAX_STATES = 200_000_000  # the player's states times the sets of removed enemies
MAX_PLAYER_STATES = 4_000_000
_NEVER = 0xFFFF


@dataclass(frozen=True)
class LevelReport:
    states: int  # that can be reached
    perfect_run: tuple[int, ...] | None  # the buttons of each tick
    false_princess_s: dict[Cell, float | None]  # the least time to each, or None
    dead_ends: list[Cell]  # where one can come to rest and then not win without dying

    @property
    def perfect_s(self) -> float | None:
        return None if self.perfect_run is None else len(self.perfect_run) / TICKS_PER_SECOND

    def __str__(self) -> str:
        result = (
            "there is no way to win"
            if self.perfect_s is None
            else f"a perfect run takes {self.perfect_s:.1f} s"
        )
        return f"{self.states:,} states searched: {result}, and {len(self.dead_ends)} tiles are dead ends."


def check_level(level: Level, versions: Iterable[Version], time_limit_s: float) -> LevelReport:
    """The report on a map that is fit for a study with these versions and this limit."""
    report = solve(level)
    if report.perfect_s is None:
        raise PlaylabError(
            "The princess cannot be reached on this map. Add ladders, or make steps one tile high "
            "and gaps at most three tiles wide."
        )
    if report.perfect_s > time_limit_s:
        raise PlaylabError(
            f"A perfect run of this map takes {report.perfect_s:.1f} s, but the limit is {time_limit_s:g} s. "
            "Raise time_limit_s or shorten the way."
        )
    if report.dead_ends:
        raise PlaylabError(
            f"A player who gets to {_place(report.dead_ends[0])} can no longer reach the princess. "
            "Add a way out, or close the way in."
        )
    if any(version.false_princesses for version in versions):
        _check_false_princesses(level, report)
    return report


@lru_cache(maxsize=1)  # a start checks its protocol before the window opens, and again from the form
def solve(level: Level) -> LevelReport:
    enemy_sets = 2 ** len(level.find(ENEMY))
    max_nodes = min(MAX_PLAYER_STATES, MAX_STATES // enemy_sets)
    graph = state_graph(level, max_nodes)
    if graph is None:
        raise PlaylabError(
            f"The map has too many states to check (over {max_nodes * enemy_sets:,}). "
            "Remove an enemy, which halves them, or shorten ladders and long drops."
        )
    resting = np.flatnonzero(graph.nodes["mode"] <= physics.CLIMBING)[START_NODE:]
    states, earliest, reached = _search_forward(graph, enemy_sets, resting)
    ticks_left = _search_backward(graph, enemy_sets)
    stuck = graph.nodes[resting[(reached & (ticks_left[:, resting] == _NEVER)).any(axis=0)]]
    cells = zip((stuck["x"] // TILE).tolist(), ((stuck["y"] - 1) // TILE).tolist(), strict=True)
    false_princesses = level.find(FALSE_PRINCESS + UNREACHABLE_PRINCESS)
    return LevelReport(
        states=states,
        perfect_run=_shortest_run(graph, ticks_left),
        false_princess_s={cell: _seconds_to(cell, graph, earliest) for cell in false_princesses},
        dead_ends=[Cell(*cell) for cell in dict.fromkeys(cells)],
    )


def _check_false_princesses(level: Level, report: LevelReport) -> None:
    if not report.false_princess_s:
        raise PlaylabError(
            f"A version shows false princesses, but the map has none. Add an {FALSE_PRINCESS} or a "
            f"{UNREACHABLE_PRINCESS}, or leave that version out."
        )
    for cell, seconds in report.false_princess_s.items():
        due = UNREACHABLE_PRINCESS if seconds is None else FALSE_PRINCESS
        if level.tile(*cell) != due:
            raise PlaylabError(
                f"The false princess in {_place(cell)} {'cannot' if seconds is None else 'can'} be reached. "
                f"Change the way to her, or mark her {due}."
            )


def _place(cell: Cell) -> str:
    return f"row {cell.row + 1}, column {cell.column + 1} of the map"


def _seconds_to(cell: Cell, graph: StateGraph, earliest: np.ndarray) -> float | None:
    rows, columns = touching_figure(cell)
    x, y = graph.nodes["x"], graph.nodes["y"]
    touching = (rows.start <= y) & (y < rows.stop) & (columns.start <= x) & (x < columns.stop)
    ticks = int(earliest[START_NODE:][touching[START_NODE:]].min(initial=_NEVER))
    return None if ticks == _NEVER else ticks / TICKS_PER_SECOND


def _search_forward(
    graph: StateGraph, enemy_sets: int, resting: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray]:
    """The count of reachable states, each node's earliest tick, and which resting states are reached."""
    edges = graph.edges
    ticks = np.full((enemy_sets, len(graph.nodes)), _NEVER, np.uint16)
    ticks[0, START_NODE] = 0
    states = _spread(ticks, START_NODE, edges["source"], edges["target"], edges["gone"], edges["stomp"])
    return states, ticks.min(axis=0), ticks[:, resting] != _NEVER


def _search_backward(graph: StateGraph, enemy_sets: int) -> np.ndarray:
    """The ticks from each [set of removed enemies, node] to the princess."""
    edges = graph.edges[np.argsort(graph.edges["target"], kind="stable")]
    ticks = np.full((enemy_sets, len(graph.nodes)), _NEVER, np.uint16)
    ticks[:, GOAL_NODE] = 0
    _spread(
        ticks, GOAL_NODE, edges["target"], edges["source"], edges["gone"] | edges["stomp"], edges["stomp"]
    )
    return ticks


def _shortest_run(graph: StateGraph, ticks_left: np.ndarray) -> tuple[int, ...] | None:
    if ticks_left[0, START_NODE] == _NEVER:
        return None
    starts = np.searchsorted(graph.edges["source"], np.arange(len(graph.nodes) + 1))
    node, removed, run = START_NODE, 0, []
    while node != GOAL_NODE:
        for _, target, gone, stomp, buttons in graph.edges[starts[node] : starts[node + 1]].tolist():
            if (
                removed & (gone | stomp) == gone
                and ticks_left[removed | stomp, target] < ticks_left[removed, node]
            ):
                node, removed = target, removed | stomp
                run.append(buttons)
                break
    return tuple(run)


@kernel
def _spread(
    ticks: np.ndarray, origin: int, tails: np.ndarray, heads: np.ndarray, needs: np.ndarray, flips: np.ndarray
) -> int:
    """Fill `ticks` breadth first from its zeros at `origin`, and count the states met.

    An edge is open to a set of removed enemies that holds `needs` and no other enemy of `flips`.
    """
    starts = np.zeros(ticks.shape[1] + 1, np.int32)
    for tail in tails:
        starts[tail + 1] += 1
    starts = np.cumsum(starts)
    frontier = [(removed, origin) for removed in range(len(ticks)) if ticks[removed, origin] == 0]
    depth = states = 0
    while frontier:
        depth, states, ahead = min(depth + 1, _NEVER - 1), states + len(frontier), frontier[:0]
        for removed, node in frontier:
            for edge in range(starts[node], starts[node + 1]):
                after, head = removed ^ flips[edge], heads[edge]
                if ticks[after, head] == _NEVER and removed & (needs[edge] | flips[edge]) == needs[edge]:
                    ticks[after, head] = depth
                    ahead.append((after, head))
        frontier = ahead
    return states
