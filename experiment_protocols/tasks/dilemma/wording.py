"""The parts of the dilemma's texts that follow its settings."""

from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.wording import shipped_language
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

EXAMPLE_POINTS = 1000


def placeholders(block: AssignedBlock) -> dict[str, object]:
    settings: DilemmaSettings = block.settings
    text, other = block.raw_text, _other_player(block)
    first, second = settings.moves or ("1", "2")
    sides = ["on_left", "on_right"][:: -1 if block.levels.get("flip_sides") else 1]
    own_side, other_side = ("", "") if settings.flip_sides == "round" else map(text, sides)
    payment = block.protocol.payment
    # An example of 1000 points would promise far too much where a point is worth a lot.
    rate_points = next((points for points in (10, 100) if points * payment.per_point >= 1), EXAMPLE_POINTS)
    by_key = settings.answer_by == "key"
    return {
        "computer": _other_label(block),
        "other": other,
        "Other": other[:1].upper() + other[1:],
        "move_1": first,
        "move_2": second,
        "cooperate": first,  # after a choice, the round's own name for that move of the other's
        "defect": second,
        "key_1": key_caption(block, settings.keys[0]),
        "key_2": key_caption(block, settings.keys[1]),
        "own_side": own_side,
        "other_side": other_side,
        "money": payment.rate(EXAMPLE_POINTS),
        "rate_points": rate_points,
        "rate_money": payment.rate(rate_points),
        "table_changes": _table_changes(block),
        "how_to_choose": text("dilemma_by_key" if by_key else "dilemma_by_click"),
        "after_choosing": text("dilemma_with_feedback" if settings.feedback else "dilemma_no_feedback"),
        "payment_rule": _payment_rule(block),
        "worked_example": text("dilemma_example"),
        "example_own": settings.example[3][0],
        "example_other": settings.example[3][1],
        "seconds": f"{settings.deadline_s:g}",
        "timeout_rule": _timeout_rule(block),
        "percent": f"{100 * settings.continuation:g}",
        "series_count": settings.supergames,
        "series_length": text(
            "dilemma_fixed_length" if settings.supergame_rounds else "dilemma_random_length"
        ),
        "series_rounds": settings.supergame_rounds,
        "paid_rounds": settings.paid_rounds,
        "matching_rule": text(f"matching_{settings.opponent.matching.replace('-', '_')}"),
        "rematched": text("rematched_by_series" if settings.supergames else "rematched_by_round"),
    }


def instructions(block: AssignedBlock) -> list[str]:
    """The main text, and a page for each setting that a participant must know of."""
    settings: DilemmaSettings = block.settings
    unpaid = not settings.training_paid or settings.paid_rounds is not None
    pages = {
        "dilemma_instructions": True,
        "dilemma_people": settings.opponent.is_human,
        "dilemma_hover": settings.reveal_on_hover,
        "dilemma_series": settings.supergames,
        "dilemma_fixation": settings.fixation_s,
        "dilemma_deadline": settings.deadline_s,
        "dilemma_questions": settings.questions,
        "dilemma_unpaid" if unpaid else "dilemma_practice": settings.has_practice,
    }
    return [block.text(key, count=settings.training_games) for key, shown in pages.items() if shown]


def debrief(block: AssignedBlock) -> str:
    """Where the blocks have different kinds of opponent, each sentence speaks of some rounds only."""
    blocks = [each for each in block.protocol.assign() if isinstance(each.settings, DilemmaSettings)]
    mixed = len({_opponent_kind(each.settings) for each in blocks}) > 1
    return block.raw_text(f"debrief_{'some_' * mixed}{_opponent_kind(block.settings)}")


def _opponent_kind(settings: DilemmaSettings) -> str:
    if settings.opponent.is_human:
        return "people"
    return "fixed_program" if settings.opponent.strategy in ("random", "sequence") else "program"


def key_caption(block: AssignedBlock, key: str) -> str:
    return key if len(key) == 1 else block.raw_text(f"key_{key.lower()}")


def _other_label(block: AssignedBlock) -> str:
    """Over the table. A label of the lab's own stands, whoever the other player is."""
    label = block.raw_text("computer")
    return block.raw_text("person") if block.settings.opponent.is_human and shipped_language(label) else label


def _other_player(block: AssignedBlock) -> str:
    """In running text. The lab's own English label is made to fit there, unless `other` is given."""
    label, other = _other_label(block), block.raw_text("other")
    if block.settings.opponent.is_human and shipped_language(other):
        other = block.raw_text("other_person")
    if shipped_language(label) or shipped_language(other) != "en":
        return other
    first_word = label.split()[0] if label.split() else ""
    if first_word in ("The", "A", "An", "Another", "Your"):
        return label[0].lower() + label[1:]
    return f"the {label[0].lower()}{label[1:]}" if first_word in ("Other", "Partner", "Opponent") else label


def _table_changes(block: AssignedBlock) -> str:
    settings: DilemmaSettings = block.settings
    flips = "round" in (settings.flip_rows, settings.flip_columns, settings.flip_sides)
    if len(set(settings.all_games)) == 1 and not flips:
        return block.raw_text("dilemma_same_table")
    return block.raw_text("dilemma_table_by_series" if settings.supergames else "dilemma_table_by_round")


def _payment_rule(block: AssignedBlock) -> str:
    settings: DilemmaSettings = block.settings
    if not block.protocol.payment.per_point or settings.paid_rounds == 0:
        return ""
    drawn = {None: "dilemma_pay_all", 1: "dilemma_pay_one"}.get(settings.paid_rounds, "dilemma_pay_drawn")
    losses = any(min(game) < 0 for game in settings.shown_payoffs)
    keys = [drawn, *["dilemma_rate"] * settings.show_money, *["dilemma_losses"] * losses]
    return " ".join(map(block.raw_text, keys))


def _timeout_rule(block: AssignedBlock) -> str:
    """A move that a timeout brings is stated as this participant knows it."""
    settings: DilemmaSettings = block.settings
    if settings.on_timeout == "no-points" and settings.opponent.is_human:
        return block.raw_text("timeout_no_points_for_both")
    if settings.on_timeout not in ("cooperate", "defect"):
        return block.raw_text(f"timeout_{settings.on_timeout.replace('-', '_')}")
    flipped = (block.levels["cooperation_label"] - 1) ^ block.levels.get("flip_rows", 0)
    second = (settings.on_timeout == "defect") ^ (flipped and not settings.moves)
    return block.raw_text("timeout_move").replace("{move}", "{move_2}" if second else "{move_1}")
