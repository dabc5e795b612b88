"""Drawing grey observations under numba: a copy of the background, with the sprites blended over it."""

import numpy as np

from analysis.agents.environment.stepping import inlined
from experiment_protocols.tasks.platformer import physics, poses
from experiment_protocols.tasks.platformer.compiled import kernel

# A sprite's two layers: how much of the picture shows through, out of 255, and the grey that it adds.
TRANSPARENCY, COLOUR = range(2)
# Rows of `geometry`: two for the scene's placement, then (shrink, radius, margin), then the enemies' feet.
_VIEW, _FIRST_ENEMY = 2, 3


@kernel
def draw(
    games: np.ndarray,
    backgrounds: np.ndarray,
    sprites: np.ndarray,
    geometry: np.ndarray,
    pictures: np.ndarray,
) -> None:
    """Fills a picture for each game.

    The art comes shrunk at every offset within a block of pixels: `backgrounds` is [down, right, y, x], and
    `sprites` is [sprite, down, right, layer, y, x].
    """
    for number in range(len(games)):
        _draw_one(games[number], backgrounds, sprites, geometry, pictures[number])


@inlined
def _draw_one(
    game: np.ndarray, backgrounds: np.ndarray, sprites: np.ndarray, geometry: np.ndarray, picture: np.ndarray
) -> None:
    shrink, radius, margin = geometry[_VIEW, 0], geometry[_VIEW, 1], geometry[_VIEW, 2]
    player_left, player_top = poses.sprite_corner(game[physics.X], game[physics.Y], geometry)
    left = player_left + poses.SPRITE_SIZE // 2 - radius if radius else 0
    top = player_top + poses.SPRITE_SIZE // 2 - radius if radius else 0
    (row, down), (column, right) = divmod(-top - margin, shrink), divmod(-left - margin, shrink)
    _copy(backgrounds[down, right], -column, -row, picture)
    for enemy in range(len(geometry) - _FIRST_ENEMY):
        if not game[physics.REMOVED] >> enemy & 1:
            feet = geometry[_FIRST_ENEMY + enemy]
            x, y = poses.sprite_corner(feet[0], feet[1], geometry)
            _blend(sprites[poses.ENEMY_SPRITE], x - left, y - top, picture)
    _blend(sprites[poses.player_sprite(game)], player_left - left, player_top - top, picture)


# Both loops run over slices from 0. numba then knows that no index is negative, and can vectorise them.


@inlined
def _copy(background: np.ndarray, left: int, top: int, picture: np.ndarray) -> None:
    for y in range(len(picture)):
        source, target = background[top + y, left:], picture[y]
        for x in range(len(target)):
            target[x] = source[x]


@inlined
def _blend(sprite: np.ndarray, left: int, top: int, picture: np.ndarray) -> None:
    (height, width), shrink = picture.shape, len(sprite)
    if -poses.SPRITE_SIZE < left < width * shrink and -poses.SPRITE_SIZE < top < height * shrink:
        (row, down), (column, right) = divmod(top, shrink), divmod(left, shrink)
        layers, first = sprite[down, right], max(-column, 0)
        for y in range(max(-row, 0), min(layers.shape[1], height - row)):
            transparency, colour = layers[TRANSPARENCY, y, first:], layers[COLOUR, y, first:]
            target = picture[row + y, column + first :]
            for x in range(min(len(target), len(colour))):
                # Exact where the sprite is clear or solid.
                target[x] = ((target[x] * transparency[x] + 255) >> 8) + colour[x]
