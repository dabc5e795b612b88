"""Physical keys: their US names, and what the local keyboard prints on them."""

import pygame

# Where pygame has two names for a key, the later one in the alphabet wins.
_NAMES = {
    getattr(pygame, name): name.removeprefix("KSCAN_") for name in dir(pygame) if name.startswith("KSCAN_")
}
_SCANCODES = 512
_LETTERS = range(ord("!"), 0x1100)  # Latin to Georgian


def key_name(scancode: int) -> str:
    return _NAMES.get(scancode, f"SCANCODE_{scancode}")


def key_caps() -> dict[str, str]:
    """The character on each key that has one, by the key's US name. Needs an open window."""
    # pygame's only way from the layout to scancodes: this tuple looks a character's scancode up in itself.
    scancode_of = pygame.key.ScancodeWrapper(range(_SCANCODES))  # type: ignore[arg-type]
    caps = {key_name(scancode_of[code]): chr(code) for code in _LETTERS if scancode_of[code]}
    turkish = "ı" in caps.values()  # then I is another key's capital
    return {name: "İ" if turkish and cap == "i" else cap.upper() for name, cap in caps.items()}
