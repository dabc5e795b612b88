"""Everything about a block's rounds that is drawn beforehand: games, supergames, flips and paid rounds."""

from collections.abc import Mapping
from itertools import accumulate, chain, cycle, islice, zip_longest
from typing import Any, NamedTuple

from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.seeds import draw, shuffled
from experiment_protocols.tasks.dilemma.games import Game
from experiment_protocols.tasks.dilemma.payoffs import Payoffs
from experiment_protocols.tasks.dilemma.settings import MAX_SUPERGAME_ROUNDS, DilemmaSettings

FLIPS = ("flip_rows", "flip_columns", "flip_sides")


class Orientation(NamedTuple):
    """Where the moves and payoffs stand. Rows count from the top, and columns from the left."""

    cooperation_row: int = 1
    cooperation_column: int = 1
    own_on_right: bool = False


class PlannedRound(NamedTuple):
    game: Game
    training: bool
    paid: bool
    layout: int  # see `orientations`
    supergame: int | None = None  # from 1
    period: int | None = None  # its place within the supergame, from 1


def orientations(settings: DilemmaSettings, levels: Mapping[str, Any]) -> dict[int, Orientation]:
    """Those that a participant can meet, by the number of their layout. Layout 1 has no flip by round."""
    by_round = sum(1 << bit for bit, flip in enumerate(FLIPS) if getattr(settings, flip) == "round")
    found = {}
    for bits in (bits for bits in range(2 ** len(FLIPS)) if bits & by_round == bits):
        rows, columns, sides = (levels.get(flip, 0) ^ (bits >> bit & 1) for bit, flip in enumerate(FLIPS))
        swapped = levels["cooperation_label"] - 1
        found[bits + 1] = Orientation(1 + (swapped ^ rows), 1 + (swapped ^ columns), bool(sides))
    return found


def plan_of(block: AssignedBlock) -> list[PlannedRound]:
    """The rounds as this participant meets them, always as the row player.

    A group shares the lengths of supergames even against a program, so that partners' trials keep one number.
    """
    among_people = block.settings.opponent.is_human
    shared = block.group_seed if among_people or block.settings.supergames else None
    plan = plan_rounds(block.settings, block.seed, shared)
    if among_people and block.group and block.group.side:
        return [planned._replace(game=planned.game.for_other()) for planned in plan]
    return plan


def stages(settings: DilemmaSettings, plan: list[PlannedRound]) -> tuple[int, ...]:
    """People are rematched for each supergame, or without supergames for each round."""
    if settings.opponent.matching == "fixed":
        return (0,) * len(plan)
    return tuple(accumulate((each.period == 1 or not settings.supergames for each in plan[1:]), initial=0))


def plan_rounds(settings: DilemmaSettings, seed: int, lengths_seed: int | None = None) -> list[PlannedRound]:
    """People who play each other share `lengths_seed`, from which the games and their lengths come."""
    shared, training = seed if lengths_seed is None else lengths_seed, settings.training_games
    if settings.supergames:
        lengths = [1] * training + supergame_lengths(settings, shared)
        games = [
            *islice(cycle(settings.all_games), training),
            *islice(cycle(settings.all_games), settings.supergames),
        ]
    else:
        games = _ordered_games(settings, shared)
        lengths = [1] * len(games)
    layouts = _layouts(settings, seed, "training", training) + _layouts(
        settings, seed, "analysed", len(games) - training
    )
    analysed = range(training, sum(lengths))
    paid = set(
        analysed if settings.paid_rounds is None else shuffled(analysed, seed, "paid")[: settings.paid_rounds]
    )
    if settings.training_paid and settings.paid_rounds is None:
        paid.update(range(training))
    rounds: list[PlannedRound] = []
    for place, (game, length, layout) in enumerate(zip(games, lengths, layouts, strict=True)):
        for period in range(1, length + 1):
            within = (
                (place - training + 1, period) if settings.supergames and place >= training else (None, None)
            )
            rounds.append(PlannedRound(game, place < training, len(rounds) in paid, layout, *within))
    return rounds


def supergame_lengths(settings: DilemmaSettings, seed: int) -> list[int]:
    def drawn(supergame: int) -> int:
        periods = range(1, MAX_SUPERGAME_ROUNDS)
        ends = (
            period for period in periods if draw(seed, "length", supergame, period) >= settings.continuation
        )
        return next(ends, MAX_SUPERGAME_ROUNDS)

    return [settings.supergame_rounds or drawn(number) for number in range(1, settings.supergames + 1)]


def game_order(settings: DilemmaSettings, seed: int) -> list[Payoffs]:
    """The participant's payoffs in each round."""
    return [planned.game.own for planned in plan_rounds(settings, seed)]


def _ordered_games(settings: DilemmaSettings, seed: int) -> list[Game]:
    """In a random order, the training games are spread evenly over the indices, or the classes."""
    if settings.order == "listed":
        return settings.all_games
    groups: dict[float | str, list[Game]] = {}
    for game in shuffled(settings.all_games, seed, "games"):
        groups.setdefault(game.ci or game.game_class, []).append(game)
    dealt = [game for game in chain.from_iterable(zip_longest(*groups.values())) if game]
    training, analysed = dealt[: settings.training_games], dealt[settings.training_games :]
    return shuffled(training, seed, "training") + shuffled(analysed, seed, "analysed")


def _layouts(settings: DilemmaSettings, seed: int, part: str, count: int) -> list[int]:
    """Each comes equally often, as far as the count allows."""
    numbers = list(orientations(settings, {"cooperation_label": 1}))
    if len(numbers) == 1:
        return numbers * count
    return shuffled(islice(cycle(shuffled(numbers, seed, "layouts", part)), count), seed, "flips", part)
