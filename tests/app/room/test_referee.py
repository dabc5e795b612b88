"""Moves in any order, repeated, and across restarts of the host."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.room.messages import MoveMade
from app.room.referee import Referee
from experiment_protocols.errors import PlaylabError
from tests.support.protocols import among_people, protocol_with

BLOCKS = protocol_with(
    None, **among_people(supergames=3, supergame_rounds=2) | {"tasks": ["dilemma"] * 2}
).assign()
ROUNDS = [(block.name, round) for block in BLOCKS for round in range(6)]


def move(uid, number, choice):
    return MoveMade(uid=uid, block=ROUNDS[number][0], round=ROUNDS[number][1], move=choice)


@given(st.integers(0, 10_000))
def test_each_round_is_settled_once_with_the_moves_that_were_made(seed):
    rng, players = random.Random(seed), ["a", "b", "c", "d", "e", None]
    made = {uid: rng.choices("CD", k=len(ROUNDS)) for uid in "abcde"}
    stored, heard = {uid: [] for uid in made}, dict.fromkeys(made, 0)
    referee = Referee(BLOCKS, players, seed, stored)
    while playing := [uid for uid in referee.players if uid and heard[uid] < len(ROUNDS)]:
        uid, chance, sides = rng.choice(playing), rng.random(), []
        if chance < 0.1:
            referee = Referee(BLOCKS, referee.players, seed, stored)
        elif chance < 0.105:
            sides = referee.replace(uid)
        elif referee.repeated(own := move(uid, heard[uid], made[uid][heard[uid]])):
            heard[uid] += rng.random() < 0.7  # or the answer was lost again
        else:
            sides = referee.take(own)
        for player, exchange in sides:
            stored[player].append(exchange)
    for uid, rounds in stored.items():
        assert [each[:3] for each in rounds] == [(*at, c) for at, c in zip(ROUNDS, made[uid], strict=True)][
            : len(rounds)
        ]
        assert len(rounds) == len(ROUNDS) or uid not in referee.players
        for number, each in enumerate(rounds):
            assert each.substitute == (each.partner is None)
            if each.partner:
                assert (each.other_move, stored[each.partner][number].partner) == (
                    made[each.partner][number],
                    uid,
                )


def test_a_move_cannot_be_changed_skipped_or_made_up():
    referee = Referee(BLOCKS, ["a", "b"], 0, {})
    assert referee.take(move("a", 0, "C")) == [] and referee.awaited() == {"b"}
    for wrong in (
        move("a", 0, "D"),
        move("a", 1, "C"),
        move("b", 1, "C"),
        move("b", 0, None),
        move("b", 0, "X"),
    ):
        with pytest.raises(PlaylabError):
            referee.take(wrong)
    assert len(referee.take(move("b", 0, "D"))) == 2
    assert referee.repeated(move("a", 0, "C")).other_move == "D" and not referee.repeated(move("a", 0, "D"))
    with pytest.raises(PlaylabError, match="set back"):
        referee.take(move("a", 0, "D"))
