"""Copying a background and blending sprites over it, SPAN pixels at a time.

Rows this short never reach the vector part of a loop that numba compiles, which then takes five times as
long. So the two innermost steps are written in LLVM's own vectors, which it compiles for any processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from analysis.agents.stepping import inlined
from experiment_protocols.tasks.platformer import physics, poses
from experiment_protocols.tasks.platformer.compiled import kernel

SPAN = (
    poses.SPRITE_SIZE
)  # no picture is narrower, and a sprite has this much clear space on its left and right
KEEP, COLOUR = range(2)  # a sprite's layers: how much of the picture stays, out of 255, and what is added

# The rows of a lens. The first two are the scene's placement, and the enemies' feet come last.
_WINDOW, _ENEMIES = 2, 3
_intrinsic: Any = intrinsic  # its own type leaves out that numba supplies the first argument
_BYTES, _WORDS = ir.VectorType(ir.IntType(8), SPAN), ir.VectorType(ir.IntType(16), SPAN)


@kernel
def draw(
    games: np.ndarray, backgrounds: np.ndarray, sprites: np.ndarray, lens: np.ndarray, pictures: np.ndarray
) -> None:
    """Backgrounds are [down, right, y, x] and sprites [sprite, down, right, layer, y, x], all contiguous."""
    for number in range(len(games)):
        _draw_one(games[number], backgrounds, sprites, lens, pictures[number])


@inlined
def _draw_one(
    game: np.ndarray, backgrounds: np.ndarray, sprites: np.ndarray, lens: np.ndarray, picture: np.ndarray
) -> None:
    shrink, reach, margin = lens[_WINDOW, 0], lens[_WINDOW, 1], lens[_WINDOW, 2]
    player_left, player_top = poses.sprite_corner(game[physics.X], game[physics.Y], lens)
    left = player_left + poses.SPRITE_SIZE // 2 - reach if reach else 0
    top = player_top + poses.SPRITE_SIZE // 2 - reach if reach else 0
    (row, down), (column, right) = _in_blocks(-top - margin, shrink), _in_blocks(-left - margin, shrink)
    _copy(backgrounds[down, right], -column, -row, picture)
    for enemy in range(len(lens) - _ENEMIES):
        if not game[physics.REMOVED] >> enemy & 1:
            x, y = poses.sprite_corner(lens[_ENEMIES + enemy, 0], lens[_ENEMIES + enemy, 1], lens)
            _blend(sprites[poses.ENEMY_SPRITE], x - left, y - top, picture)
    _blend(sprites[poses.player_sprite(game)], player_left - left, player_top - top, picture)


@inlined
def _in_blocks(pixels: int, shrink: int) -> tuple[int, int]:
    return (pixels, 0) if shrink == 1 else divmod(pixels, shrink)  # dividing is slow enough to show


@inlined
def _copy(background: np.ndarray, left: int, top: int, picture: np.ndarray) -> None:
    (height, width), stride = picture.shape, background.shape[1]
    for step in range(0, width, 3 * SPAN):  # three spans in one pass cover the usual crop
        last = width - SPAN
        one, two, three = min(step, last), min(step + SPAN, last), min(step + 2 * SPAN, last)
        for y in range(height):
            there, here = y * width, (top + y) * stride + left
            _copy_span(picture, there + one, background, here + one)
            _copy_span(picture, there + two, background, here + two)
            _copy_span(picture, there + three, background, here + three)


@inlined
def _blend(offsets: np.ndarray, left: int, top: int, picture: np.ndarray) -> None:
    (height, width), shrink = picture.shape, len(offsets)
    if -poses.SPRITE_SIZE < left < width * shrink and -poses.SPRITE_SIZE < top < height * shrink:
        (row, down), (column, right) = _in_blocks(top, shrink), _in_blocks(left, shrink)
        keep, colour = offsets[down, right, KEEP], offsets[down, right, COLOUR]
        x = min(max(column, 0), width - SPAN)
        for y in range(max(-row, 0), min(len(keep), height - row)):
            _blend_span(picture, (row + y) * width + x, keep, colour, y * keep.shape[1] + SPAN + x - column)


def _span(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [place]), _BYTES.as_pointer())


@_intrinsic
def _copy_span(typing: Any, target: Any, there: Any, source: Any, here: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pixels = builder.load(_span(context, builder, source, values[2], values[3]), align=1)
        builder.store(pixels, _span(context, builder, target, values[0], values[1]), align=1)

    return types.void(target, types.intp, source, types.intp), build


@_intrinsic
def _blend_span(typing: Any, target: Any, there: Any, keep: Any, colour: Any, here: Any) -> Any:
    """target = ((target * keep + 255) >> 8) + colour, which is exact where a sprite is clear or solid."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _span(context, builder, target, values[0], values[1])
        layers = (_span(context, builder, keep, layer, values[4]) for layer in values[2:4])
        old, share, added = (builder.zext(builder.load(span, align=1), _WORDS) for span in (place, *layers))
        kept = builder.lshr(builder.add(builder.mul(old, share), _WORDS([255] * SPAN)), _WORDS([8] * SPAN))
        builder.store(builder.trunc(builder.add(kept, added), _BYTES), place, align=1)

    return types.void(target, types.intp, keep, colour, types.intp), build
