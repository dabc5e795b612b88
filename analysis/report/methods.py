"""Methods paragraphs, drawn from the protocol that the sessions stored."""

from collections.abc import Iterable

from analysis.gaze.tracking import SHORTEST_FIXATION_MS
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.report.comparisons import MOST_INDICES
from analysis.statistics import apa
from experiment_protocols.tasks.dilemma.opponents import Opponent
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings
from experiment_protocols.tasks.platformer.versions import BoxColours, KeyMap, Version

MOST_DIFFERENCES_SHOWN = 8


def dilemma_method(section: Section, cohort: Cohort, sample: str) -> None:
    settings, payment = cohort.protocol.dilemma, cohort.protocol.payment
    order = "in a random order for each participant" if settings.order == "random" else "in a fixed order"
    paid = "paid" if settings.training_paid else "unpaid"
    section.heading("Method")
    section.paragraph(
        sample,
        f"The task was {apa.count(len(settings.games), 'game')} of the Prisoner's "
        f"Dilemma against a computer, {order}.",
        _payoffs(settings),
        f"The first {settings.training_games} served as {paid} training and were not analysed."
        if settings.training_games
        else "There were no training games.",
        f"The computer {_strategy(settings.opponent)}.",
        "The moves were labelled 1 and 2, and",
        "which of them cooperated was counterbalanced."
        if settings.counterbalance_labels
        else "1 cooperated.",
        "Each payoff was hidden until the pointer was over it." if settings.reveal_on_hover else "",
        f"Both moves and payoffs were then shown for {settings.feedback_s:g} s.",
        f"A point was worth {payment.per_point.normalize():f} {payment.currency}.",
    )
    stations = [session.station for session in cohort.sessions]
    screens = _each_once(f"{s.monitor_inches:g}-inch screen at {s.distance_cm:g} cm" for s in stations)
    section.paragraph(
        f"Payoffs stood in boxes of {settings.box_deg:g}° of visual angle, at "
        f"least {settings.gap_deg:g}° apart,",
        f"on a {' or '.join(screens)}.",
        f"Each area of interest (AOI) was a box with a margin of {settings.aoi_margin_deg:g}°.",
        _tracking(cohort),
    )
    _pooling(section, cohort)


def platformer_method(section: Section, cohort: Cohort, sample: str) -> None:
    from experiment_protocols.tasks.platformer.replay import POSITION_GRID  # numba is slow to import

    settings = cohort.protocol.platformer
    versions = apa.count(len(settings.play), "version")
    if len(settings.play) == 1:
        design = "All played one version of a platform game."
    elif settings.design == "between":
        design = f"Each was assigned to one of {versions} of a platform game."
    else:
        design = (
            f"Each played {versions} of a platform game, in one of the "
            f"{len(settings.orders())} orders of a Williams design."
        )
    section.heading("Method")
    section.paragraph(
        sample,
        design,
        f"A game ended on reaching the princess or after {settings.time_limit_s} s.",
        "A death restarted the level while the clock ran on.",
        "Every measure was derived by replaying the recorded keys: success, finishing time (the limit, at a",
        f"timeout), deaths, and unique states (the squares of {POSITION_GRID} × "
        f"{POSITION_GRID} pixels visited in a",
        f"level of {settings.level.width} × {settings.level.height}).",
        "The versions were:",
        "; ".join(f"{name}, {_changes(settings.versions[name])}" for name in settings.play) + ".",
    )
    _pooling(section, cohort)


def _tracking(cohort: Cohort) -> str:
    settings = cohort.protocol.tracking
    kinds = _each_once(
        session.station.tracker.partition(":")[0]
        for session in cohort.sessions
        if "mouse" not in session.station.tracker
    )
    trackers = [kind for kind in kinds if kind != "none"]
    if cohort.simulated or not trackers:
        return ""
    drift = f", and drift was checked every {settings.drift_check_every} games" * bool(
        settings.drift_check_every
    )
    return (
        f"Gaze was recorded through {' or '.join(trackers)}. A calibration passed with a mean error of up to "
        f"{settings.accuracy_threshold_deg:g}°{drift}. Fixations lasted at least {SHORTEST_FIXATION_MS:g} ms."
    )


def _pooling(section: Section, cohort: Cohort) -> None:
    if differences := cohort.pooled_differences():
        more = len(differences) - MOST_DIFFERENCES_SHOWN
        named = apa.listing(differences[:MOST_DIFFERENCES_SHOWN] + ([f"{more} more"] if more > 0 else []))
        section.notice(
            "These sessions are pooled because the task's settings are the same, but "
            f"their protocols differ in {named}."
        )


def _each_once(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(words))


def _payoffs(settings: DilemmaSettings) -> str:
    ranges = [
        f"{letter} {min(values)}–{max(values)}" if min(values) < max(values) else f"{letter} {values[0]}"
        for letter, values in zip("TRPS", zip(*settings.games, strict=True), strict=True)
    ]
    indices = _each_once(f"{index:g}" for index in sorted(round(game.ci, 2) for game in settings.games))
    spread = f"was {' or '.join(indices)}" if len(indices) < 3 else f"took the values {apa.listing(indices)}"
    if len(indices) > MOST_INDICES:
        spread = f"ran from {indices[0]} to {indices[-1]}"
    return f"Payoffs were {apa.listing(ranges)}, and the cooperation index, (R − P) / (T − S), {spread}."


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
    }[opponent.strategy]


def _changes(version: Version) -> str:
    keys = ", ".join(f"{key} {job}" for job, key in version.keys if key != getattr(KeyMap(), job))
    colours = ", ".join(f"{getattr(version.colours, thing)} {thing}" for thing in BoxColours.model_fields)
    changes = {
        f"with plain boxes for pictures ({colours})": version.skin == "boxes",
        f"with changed keys ({keys})": bool(keys),
        "with false princesses": version.false_princesses,
        "with ladders that looked like wall": version.ladders_as_wall,
        "with harmless boxes among the real ones": version.mask_identity,
        "with textures that hid where one could walk": version.mask_affordances,
        "with no two floors or ladders alike": version.mask_similarity,
        f"turned so that gravity pulled {version.gravity}": version.gravity != "down",
    }
    return apa.listing([words for words, holds in changes.items() if holds]) or "the original"
