"""SARL in ordinary Python lists, written apart from the product: its reference, and its speed's baseline."""

import math

T, R, P, S = range(4)
MOVES_OF = [("D", "C"), ("C", "C"), ("D", "D"), ("C", "D")]  # the player's and the opponent's, by zone


def play_run(p, games, next_zone, reply_to):
    """Each game's move and looks. `next_zone(pulls)` picks a look, and `reply_to(moves so far)` answers."""
    weights, changes, belief = [p.start_weight] * 4, [0.0] * 4, p.start_belief
    moves, all_looks = [], []
    for payoffs in games:
        expected = {"C": belief, "D": 1 - belief}
        values = {"C": 0.0, "D": 0.0}
        for weight, (own, other) in zip(weights, MOVES_OF, strict=True):
            values[own] += weight * expected[other]
        pulls = [p.a_td * weight + p.a_bu * change for weight, change in zip(weights, changes, strict=True)]
        looks = []
        while True:
            lean = 1 / (1 + math.exp(-p.k * (values["C"] - values["D"])))
            if lean >= p.theta or lean < 1 - p.theta or len(looks) == p.max_looks:
                break
            zone = next_zone(pulls)
            looks.append(zone)
            own, other = MOVES_OF[zone]
            worth = weights[zone] * payoffs[zone] * expected[other]
            values[own] = (1 - p.epsilon) * values[own] + p.epsilon * worth
        move, reply = "C" if lean >= 0.5 else "D", reply_to(moves)
        outcome = MOVES_OF.index((move, reply))
        learnt = (1 - p.alpha) * weights[outcome] + p.alpha * payoffs[outcome]
        changes[outcome], weights[outcome] = abs(learnt - weights[outcome]), learnt
        belief = (1 - p.beta) * belief + p.beta * (reply == "C")
        moves.append(move)
        all_looks.append(looks)
    return moves, all_looks


def play_at_random(p, games, rng):
    """Against the study's opponent, with Python's own generator."""

    def reply_to(moves):
        chance = {"C": 0.8, "CC": 0.8, "D": 0.2, "DD": 0.2}.get("".join(moves[-2:]), 0.5)
        return "C" if rng.random() < chance else "D"

    return play_run(p, games, lambda pulls: rng.choices(range(4), pulls)[0], reply_to)
