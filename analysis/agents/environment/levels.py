"""Where agents play: the castle, the four mini-games, and the ten starts along a map's route."""

from functools import lru_cache

import numpy as np

from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import Level, castle_text, parse_level
from experiment_protocols.tasks.platformer.terrain import terrain_of

ROUTE_STARTS = 10

# Every map needs a princess. Where she is not the goal, she is walled in and out of a crop's sight.
MINI_GAMES = {
    "ladder": """
        #..............##########..#
        #..............##########..#
        #..............##########P.#
        ########H###################
        #.......H......#############
        #.......H......#############
        #.......H......#############
        #.....S.H......#############
        ############################
    """,
    "pit": """
        #..............##########..#
        #..............##########..#
        #..............##########..#
        #..S...........##########P.#
        #######^^###################
    """,
    "enemy": """
        #..............##########..#
        #..............##########..#
        #..............##########..#
        #..S...E.......##########P.#
        ############################
    """,
    "princess": """
        #..............#
        #..............#
        #..............#
        #.....P..S.....#
        ################
    """,
}


def load_level(name: str) -> Level:
    """The castle, or a mini-game."""
    if name != "castle" and name not in MINI_GAMES:
        raise PlaylabError(f"There is no level {name!r}. Choose castle, {', '.join(MINI_GAMES)}.")
    return parse_level(MINI_GAMES.get(name) or castle_text())


@lru_cache(maxsize=16)
def route_starts(level: Level) -> tuple[tuple[int, int], ...]:
    """Safe standing places, evenly spaced in time along a clean run. The first is the usual start."""
    from experiment_protocols.tasks.platformer.routes import direct_run  # planning the route takes a moment

    terrain, state = terrain_of(level), physics.new_state(*level.start)
    run, places = direct_run(level), {}
    if not run:
        raise PlaylabError("No plain route leads through this map, so it has no ten starts. Simplify it.")
    for tick, buttons in enumerate(run):
        x, y = int(state[physics.X]), int(state[physics.Y])
        if state[physics.MODE] == physics.STANDING and not physics.enemy_bit(int(terrain[y, x])):
            places[tick] = x, y
        physics.step(state, terrain, buttons)
    moments = np.linspace(0, len(run), ROUTE_STARTS, endpoint=False)
    return tuple(places[min(places, key=lambda tick: abs(tick - moment))] for moment in moments)
