import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import STONE, TILE, parse_level
from experiment_protocols.tasks.platformer.physics import DOWN, JUMP, LEFT, RIGHT, UP
from experiment_protocols.tasks.platformer.terrain import BODY_HEIGHT, BODY_WIDTH, terrain_of
from tests.support.platformer import PLAYGROUND


class Player:
    """Stands on the last two rows given, under a high ceiling."""

    def __init__(self, *rows):
        self.level = parse_level("\n".join(["." * len(rows[0])] * 5 + list(rows)))
        self.state = physics.new_state(*self.level.start)
        self.path = []

    def hold(self, buttons, ticks=1, until=lambda player: False):
        for _ in range(ticks):
            physics.step(self.state, terrain_of(self.level), buttons)
            self.path.append((self.x, self.y))
            if until(self):
                break
        return self

    def __getattr__(self, field):
        return int(self.state[getattr(physics, field.upper())])


def flat():
    return Player("S.................P", "###################")


def at_ladder():
    return Player("......P", "###H###", "...H...", "...H...", "...H...", "..SH...", "#######")


def test_walking_starts_at_once_and_reaches_a_pixel_a_tick():
    player = flat().hold(RIGHT, 8)
    assert [x - 6 for x, _ in player.path] == [1, 1, 2, 2, 3, 4, 5, 6]
    assert player.hold(0, 10).x == 12


def test_opposite_buttons_cancel():
    assert flat().hold(LEFT | RIGHT, 10).x == 6


def test_a_jump_is_22_pixels_high_and_39_long_and_holding_does_not_repeat_it():
    player = flat().hold(JUMP | RIGHT, 99, until=lambda p: p.mode == physics.STANDING)
    assert (player.x - 6, 72 - min(y for _, y in player.path)) == (39, 22)
    assert player.hold(JUMP, 5).y == 72


@pytest.mark.parametrize(("ticks_early", "jumps"), [(1, True), (5, True), (6, False)])
def test_a_press_just_before_landing_jumps(ticks_early, jumps):
    player = flat().hold(JUMP).hold(0, 38 - ticks_early).hold(JUMP).hold(0, ticks_early + 5)
    assert (player.y < 72) == jumps


@pytest.mark.parametrize(("ticks_late", "jumps"), [(0, True), (5, True), (6, False)])
def test_a_press_just_after_an_edge_jumps(ticks_late, jumps):
    player = Player("S.....", "#.....", "#.....", "#....P", "######")
    player.hold(RIGHT, 99, until=lambda p: p.mode == physics.SLIPPING).hold(RIGHT, ticks_late)
    assert (player.hold(JUMP, 6).y < 72) == jumps


@pytest.mark.parametrize(("offset", "climbs"), [(-9, False), (-8, True), (0, True), (8, True), (9, False)])
def test_a_ladder_is_caught_from_beside_it_and_leads_to_the_floor_above(offset, climbs):
    player = at_ladder()
    player.state[physics.X] = 42 + offset
    player.hold(UP, 80)
    assert (player.x, player.y, player.mode) == ((42, 72) if climbs else (42 + offset, 132)) + (
        physics.STANDING,
    )


def test_a_ladder_leads_down_from_beside_its_top():
    player = at_ladder()
    player.state[physics.X], player.state[physics.Y] = 49, 72
    assert (player.hold(DOWN, 80).x, player.y) == (42, 132)


def test_turning_off_just_below_the_top_gets_onto_the_floor():
    player = at_ladder().hold(RIGHT, 14).hold(UP, 52).hold(LEFT, 30)
    assert player.y == 72
    assert player.x < 30


def test_a_ladder_that_passes_a_floor_can_be_left_there():
    player = Player("...H...", "...H...", "...H..P", "###H###", "...H...", "...H...", "..SH...", "#######")
    assert player.hold(RIGHT, 14).hold(UP, 44).hold(RIGHT, 60).mode == physics.WON


def test_a_step_stops_a_walker_and_not_a_jumper():
    player = Player("......P", "S.#####", "#######")
    assert player.hold(RIGHT, 99).x == 20
    assert player.hold(RIGHT | JUMP, 99).mode == physics.WON


@pytest.mark.parametrize("rows", [("S.E..P", "######"), ("S....P", "##^###"), ("S.^..P", "######")])
def test_walking_into_danger_kills_and_restarts(rows):
    player = Player(*rows).hold(RIGHT, 99, until=lambda p: p.mode == physics.DYING)
    assert player.deaths == 1
    player.hold(RIGHT, physics.DYING_TICKS)
    assert (player.x, player.y, player.mode, player.deaths) == (6, 72, physics.STANDING, 1)


def test_landing_on_an_enemy_removes_it_until_the_next_death():
    player = Player("S..E........P", "########^^###").hold(RIGHT | JUMP, 40, until=lambda p: p.removed)
    assert (player.removed, player.deaths) == (1, 0)
    assert player.hold(0, 60).hold(LEFT, 20).deaths == 0
    player.hold(RIGHT, 200, until=lambda p: p.deaths).hold(0, physics.DYING_TICKS)
    assert (player.removed, player.deaths) == (0, 1)


@given(st.lists(st.tuples(st.integers(0, 31), st.integers(1, 40)), min_size=20, max_size=60))
def test_the_body_stays_out_of_stone_and_never_leaps(moves):
    state = physics.new_state(*PLAYGROUND.start)
    for buttons in (buttons for buttons, ticks in moves for _ in range(ticks)):
        was_x, was_y, was_mode = state[:3].tolist()
        physics.step(state, terrain_of(PLAYGROUND), buttons)
        x, y = state[:2].tolist()
        columns, rows = (x - BODY_WIDTH // 2, x + BODY_WIDTH // 2 - 1), (y - BODY_HEIGHT, y - 10, y - 1)
        assert all(PLAYGROUND.tile(a // TILE, b // TILE) != STONE for a in columns for b in rows)
        assert was_mode == physics.DYING or (abs(x - was_x) <= 1 and abs(y - was_y) <= 3)
