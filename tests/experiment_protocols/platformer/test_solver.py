import numpy as np
import pytest

from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer import physics, solver
from experiment_protocols.tasks.platformer.levels import Cell, Level, parse_level
from experiment_protocols.tasks.platformer.replay import replay_game
from experiment_protocols.tasks.platformer.scripted import log_of_buttons
from experiment_protocols.tasks.platformer.solver import check_level, solve
from experiment_protocols.tasks.platformer.terrain import terrain_of
from tests.support.platformer import CASTLE, ORIGINAL, VERSIONS, keys_of, play_live


@pytest.fixture(scope="module")
def castle():
    return check_level(CASTLE, VERSIONS.values(), 300)


def level_of(*rows):
    return parse_level("\n".join(["." * len(rows[0])] * 4 + list(rows)))


@pytest.mark.parametrize("name", VERSIONS)
def test_each_version_is_won_by_the_perfect_run_typed_on_its_keys(castle, name):
    typed = log_of_buttons(CASTLE, VERSIONS[name], 300, castle.perfect_run, np.random.default_rng(0))
    log = play_live(CASTLE, VERSIONS[name], 300, keys_of(typed), 18_000).hand_over()
    assert (log.outcome, log.deaths, log.ticks) == ("won", 0, len(castle.perfect_run))


def test_a_perfect_run_takes_35_to_45_s_and_no_state_is_a_dead_end(castle):
    assert 35 <= castle.perfect_s <= 45
    assert castle.dead_ends == []


def test_the_perfect_run_jumps_from_ladders(castle):
    log = log_of_buttons(CASTLE, ORIGINAL, 300, castle.perfect_run, np.random.default_rng(0))
    assert len(replay_game(CASTLE, ORIGINAL, 300, log).ladder_jumps) > 0


def test_the_lower_right_princess_is_nearest_and_cannot_be_reached(castle):
    princesses = CASTLE.find("PFU")
    lower_right = max(princesses, key=sum)
    assert min(princesses, key=lambda cell: np.hypot(*np.subtract(cell.feet, CASTLE.start))) == lower_right
    assert castle.false_princess_s[lower_right] is None


def test_the_upper_princesses_are_equally_far(castle):
    (upper_right,) = CASTLE.find("F")
    assert castle.false_princess_s[upper_right] == pytest.approx(castle.perfect_s, rel=0.1)


def test_the_step_alone_makes_a_jump_necessary():
    def walkable(level):
        seen, ahead = set(), [physics.new_state(*level.start)]
        while ahead:
            before = ahead.pop()
            for buttons in (physics.LEFT, physics.RIGHT, physics.UP):
                physics.step(state := before.copy(), terrain_of(level), buttons)
                if (key := tuple(state[:4])) not in seen:
                    seen.add(key)
                    ahead.append(state)
        return any(mode == physics.WON for _, _, mode, _ in seen)

    safe = CASTLE.without_hazards()
    assert not walkable(safe)
    assert walkable(Level(tuple(row.replace(".########.", "..........") for row in safe.rows)))


def test_the_solver_agrees_with_a_plain_search_of_whole_states():
    level = parse_level("....\n....\n....\nSE.P\n####")
    frontier = [physics.new_state(*level.start)]
    seen, ticks, won_after = {tuple(frontier[0][:5])}, 0, []
    while frontier:
        ticks, before, frontier = ticks + 1, frontier, []
        for old, buttons in ((old, buttons) for old in before for buttons in (0, 1, 2, 16, 17, 18)):
            physics.step(state := old.copy(), terrain_of(level), buttons)
            state[physics.JUMP_HELD] = state[physics.JUMP_WISH] = 0
            if state[physics.MODE] == physics.WON:
                won_after.append((ticks, state[physics.REMOVED]))
            elif state[physics.MODE] != physics.DYING and tuple(state[:5]) not in seen:
                seen.add(tuple(state[:5]))
                frontier.append(state)
    report = solve(level)
    assert len(report.perfect_run) == won_after[0][0]
    assert report.states == len(seen) + len({removed for _, removed in won_after})


@pytest.mark.parametrize(
    ("rows", "possible"),
    [
        (("S......P", "##^^^###"), True),
        (("S.......P", "##^^^^^##"), False),
        (("....P", "S..##", "#####"), True),
        (("....P", "...##", "S..##", "#####"), False),
        (("....P", "...##", "S.E##", "#####"), True),  # by bouncing off the enemy
    ],
)
def test_what_can_be_finished(rows, possible):
    assert (solve(level_of(*rows)).perfect_s is not None) == possible


def test_a_dead_end_that_opens_only_once_an_enemy_is_gone_is_found():
    assert Cell(2, 6) in solve(level_of("....P", "...##", "S.E##", "#####")).dead_ends


@pytest.mark.parametrize(
    ("rows", "version", "message"),
    [
        (("S.......P", "##^^^^^##"), "OG", "cannot be reached on this map"),
        (("S...P", "##.##", "##.##", "#####"), "OG", "row 7, column 3 of the map can no longer"),
        (("S" + "." * 60 + "P", "#" * 62), "OG", r"takes 12\.1 s, but the limit is 10 s"),
        (("S.P", "###"), "MG", "the map has none"),
        (("U.S.P", "#####"), "MG", "row 5, column 1 of the map can be reached.*mark her F"),
        (("F.......S.P", "#^^^^^^^###"), "MG", "cannot be reached.*mark her U"),
    ],
)
def test_an_unfit_map_is_refused(rows, version, message):
    with pytest.raises(PlaylabError, match=message):
        check_level(level_of(*rows), [VERSIONS[version]], 10)


def test_a_map_past_the_state_limit_is_refused():
    rows = ["...H" * 16] * 45 + ["SEEHEEEHEEEH..PH" + "...H" * 12, "#" * 64]
    with pytest.raises(PlaylabError, match=f"over {solver.MAX_STATES:,}"):
        solve(parse_level("\n".join(rows)))
