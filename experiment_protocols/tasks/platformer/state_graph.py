"""Every move that the physics allows in a level, as a graph.

A node is the player's position, mode and timer. Which enemies are gone is kept apart, as a condition on
each edge, so that the physics runs once for a node and not once for each set of enemies. The jump buffer
needs no place here: it only repeats a press that could as well have come later.
"""

from typing import NamedTuple

import numpy as np

from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.compiled import kernel
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.terrain import terrain_of

GOAL_NODE, START_NODE = 0, 1

# Opposite buttons cancel, so these are all. Of two that do the same, the earlier is kept.
BUTTONS = np.array(
    [
        jump | lift | side
        for jump in (0, physics.JUMP)
        for lift in (0, physics.UP, physics.DOWN)
        for side in (0, physics.LEFT, physics.RIGHT)
    ]
)
NODE = np.dtype([("x", "i2"), ("y", "i2"), ("mode", "i1"), ("timer", "i1")], align=True)
# `gone` is the enemy that must have been removed for this move, and `stomp` the one that it removes.
EDGE = np.dtype(
    [("source", "i4"), ("target", "i4"), ("gone", "u1"), ("stomp", "u1"), ("buttons", "u1")], align=True
)

# Each mode's timers get their own range of slots at a position.
_FIRST_SLOT = np.cumsum([0, physics.RUN_UP_TICKS + 1, 1, physics.APEX + physics.COYOTE_TICKS])
_SLOTS = int(_FIRST_SLOT[-1]) + len(physics.ARC)
_EDGES_A_NODE = 8  # room for the average, which is under 4


class StateGraph(NamedTuple):
    nodes: np.ndarray
    edges: np.ndarray  # in the order of their sources


def state_graph(level: Level, max_nodes: int) -> StateGraph | None:
    """The graph, or None as soon as it outgrows `max_nodes`."""
    nodes, edges = np.zeros(max_nodes, NODE), np.zeros(max_nodes * _EDGES_A_NODE, EDGE)
    node_count, edge_count = _explore(physics.new_state(*level.start), terrain_of(level), nodes, edges)
    return StateGraph(nodes[:node_count], edges[:edge_count]) if node_count else None


@kernel
def _explore(state: np.ndarray, terrain: np.ndarray, nodes: np.ndarray, edges: np.ndarray) -> tuple[int, int]:
    numbers = np.zeros((_SLOTS, *terrain.shape), np.int32)
    _store(state, nodes[START_NODE])
    numbers[0, state[physics.Y], state[physics.X]] = START_NODE
    source, node_count, edge_count = START_NODE, START_NODE + 1, 0
    while source < node_count:
        if node_count + 2 * len(BUTTONS) > len(nodes) or edge_count + 2 * len(BUTTONS) > len(edges):
            return 0, 0
        first_edge = edge_count
        for buttons in BUTTONS:
            gone = 0
            for _ in range(2):  # with every enemy there, and again without the one that was touched
                _load(nodes[source], gone, state)
                physics.step(state, terrain, buttons)
                x, y, mode = state[physics.X], state[physics.Y], state[physics.MODE]
                if mode != physics.DYING:
                    target = GOAL_NODE
                    if mode != physics.WON:
                        slot = _FIRST_SLOT[mode] + state[physics.TIMER]
                        if numbers[slot, y, x] == 0:
                            numbers[slot, y, x] = node_count
                            _store(state, nodes[node_count])
                            node_count += 1
                        target = numbers[slot, y, x]
                    edge = edges[edge_count]
                    edge.source, edge.target, edge.buttons = source, target, buttons
                    edge.gone, edge.stomp = gone, state[physics.REMOVED] & ~gone
                    edge_count += _is_new(edges, first_edge, edge_count)
                gone = physics.enemy_bit(terrain[y, x])
                if not gone:
                    break
        source += 1
    return node_count, edge_count


@kernel
def _store(state: np.ndarray, node: np.record) -> None:
    node.x, node.y = state[physics.X], state[physics.Y]
    node.mode, node.timer = state[physics.MODE], state[physics.TIMER]


@kernel
def _load(node: np.record, removed: int, state: np.ndarray) -> None:
    state[physics.X], state[physics.Y] = node.x, node.y
    state[physics.MODE], state[physics.TIMER] = node.mode, node.timer
    state[physics.REMOVED], state[physics.JUMP_HELD], state[physics.JUMP_WISH] = removed, 0, 0


@kernel
def _is_new(edges: np.ndarray, first: int, last: int) -> bool:
    new = edges[last]
    for earlier in range(first, last):
        old = edges[earlier]
        if old.target == new.target and old.gone == new.gone and old.stomp == new.stomp:
            return False
    return True
