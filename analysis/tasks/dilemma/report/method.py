"""The dilemma's methods paragraphs, drawn from the protocol that the sessions stored."""

from collections import Counter

from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.report.comparisons import MOST_INDICES
from analysis.report.method import (
    apparatus_sentences,
    each_once,
    exclusion_sentences,
    pooling_notice,
    unit_notice,
)
from analysis.statistics import apa
from analysis.study import Study
from experiment_protocols.tasks.dilemma.opponents import Opponent
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

_TIMEOUTS = {
    "no-points": "the round gave no points",
    "random": "a move was drawn at random",
    "repeat": "the last move was repeated",
    "cooperate": "the player cooperated",
    "defect": "the player defected",
}


def dilemma_method(section: Section, study: Study, cohort: Cohort, sample: str) -> None:
    settings, payment = cohort.block.settings, cohort.protocol.payment
    paid = "paid" if settings.training_paid and settings.paid_rounds is None else "unpaid"
    section.heading("Method")
    pooling_notice(section, cohort)
    section.paragraph(
        sample,
        _task(settings),
        _payoffs(settings),
        f"The first {settings.training_games} served as {paid} training and were not analysed."
        if settings.training_games
        else "There were no training games.",
        _other_player(settings, cohort),
        *_labels(settings),
        *_round(settings),
        f"A point was worth {payment.per_point.normalize():f} {payment.currency}.",
        ""
        if settings.paid_rounds is None
        else f"Only {apa.count(settings.paid_rounds, 'round')} drawn at random counted for pay.",
    )
    stations = [session.station for session in cohort.sessions]
    screens = each_once(f"{s.monitor_inches:g}-inch screen at {s.distance_cm:g} cm" for s in stations)
    section.paragraph(
        f"Payoffs stood in boxes of {settings.box_deg:g}° of visual angle, at "
        f"least {settings.gap_deg:g}° apart,",
        f"on a {' or '.join(screens)}.",
        f"Each area of interest (AOI) was a box with a margin of {settings.aoi_margin_deg:g}°.",
        apparatus_sentences(study, cohort),
        exclusion_sentences(study, cohort),
    )
    unit_notice(section, cohort)


def _task(settings: DilemmaSettings) -> str:
    kind = "of the Prisoner's Dilemma" if settings.is_dilemma else "with two moves for each player"
    other = "other participants" if settings.opponent.is_human else "a computer"
    if not settings.supergames:
        whose = "group" if settings.opponent.is_human else "participant"
        order = f"in a random order for each {whose}" if settings.order == "random" else "in a fixed order"
        return f"The task was {apa.count(len(settings.games), 'game')} {kind} against {other}, {order}."
    length = f"went on after each round with probability {settings.continuation:g}"
    if settings.supergame_rounds:
        length = f"lasted {apa.count(settings.supergame_rounds, 'round')}"
    return (
        f"The task was {apa.count(settings.supergames, 'supergame')} {kind} against {other}. Each {length}."
    )


def _labels(settings: DilemmaSettings) -> list[str]:
    balanced = settings.counterbalance_labels or settings.flip_rows != "never"
    which = "which of them cooperated was counterbalanced" if balanced else "1 cooperated"
    labels = f"The moves were labelled 1 and 2, and {which}."
    if settings.moves:
        labels = "The moves were labelled “{}” (C) and “{}” (D).".format(*settings.moves)
    flips = {
        "rows": settings.flip_rows,
        "columns": settings.flip_columns,
        "sides of the payoffs": settings.flip_sides,
    }
    return [labels] + [
        f"The {what} were swapped "
        f"{'for half of the participants' if by == 'person' else 'in a random half of the games'}."
        for what, by in flips.items()
        if by != "never"
    ]


def _round(settings: DilemmaSettings) -> list[str]:
    gaze = ", and stayed until it had been fixated that long" * settings.fixation_waits_for_gaze
    sentences = {
        f"A fixation cross came first for {settings.fixation_s:g} s{gaze}.": settings.fixation_s,
        "Each payoff was hidden until the pointer was over it.": settings.reveal_on_hover,
        "Moves were chosen by key.": settings.answer_by == "key",
        "The pointer began each round midway between the two buttons.": settings.centre_pointer,
        (
            f"Without a choice within {settings.deadline_s:g} s, {_TIMEOUTS[settings.on_timeout]}."
        ): settings.deadline_s,
        f"After each choice came {apa.count(len(settings.questions), 'question')}.": settings.questions,
        f"Both moves and payoffs were then shown for {settings.feedback_s:g} s.": settings.feedback,
        "There was no feedback.": not settings.feedback,
        "A table showed the supergame's earlier rounds.": settings.shows_history,
        f"The screen was blank for {settings.blank_s:g} s between rounds.": settings.blank_s,
    }
    return [sentence for sentence, holds in sentences.items() if holds]


def _payoffs(settings: DilemmaSettings) -> str:
    ranges = [
        f"{letter} {min(values)}–{max(values)}" if min(values) < max(values) else f"{letter} {values[0]}"
        for letter, values in zip("TRPS", zip(*settings.games, strict=True), strict=True)
    ]
    if not settings.is_dilemma:
        classes = Counter(game.game_class.replace("_", " ") for game in settings.all_games)
        counts = apa.listing([f"{name} ({count})" for name, count in classes.items()])
        return f"Own payoffs were {apa.listing(ranges)}. The classes of game were {counts}."
    indices = each_once(f"{index:g}" for index in sorted(round(game.ci, 2) for game in settings.games))
    spread = f"was {' or '.join(indices)}" if len(indices) < 3 else f"took the values {apa.listing(indices)}"
    if len(indices) > MOST_INDICES:
        spread = f"ran from {indices[0]} to {indices[-1]}"
    return f"Payoffs were {apa.listing(ranges)}, and the cooperation index, (R − P) / (T − S), {spread}."


def _other_player(settings: DilemmaSettings, cohort: Cohort) -> str:
    if not settings.opponent.is_human:
        return f"The computer {_strategy(settings.opponent)}."
    sizes = sorted(Counter(cohort.groups.values()).values()) or [len(cohort.sessions)]
    size = f"{sizes[0]} to {sizes[-1]}" if sizes[0] < sizes[-1] else sizes[0]
    stage = "supergame" if settings.supergames else "round"
    matching = {
        "fixed": "kept one partner throughout",
        "random": f"were rematched at random for each {stage}",
        "perfect-stranger": f"met a new partner in each {stage}",
    }[settings.opponent.matching]
    return f"They formed {apa.count(len(sizes), 'group')} with {size} analysed members, and {matching}."


def _strategy(opponent: Opponent) -> str:
    at_random = f"cooperated with probability {opponent.cooperation_chance:g}"
    return {
        "two-back": f"copied the player's move with probability {opponent.copy_chance:g} if the player's "
        f"last two moves agreed, and {at_random} if they differed",
        "tit-for-tat": "cooperated first, and then repeated the player's last move (tit for tat)",
        "grim": "cooperated until the player first defected, and defected ever after (grim trigger)",
        "win-stay-lose-shift": "cooperated first, and changed its move whenever the player had defected "
        "(win-stay, lose-shift)",
        "random": at_random,
        "sequence": f"repeated the moves {opponent.sequence[:100]}{'…' * (len(opponent.sequence) > 100)}",
    }[opponent.program]
