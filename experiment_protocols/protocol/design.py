"""A study's design: one resolved protocol for each of its conditions."""

from dataclasses import dataclass
from typing import Any

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.fingerprints import digest
from experiment_protocols.protocol.groups import fewest_seats
from experiment_protocols.protocol.resolved import Protocol


@dataclass(frozen=True)
class Design:
    conditions: tuple[Protocol, ...]  # in the order of their `condition_number`; one without factors
    notes: tuple[str, ...] = ()  # what reading its files left out

    @property
    def name(self) -> str:
        return self.conditions[0].name

    @property
    def counter_name(self) -> str:
        """Sessions that share this share a counter. Only a change to what is balanced starts a new one."""
        balanced = [list(self.conditions[0].factors.items()), [each.variables for each in self.conditions]]
        return f"{self.name}-{digest(balanced)}"

    @property
    def cell_count(self) -> int:
        return sum(len(protocol.cells) for protocol in self.conditions)

    @property
    def in_groups(self) -> bool:
        """Whether people play each other in any condition. Conditions are then assigned by group."""
        return any(protocol.pairs_people for protocol in self.conditions)

    @property
    def fewest_seats(self) -> int:
        return max(fewest_seats(protocol.assign()) for protocol in self.conditions) if self.in_groups else 1

    def check_seats(self, seats: int) -> None:
        """Raises unless everyone in a group of this size has a person to play in every round."""
        if self.in_groups and seats % 2:
            raise PlaylabError(
                f"In {self.name} people play in pairs, and {seats} is an odd number. "
                f"Give {seats - 1 or seats + 1} seats, or any other even number."
            )
        if seats < self.fewest_seats:
            raise PlaylabError(
                f"In {self.name} nobody may meet the same person twice, which takes {self.fewest_seats} "
                "seats. Give that many, or play fewer rounds or supergames."
            )

    def only_settings(self, task: str) -> Any:
        """The task's settings, for a model or an agent, which plays one block of one condition."""
        blocks = (block for protocol in self.conditions for block in protocol.blocks_of(task))
        found = {digest(block.rules.fingerprinted(block)): block.settings for block in blocks}
        if len(found) != 1:
            has = f"{len(found)} blocks or conditions whose {task} differs" if found else f"no {task}"
            raise PlaylabError(
                f"The protocol {self.name} has {has}. Give --protocol one that has a single {task}."
            )
        return next(iter(found.values()))
