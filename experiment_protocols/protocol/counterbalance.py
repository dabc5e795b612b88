"""The cells of a design, and the order in which a station hands them out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from experiment_protocols.seeds import shuffled

Level = int | str | tuple[str, ...]
Variable = tuple[str, tuple[Level, ...]]  # its name and its levels


class Cell(NamedTuple):
    order: tuple[str, ...]  # of the blocks
    levels: Mapping[str, Mapping[str, Level]]  # by block, then by variable


def williams_orders(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Orders in which each name takes each place, and follows each other name, equally often."""
    count = len(names)
    first = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(count)]
    orders = [tuple(names[(place + shift) % count] for place in first) for shift in range(count)]
    if count % 2 and count > 1:
        orders += [order[::-1] for order in orders]
    return orders


def crossed(variables: Sequence[Variable]) -> list[tuple[Level, ...]]:
    """Every combination of levels, arranged so that a part-filled design is balanced on each variable."""
    cells: list[tuple[Level, ...]] = [()]
    for _, levels in variables:
        cells = [
            (*cell, levels[(place + lap) % len(levels)])
            for lap in range(len(levels))
            for place, cell in enumerate(cells)
        ]
    return cells


def cell_for_slot(slot: int, cells: int, station: int, stations: int) -> int:
    """Each station cycles through all cells from its own start, so that merged stores stay level."""
    return (slot + (station - 1) * cells // stations) % cells


class SlotCounter(NamedTuple):
    """One station's walk through a design. Its slots count from 0."""

    design: str
    conditions: int
    station: int
    stations: int

    def condition(self, slot: int) -> int:
        """Each run of as many slots as there are conditions holds every one of them, shuffled."""
        order = shuffled(range(self.conditions), 0, self.design, slot // self.conditions)
        return order[cell_for_slot(slot, self.conditions, self.station, self.stations)]

    def cell(self, slot: int, cells: int) -> int:
        """Among those of the slot's condition. Conditions start at different cells, to level early."""
        return cell_for_slot(
            slot // self.conditions + self.condition(slot), cells, self.station, self.stations
        )
