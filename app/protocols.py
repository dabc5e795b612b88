"""Everything that is checked about a protocol before a participant meets it."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import giveaway_words, load_protocol
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings
from experiment_protocols.tasks.platformer.levels import castle_text, parse_level


def ready_protocol(name_or_path: str | Path) -> Protocol:
    """Loads the protocol, and has the solver prove a lab's own map playable."""
    protocol = load_protocol(name_or_path)
    settings = protocol.platformer
    if "platformer" in protocol.tasks and settings.level != parse_level(castle_text()):
        from experiment_protocols.tasks.platformer.solver import check_level  # numba is slow to import

        try:
            check_level(
                settings.level, [settings.versions[name] for name in settings.play], settings.time_limit_s
            )
        except PlaylabError as error:
            raise PlaylabError(f"{Path(name_or_path).name}: platformer.map: {error}") from None
    return protocol


def describe(protocol: Protocol) -> Iterator[str]:
    payment, dilemma, platformer = protocol.payment, protocol.dilemma, protocol.platformer
    least = most = 0
    if "dilemma" in protocol.tasks:
        means = (
            f"{letter} {fmean(column):.1f}"
            for letter, column in zip("TRPS", zip(*dilemma.games, strict=True), strict=True)
        )
        yield (
            f"Dilemma: {len(dilemma.games)} games, {dilemma.training_games} of them "
            f"{'' if dilemma.training_paid else 'unpaid '}training, against "
            f"{dilemma.opponent.strategy}; mean payoffs {', '.join(means)}"
        )
        least, most = _range_of_points(dilemma)
    if "platformer" in protocol.tasks:
        yield (
            f"Platformer: {', '.join(platformer.play)}, {platformer.design} participants, "
            f"up to {platformer.time_limit_s} s each"
        )
    if (cells := len(protocol.cells())) > 1:
        yield f"Counterbalancing: complete after every {cells} participants"
    yield f"Questionnaire: {', '.join(item.id for item in protocol.items()) or 'none'}"
    yield f"Payment: {' to '.join(dict.fromkeys(payment.written(payment.due(p)) for p in (least, most)))}"
    if words := giveaway_words(protocol):
        yield f"Note: participants will read {', '.join(map(repr, words))}, which may tip them off"


def _range_of_points(dilemma: DilemmaSettings) -> tuple[int, int]:
    lows, highs = [game.s for game in dilemma.games], [game.t for game in dilemma.games]
    if dilemma.order == "random":  # any games may be the unpaid ones
        lows, highs = sorted(lows, reverse=True), sorted(highs)
    unpaid = 0 if dilemma.training_paid else dilemma.training_games
    return sum(lows[unpaid:]), sum(highs[unpaid:])
