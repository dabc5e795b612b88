"""The dilemma as a task."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.groups import MAX_SEATS, PairPlay, fewest_seats
from experiment_protocols.protocol.layers import Layer
from experiment_protocols.protocol.task import Problem, Source, Task
from experiment_protocols.protocol.wording import shipped_language
from experiment_protocols.tasks.dilemma import wording
from experiment_protocols.tasks.dilemma.game_sources import GameSource, resolve_games
from experiment_protocols.tasks.dilemma.layout import layouts_of
from experiment_protocols.tasks.dilemma.payoffs import MOVE_LETTERS
from experiment_protocols.tasks.dilemma.plan import FLIPS, plan_of, stages
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

_DECISION_S, _QUESTION_S, _PAGE_S = 4, 5, 4


class Dilemma(Task):
    description = "Repeated 2 x 2 games such as the Prisoner's Dilemma, each shown as a table of payoffs"
    settings_type = DilemmaSettings
    giveaways = r"(?:co-?operat|\bdefect|prisoner|dilemma|\bindex)\w*"

    def file_keys(self) -> Iterable[str]:
        return GameSource.model_fields

    def resolve(self, values: Layer, source: Source) -> None:
        if values.get("supergames") and "training_games" not in source.own_keys:
            values["training_games"] = 0
        if values.get("paid_rounds") == "all":
            del values["paid_rounds"]
        resolve_games(values, source)

    def counterbalance(self, settings: DilemmaSettings) -> Mapping[str, Sequence[int]]:
        flips = {flip: (0, 1) for flip in FLIPS if getattr(settings, flip) == "person"}
        return {"cooperation_label": (1, 2) if settings.counterbalance_labels else (1,), **flips}

    def trial_count(self, block: AssignedBlock) -> int:
        settings: DilemmaSettings = block.settings
        return len(plan_of(block) if settings.supergames else settings.games)

    def pair_play(self, block: AssignedBlock) -> PairPlay | None:
        settings: DilemmaSettings = block.settings
        if not settings.opponent.is_human:
            return None
        void = (None,) if settings.deadline_s and settings.on_timeout == "no-points" else ()
        return PairPlay(
            settings.opponent.matching,
            stages(settings, plan_of(block)),
            (*MOVE_LETTERS, *void),
            two_sides=any(game.own != game.other for game in settings.all_games),
        )

    def aois(self, block: AssignedBlock, geometry: Geometry) -> dict[int, dict[str, Box]]:
        return {number: layout.aois for number, layout in layouts_of(block, geometry).items()}

    def placeholders(self, block: AssignedBlock) -> Mapping[str, object]:
        return wording.placeholders(block)

    def debrief(self, block: AssignedBlock) -> str:
        return wording.debrief(block)

    def fingerprinted(self, block: AssignedBlock) -> dict[str, Any]:
        payment = block.protocol.payment
        asked = {item.id: item.structure() for item in block.settings.questions}
        rate = {"per_point": f"{payment.per_point.normalize():f} {payment.currency}"}
        return super().fingerprinted(block) | rate | ({"questions": asked} if asked else {})

    def check(self, block: AssignedBlock) -> Iterator[Problem]:
        settings: DilemmaSettings = block.settings
        own_example = [list(pair) for pair in settings.example] != self.defaults()[self.name]["example"]
        about_it = (check for check in settings.comprehension if check.answer.isdecimal())
        if own_example and any(shipped_language(check.text) for check in about_it):
            yield Problem(
                "mistake",
                "example: the built-in comprehension questions ask about the built-in table. "
                "Write your own under [[dilemma.comprehension]].",
            )
        strangers = block.pair_play and block.pair_play.matching == "perfect-stranger"
        if strangers and (seats := fewest_seats(block.protocol.assign())) > MAX_SEATS:
            yield Problem(
                "mistake",
                f"opponent.matching: perfect strangers would need {seats} people, and a room has at most "
                f'{MAX_SEATS} seats. Play fewer rounds or supergames, or choose "random".',
            )

    def describe(self, block: AssignedBlock) -> str:
        settings: DilemmaSettings = block.settings
        training = f"{settings.training_games} of them {'' if settings.training_paid else 'unpaid '}training"
        rounds = f"{len(settings.games)} games, {training}"
        if settings.supergames:
            length = settings.supergame_rounds or f"{1 / (1 - settings.continuation):.1f} (on average)"
            practice = f", after {settings.training_games} of practice" * bool(settings.training_games)
            rounds = f"{settings.supergames} supergames of {length} rounds{practice}"
        if settings.is_dilemma:
            columns = zip("TRPS", zip(*settings.games, strict=True), strict=True)
            means, digits = ("mean ", 1) if len(settings.games) > 1 else ("", 0)
            games = f"{means}payoffs " + ", ".join(
                f"{name} {fmean(each):.{digits}f}" for name, each in columns
            )
        else:
            classes = Counter(game.game_class for game in settings.all_games)
            games = "classes " + ", ".join(f"{name} ({count})" for name, count in classes.items())
        opponent = settings.opponent
        against = f"people ({opponent.matching} matching)" if opponent.is_human else opponent.strategy
        return f"{rounds}, against {against}; {games}"

    def points_range(self, block: AssignedBlock) -> tuple[int, int]:
        """Supergames of random length count with their mean length."""
        settings: DilemmaSettings = block.settings
        void = [0] if settings.deadline_s and settings.on_timeout == "no-points" else []
        sides = [settings.games, *[settings.other_payoffs or settings.games] * settings.opponent.is_human]
        return (
            -max(_most_points(settings, [-min(*game, *void) for game in games]) for games in sides),
            max(_most_points(settings, [max(*game, *void) for game in games]) for games in sides),
        )

    def duration_s(self, block: AssignedBlock) -> float:
        settings: DilemmaSettings = block.settings
        rounds = settings.training_games + settings.supergames * _mean_length(settings)
        each = min(_DECISION_S, settings.deadline_s or _DECISION_S) + settings.feedback_s * settings.feedback
        each += settings.fixation_s + settings.blank_s + _QUESTION_S * len(settings.questions)
        return (rounds if settings.supergames else len(settings.games)) * each + _PAGE_S * settings.supergames


def _mean_length(settings: DilemmaSettings) -> float:
    return settings.supergame_rounds or 1 / (1 - settings.continuation)


def _most_points(settings: DilemmaSettings, best: list[int]) -> int:
    """Of a player who gets `best` in each game, and is lucky in which rounds are paid."""
    training, count = settings.training_games, len(best)
    if settings.supergames:
        length = round(_mean_length(settings))
        practice = [best[place % count] for place in range(training)]
        rest = [best[place % count] for place in range(settings.supergames) for _ in range(length)]
    else:
        ordered = sorted(best) if settings.order == "random" else best
        practice, rest = ordered[:training], ordered[training:]
    if settings.paid_rounds is not None:
        return sum(sorted(rest, reverse=True)[: settings.paid_rounds])
    return sum(rest) + sum(practice) * settings.training_paid
