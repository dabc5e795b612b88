"""The cells of a design, and the order in which a station hands them out."""

from collections.abc import Sequence
from typing import NamedTuple


class Cell(NamedTuple):
    games: tuple[str, ...]  # platformer versions, in the order played
    cooperation_label: int  # the button, 1 or 2, that cooperates


def williams_orders(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Orders in which each name takes each place, and follows each other name, equally often."""
    count = len(names)
    first = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(count)]
    orders = [tuple(names[(place + shift) % count] for place in first) for shift in range(count)]
    if count % 2 and count > 1:
        orders += [order[::-1] for order in orders]
    return orders


def crossed(orders: Sequence[tuple[str, ...]], labels: Sequence[int]) -> list[Cell]:
    """Every order with every label, arranged so that a part-filled design is balanced on both."""
    return [
        Cell(order, labels[(place + lap) % len(labels)])
        for lap in range(len(labels))
        for place, order in enumerate(orders)
    ]


def cell_for_slot(slot: int, cells: int, station: int, stations: int) -> int:
    """Each station cycles through all cells from its own start, so that merged stores stay level."""
    return (slot + (station - 1) * cells // stations) % cells
