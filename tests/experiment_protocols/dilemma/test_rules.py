from collections import Counter
from fractions import Fraction
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS, lay_out, payoff_in
from experiment_protocols.tasks.dilemma.match import Match
from experiment_protocols.tasks.dilemma.opponents import respond
from experiment_protocols.tasks.dilemma.payoffs import Payoffs, generate_games, matrices_with_index
from experiment_protocols.tasks.dilemma.plan import Orientation, game_order
from tests.support.protocols import protocol_with

PROTOCOL = protocol_with("dilemma", dilemma={"counterbalance_labels": True})
SETTINGS = PROTOCOL.settings("dilemma")
INDICES = (0.1, 0.3, 0.5, 0.7, 0.9)
seeds = st.integers(0, 2**53)
labels = st.lists(st.sampled_from([1, 2]), min_size=100, max_size=100)


def new_match(seed, cooperation_label=1, **changes):
    protocol = PROTOCOL.with_only("dilemma", SETTINGS.model_copy(update=changes)) if changes else PROTOCOL
    return Match(protocol.assign(cooperation_label - 1, seed)[0])


def against(strategy, **values):
    return SETTINGS.opponent.model_copy(update={"strategy": strategy, **values})


def chance_after(opponent, history):
    machine, state = opponent.machine(), 0
    for letter in history:
        _, state = respond(machine, state, "CD".index(letter), 0.0)
    return machine.cooperation_chance[state]


@pytest.mark.parametrize("seed", range(5))
def test_the_games_follow_the_paper(seed):
    games = generate_games(INDICES, 20, seed)
    assert len(set(games)) == 100
    assert Counter(Fraction(r - p, t - s) for t, r, p, s in games) == {
        Fraction(n, 10): 20 for n in (1, 3, 5, 7, 9)
    }
    for t, r, p, s in games:
        assert t > r > p > s and 2 * r > t + s
        assert 36 <= t <= 97 and 29 <= r <= 95 and 15 <= p <= 59 and 10 <= s <= 20
    assert [fmean(column) for column in zip(*games, strict=True)] == pytest.approx(
        [69, 60.7, 32.5, 15], abs=1
    )


def test_an_index_with_too_few_games_is_refused():
    assert len(matrices_with_index(0.9)) == 224
    with pytest.raises(PlaylabError, match=r"index 0\.123"):
        generate_games((0.123,), 5, 1)


@given(seeds)
def test_everyone_plays_the_same_games_with_four_of_each_index_in_training(seed):
    games = game_order(SETTINGS, seed)
    assert sorted(games) == sorted(SETTINGS.games)
    assert Counter(game.ci for game in games[:20]) == dict.fromkeys(INDICES, 4)
    assert games != game_order(SETTINGS, seed + 1)


@pytest.mark.parametrize(
    ("history", "chance"),
    [("", 0.5), ("C", 0.8), ("D", 0.2), ("CC", 0.8), ("DD", 0.2), ("CD", 0.5), ("DC", 0.5), ("DDCC", 0.8)],
)
def test_the_opponent_copies_two_equal_moves_four_times_in_five(history, chance):
    assert chance_after(SETTINGS.opponent, history) == pytest.approx(chance)


@pytest.mark.parametrize(
    ("opponent", "replies"),
    [
        (against("tit-for-tat"), "CCDCDDC"),
        (against("grim"), "CCDDDDD"),
        (against("win-stay-lose-shift"), "CCDDCDD"),
        (against("sequence", sequence="d, d, c"), "DDCDDCD"),
        (against("random", cooperation_chance=1.0), "CCCCCCC"),
    ],
)
def test_other_opponents(opponent, replies):
    match = new_match(1, opponent=opponent)
    assert "".join(match.play("CD".index(move) + 1).opponent_choice for move in "CDCDDCC") == replies


def test_the_draws_give_the_stated_share():
    matches = [new_match(seed) for seed in range(40)]
    replies = [match.play(1).opponent_choice for match in matches for _ in range(100)]
    assert replies.count("C") / len(replies) == pytest.approx(0.8, abs=0.02)


@given(seeds, labels, st.integers(0, 99))
def test_the_opponent_never_sees_the_current_move(seed, played, at):
    first, second = new_match(seed), new_match(seed)
    assert [first.play(label) for label in played[:at]] == [second.play(label) for label in played[:at]]
    assert first.play(1).opponent_choice == second.play(2).opponent_choice


@given(seeds, labels, st.sampled_from([1, 2]), st.booleans())
def test_points_follow_the_matrix_and_add_up(seed, played, cooperation_label, training_paid):
    match = new_match(seed, cooperation_label, training_paid=training_paid)
    rounds = [match.play(label) for label in played]
    for one in rounds:
        t, r, p, s = one.payoffs
        cells = {"CC": (r, r), "CD": (s, t), "DC": (t, s), "DD": (p, p)}
        assert (one.points, one.opponent_points) == cells[one.choice + one.opponent_choice]
        assert (one.choice == "C") == (one.label == cooperation_label)
    assert match.finished
    assert rounds[-1].total_points == sum(one.points for one in rounds[0 if training_paid else 20 :])


@given(
    st.sampled_from([(1024, 768), (1280, 1024), (1920, 1080), (3840, 2160)]),
    st.floats(17, 32),
    st.floats(45, 65),
    st.sampled_from([1, 2]),
)
def test_boxes_span_a_degree_and_aois_never_overlap(pixels, inches, distance, cooperation_label):
    geometry = Station(monitor_inches=inches, distance_cm=distance).geometry(pixels, pixels)
    layout, degree = (
        lay_out(SETTINGS, geometry, Orientation(cooperation_label, cooperation_label)),
        geometry.px_per_degree,
    )
    assert all(abs(layout.boxes[aoi].width - degree) <= 0.5 for aoi in PAYOFF_AOIS)
    for a, b in combinations(layout.boxes.values(), 2):
        assert max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom) >= degree
    for a, b in combinations(layout.aois.values(), 2):
        assert a.right <= b.left or b.right <= a.left or a.bottom <= b.top or b.bottom <= a.top
    for box in layout.aois.values():
        assert box.left >= 0 and box.top >= 0 and box.right <= pixels[0] and box.bottom <= pixels[1]
    assert layout.boxes["move_1"].right < layout.cells[1, 1].left


@pytest.mark.parametrize("cooperation_label", [1, 2])
def test_the_cell_of_an_outcome_shows_what_is_paid(cooperation_label):
    layout = lay_out(
        SETTINGS,
        Station().geometry((1920, 1080), (1920, 1080)),
        Orientation(cooperation_label, cooperation_label),
    )
    match = new_match(3, cooperation_label)
    for label in [1, 1, 2, 2] * 10:
        game, played = match.planned.game, match.play(label)
        reply = cooperation_label if played.opponent_choice == "C" else 3 - cooperation_label
        shown = [payoff_in(aoi, game) for aoi in layout.pairs[label, reply]]
        assert shown == [played.points, played.opponent_points]
    assert ("Ts", "Sc") in layout.pairs.values()


def test_a_degree_on_the_papers_monitor():
    # 17 inches at 4:3 are 34.54 cm wide, and a degree at 60 cm is 1.047 cm.
    assert Station().geometry((1024, 768), (800, 600)).px_per_degree == pytest.approx(31.04, abs=0.01)


def test_a_screen_too_small_for_the_table_is_refused():
    with pytest.raises(PlaylabError, match="seat the participant closer"):
        lay_out(SETTINGS, Station(distance_cm=150).geometry((1920, 1080), (1920, 1080)), Orientation())


def test_taking_turns_must_not_pay():
    assert "2R" in Payoffs(10, 5, 2, 0).fault()
    assert Payoffs(5, 3, 1, 0).fault() is None
