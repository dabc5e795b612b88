import numpy as np
import pytest

from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.drawing import draw_level, scene_of
from experiment_protocols.tasks.platformer.levels import TILE, parse_level
from experiment_protocols.tasks.platformer.versions import Version, rgb
from tests.support.platformer import CASTLE, ORIGINAL, PLAYGROUND, VERSIONS, play_live

THESIS_COLOURS = {
    "NG": {"S": "white", "P": "green", "H": "blue", "E": "black", "^": "grey"},
    "NRG": {"S": "white", "P": "black", "H": "grey", "E": "green", "^": "blue"},
}


def tile_of(picture, cell):
    return picture[cell.row * TILE :, cell.column * TILE :][:TILE, :TILE]


def luminance(colour):
    return ((np.asarray(colour) / 255) ** 2.2) @ (0.2126, 0.7152, 0.0722)


def test_every_version_but_reversed_keys_looks_different():
    pictures = {name: draw_level(CASTLE, version) for name, version in VERSIONS.items()}
    assert (pictures["OG"].shape, pictures["OG"].dtype) == ((360, 504, 3), np.uint8)
    assert np.array_equal(pictures.pop("RG"), pictures["OG"])
    assert len({picture.tobytes() for picture in pictures.values()}) == len(pictures)


@pytest.mark.parametrize("name", THESIS_COLOURS)
def test_boxes_have_the_thesis_s_colours_and_stand_out(name):
    picture = draw_level(CASTLE, VERSIONS[name])
    behind = luminance(picture[20, 200])
    for tile, colour in THESIS_COLOURS[name].items():
        assert all(tuple(tile_of(picture, cell)[5, 6]) == rgb(colour) for cell in CASTLE.find(tile))
        darker, lighter = sorted((luminance(rgb(colour)), behind))
        assert (lighter + 0.05) / (darker + 0.05) > 2


def test_masked_ladders_are_drawn_exactly_as_stone_would_be():
    walls = parse_level("\n".join(CASTLE.rows).replace("H", "#"))
    assert np.array_equal(draw_level(CASTLE, VERSIONS["LG"]), draw_level(walls, ORIGINAL))


def test_false_princesses_look_like_the_real_one():
    picture = draw_level(CASTLE, VERSIONS["MG"])
    assert len({tile_of(picture, cell)[:8].tobytes() for cell in CASTLE.find("PFU")}) == 1


def test_no_two_ladders_look_alike_when_similarity_is_masked():
    picture = draw_level(CASTLE, VERSIONS["SG"])
    assert len({tile_of(picture, cell).tobytes() for cell in CASTLE.find("H")}) == 5


def test_a_removed_enemy_is_not_drawn():
    scene, state = scene_of(CASTLE, ORIGINAL), physics.new_state(*CASTLE.start)
    state[physics.REMOVED] = 0b10
    frame = scene.draw(state)
    gone = [np.array_equal(tile_of(frame, c), tile_of(scene.background, c)) for c in CASTLE.find("E")]
    assert gone == [False, True, False, False, False, False]


@pytest.mark.parametrize(
    ("gravity", "turns", "key", "on_screen"),
    [("down", 0, "D", (1, 0)), ("right", 1, "W", (0, -1)), ("up", 2, "A", (-1, 0)), ("left", 3, "S", (0, 1))],
)
def test_turned_gravity_turns_the_picture_and_keys_keep_their_directions(gravity, turns, key, on_screen):
    version = Version(gravity=gravity)
    assert np.array_equal(draw_level(PLAYGROUND, version), np.rot90(draw_level(PLAYGROUND, ORIGINAL), turns))
    games = (play_live(PLAYGROUND, version, 9, [(0, key, "down")], ticks) for ticks in (0, 1))
    before, after = (scene_of(PLAYGROUND, version).figures(game.state)[-1][1:] for game in games)
    assert tuple(np.subtract(after, before)) == on_screen
