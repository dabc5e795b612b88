import sys

import pytest

from tests.support.protocols import among_people, protocol_file
from tests.support.room import both_sides, most_trials, trial_room

ROUNDS = 40


@pytest.mark.skipif(sys.platform != "win32", reason="tests/app/room has this for other systems")
def test_two_stations_play_through_a_kill_of_one(tmp_path):
    """The host is not killed, since Wine 8 does not always free a killed program's port."""
    changes = among_people("fixed", games=[[50, 32, 25, 12]] * ROUNDS, feedback_s=0.2)
    (folder := tmp_path / "Çağrı лаб").mkdir()
    with trial_room(folder) as room:
        first, second = room.open(protocol_file(folder, None, **changes), 2, "--pilot").add_bots(2)
        room.await_trials(3, first.db)
        first.restart()
        room.await_trials(most_trials(second.db) + 3, second.db)
        rounds = room.finish()
    assert len(both_sides(rounds)) == len(rounds) == 2 * ROUNDS and not rounds["substitute"].any()
