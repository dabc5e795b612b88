"""Protocols as a researcher might write them, drawn from a seed. PLAYLAB_PROTOCOLS sets how many."""

import os
import random

from tests.support.protocols import design_with

SEEDS = range(int(os.environ.get("PLAYLAB_PROTOCOLS", "8")))
ITEMS = [
    {"id": "mood", "kind": "slider", "text": "Mood?", "least": -50, "most": 50},
    {"id": "pets", "kind": "multiple", "text": "Pets?", "options": ["Cat", "Dog", "Fish"], "shuffle": True},
    {"id": "hand", "kind": "choice", "text": "Hand?", "options": ["Left", "Right"]},
    {"id": "calm", "kind": "scale", "text": "Calm?", "most": 5, "score": "ease", "reversed": True},
    {"id": "rows", "kind": "grid", "text": "?", "most": 5, "score": "ease", "rows": {"a": "A", "b": "B"}},
    {"id": "age", "kind": "number", "text": "Age?", "least": 18, "most": 99},
    {"id": "note", "kind": "text", "text": "Anything else?"},
]
ROUND_OPTIONS = [
    *({flip: "round"} for flip in ("flip_rows", "flip_columns", "flip_sides")),
    *({flip: "person"} for flip in ("flip_rows", "flip_sides")),
    *({key: False} for key in ("feedback", "show_points", "show_money", "eye_tracking", "training_paid")),
    *(
        {key: True}
        for key in ("centre_pointer", "reveal_on_hover", "counterbalance_labels", "announce_practice")
    ),
    {"fixation_s": 0.4},
    {"blank_s": 0.3},
    {"answer_by": "key", "keys": ["F", "J"]},
    {"moves": ["Stag", "Hare"]},
    {"break_every": 2},
    {"paid_rounds": 1},
    {"questions": [ITEMS[0], ITEMS[2]]},
    {"order": "listed"},
]
TIMEOUTS = [{"deadline_s": 1.5, "on_timeout": outcome} for outcome in ("no-points", "random", "repeat")]
SUPERGAMES = [{"supergames": 2, "continuation": 0.6}, {"supergames": 2, "supergame_rounds": 3}]
MATCHINGS = ["fixed", "random", "perfect-stranger"]
LEVELS = [
    {"texts": {"computer": "The other person"}},
    {"payment": {"per_point": 0}},
    {"dilemma": {"feedback_s": 0.7}},
]


def random_dilemma(rng):
    settings = {"training_games": rng.randrange(3), "indices": [0.1, 0.5], "games_per_index": 2}
    if rng.random() < 0.5:
        games = [[rng.randint(-40, 99) for _ in range(rng.choice([4, 8]))] for _ in range(4)]
        settings = {"training_games": rng.randrange(3), "any_game": True, "games": games}
    for options in (
        *rng.sample(ROUND_OPTIONS, 7),
        *(rng.choice([{}, *each]) for each in (TIMEOUTS, SUPERGAMES)),
    ):
        settings |= options
    return settings | {"opponent": {"strategy": rng.choice(["grim", "random", "tit-for-tat", "two-back"])}}


def random_design(seed, among_people=False):
    rng = random.Random(seed)
    blocks = {name: {"task": "dilemma"} | random_dilemma(rng) for name in ("one", "two")[: rng.randint(1, 2)]}
    if among_people:
        blocks["one"]["opponent"] = {"strategy": "human", "matching": MATCHINGS[seed % len(MATCHINGS)]}
    for name in ("before", "after")[: rng.randint(0, 2)]:
        blocks[name] = {"task": "questionnaire", "items": rng.sample(ITEMS, 4), "shuffle": rng.random() < 0.5}
    tasks = [*blocks, *["svo"] * (rng.random() < 0.3)]
    rng.shuffle(tasks)
    levels = rng.sample(LEVELS, rng.randint(0, 2))
    return design_with(
        None,
        tasks=tasks,
        counterbalance_blocks=tasks[:2] if len(tasks) > 1 and rng.random() < 0.5 else [],
        language=rng.choice(["en", "bg", "tr"]),
        questionnaire=[],
        payment={"show_up_fee": 2},
        blocks=blocks,
        factors={f"factor_{place}": {"plain": {}, "changed": level} for place, level in enumerate(levels)},
    )
