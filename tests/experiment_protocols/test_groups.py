"""Who meets whom, and what people who play each other share and read."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.start.protocols import ready_design
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.groups import Membership, Schedule, fewest_seats, line_up
from experiment_protocols.tasks.dilemma import wording
from experiment_protocols.tasks.dilemma.match import Match
from tests.support.protocols import among_people, design_with, protocol_file, protocol_with

ASYMMETRIC = {"any_game": True, "games": [[9, 7, 3, 1, 40, 60, 20, -10]]}
SUPERGAMES = {"supergames": 3, "supergame_rounds": 2}
BLOCKS = {
    (matching, sides): protocol_with(
        None, **among_people(matching, **SUPERGAMES, **(ASYMMETRIC if sides else {}))
    ).assign()
    for matching in ("fixed", "random", "perfect-stranger")
    for sides in (False, True)
}


def block_of(seed=0, side=0, **changes):
    return protocol_with(None, **changes).assign(0, seed, Membership("G", 5, 0, side))[0]


@given(
    st.sampled_from(list(BLOCKS)), st.lists(st.integers(0, 1), min_size=1, max_size=21), st.integers(0, 99)
)
def test_everyone_has_one_partner_by_the_rule_of_the_matching(kind, sides, seed):
    (matching, two_sides), blocks = kind, BLOCKS[kind]
    people = {f"P{number}": side for number, side in enumerate(sides)}
    players = line_up(blocks, people, seed)
    schedule = Schedule(blocks, len(players), seed)
    assert Counter(filter(None, players)) == Counter(people.keys())
    if not two_sides and len(people) >= fewest_seats(blocks):
        assert players.count(None) == len(people) % 2
    for place, player in enumerate(players):
        met = [schedule.partner(place, "dilemma", round) for round in range(6)]
        assert place not in met and met[::2] == met[1::2]
        assert [schedule.partner(other, "dilemma", round) for round, other in enumerate(met)] == [place] * 6
        assert len(set(met)) in {"fixed": [1], "perfect-stranger": [3], "random": [1, 2, 3]}[matching]
        if two_sides and player:
            assert all(people.get(players[other]) != people[player] for other in met)


def test_random_matching_brings_everyone_together_equally_often():
    blocks = protocol_with(None, **among_people(supergames=500, supergame_rounds=1)).assign()
    schedule = Schedule(blocks, 6, 1)
    met = Counter(schedule.partner(0, "dilemma", round) for round in range(500))
    assert sorted(met) == [1, 2, 3, 4, 5] and all(70 < times < 130 for times in met.values())


def test_perfect_strangers_are_strangers_across_blocks():
    changes = among_people("perfect-stranger", supergames=2, supergame_rounds=1)
    own = {"partners": {"task": "dilemma", "opponent": {"matching": "fixed"}}}
    design = design_with(None, **changes | {"tasks": ["dilemma", "partners", "dilemma"], "blocks": own})
    blocks = design.conditions[0].assign()
    schedule = Schedule(blocks, design.fewest_seats, 3)
    assert design.fewest_seats == 6
    for place in range(6):
        assert len({schedule.partner(place, block.name, round) for block in blocks for round in (0, 1)}) == 5
    with pytest.raises(PlaylabError, match="takes 6 seats"):
        design.check_seats(4)
    with pytest.raises(PlaylabError, match="7 is an odd number"):
        design.check_seats(7)


def test_more_strangers_than_a_room_holds_are_refused(tmp_path):
    file = protocol_file(tmp_path, None, **among_people("perfect-stranger", supergames=70, continuation=0.5))
    with pytest.raises(PlaylabError, match="would need 72 people"):
        ready_design(file)


def test_partners_share_lengths_and_games_and_each_is_the_row_player():
    games = [[9, 7, 3, 1, 40, 60, 20, -10], [5, 6, 7, 8, 1, 2, 3, 4]]
    changes = among_people(any_game=True, games=games, supergames=9, continuation=0.7, flip_rows="round")
    one, other = Match(block_of(1, 0, **changes)), Match(block_of(2, 1, **changes))
    assert [each[-2:] for each in one.plan] == [each[-2:] for each in other.plan] and len(one.plan) > 9
    assert other.plan[0].game.own == (40, 60, 20, -10)
    while not one.finished:
        labels = 1 + len(one.played) % 2, 1 + len(one.played) // 2 % 2
        moves = one.move_to_send(labels[0]), other.move_to_send(labels[1])
        ours, theirs = one.play_person(labels[0], moves[1]), other.play_person(labels[1], moves[0])
        assert (ours.points, ours.opponent_points) == (theirs.opponent_points, theirs.points)


def test_a_substitute_knows_the_rounds_of_its_pairing_and_no_others():
    changes = {"supergames": 2, "supergame_rounds": 3, "opponent": {"substitute": "grim"}}
    match = Match(block_of(**among_people(**changes)))
    match.play_person(2, "C")
    assert [match.play(1).opponent_choice for _ in range(3)] == ["D", "D", "C"]


@pytest.mark.parametrize(("language", "word"), [("en", "computer"), ("bg", "компют"), ("tr", "bilgisayar")])
def test_people_who_play_people_read_of_no_computer(language, word):
    changes = among_people(supergames=2, continuation=0.5, deadline_s=5)
    del changes["dilemma"]["comprehension"]
    block = block_of(language=language, **changes)
    checks = [check.model_dump_json() for _, check in block.new_checks()]
    read = [*wording.instructions(block), *checks, wording.debrief(block), block.text("feedback_computer")]
    assert checks and not re.search(word, " ".join(read), re.IGNORECASE)
    assert re.findall(r"\{\w+\}", " ".join(wording.instructions(block))) == ["{table}"]
