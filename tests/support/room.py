"""A host and its scripted stations as real processes, and what must hold for their stores afterwards."""

import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext, suppress

from analysis.study import Study
from analysis.verification import verify_store
from experiment_protocols.errors import PlaylabError
from participants_db.records import read_gaze, read_record
from participants_db.sessions import list_sessions, sessions_by_uid
from participants_db.store import open_store
from tests.support.display import wait_for
from tests.support.network import HOST


class Program:
    """A `playlab` command that can be killed and run again."""

    def __init__(self, db, words, place=nullcontext, module="app", env=None):
        self.db, self._place, self._log, self._env = db, place, db.with_suffix(".log"), env
        self._command = [sys.executable, "-m", module, *map(str, words), "--db", str(db)]
        self.start()

    def start(self):
        with self._place(), self._log.open("w") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=subprocess.STDOUT, env=self._env
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        self.ended(130)

    def restart(self):
        self.kill()
        self.start()

    @property
    def running(self):
        return self.process.poll() is None

    @property
    def output(self):
        return self._log.read_text("utf-8")

    def printed(self, text):
        wait_for(lambda: not self.running or text in self.output, text)
        assert text in self.output, self.output

    def ended(self, status=0):
        """Its output."""
        wait_for(lambda: not self.running, f"the end of {self.db.name}")
        assert self.process.returncode == status and "Traceback" not in self.output, self.output
        return self.output


class TrialRoom:
    def __init__(self, folder, network):
        self.folder, self.network, self.db = folder, network, folder / "host.db"
        self.host, self.link, self.bots = None, None, []

    def open(self, protocol, seats, *options):
        words = ["host", "--protocol", protocol, "--seats", seats, *options]
        self.host = Program(self.db, words + ["--listen", HOST] * bool(self.network), self.place("host"))
        self.host.printed("\n")
        self.link = self.host.output.splitlines()[0]
        return self

    def add_bots(self, count, module="app"):
        for number in range(len(self.bots), len(self.bots) + count):
            db = self.folder / f"bot{number}.db"
            self.bots.append(Program(db, ["join", self.link, "--bot"], self.place(number), module))
        return self.bots[-count:]

    def place(self, name):
        return (lambda: self.network.inside(name)) if self.network else nullcontext

    def await_trials(self, count, db=None):
        wait_for(lambda: most_trials(db or self.db) >= count, f"trial {count}")

    def finish(self):
        """The rounds, once everyone has ended well and the stores agree."""
        for program in (*self.bots, self.host):
            program.ended()
        return check_stores(self.db, [bot.db for bot in self.bots])


@contextmanager
def trial_room(folder, network=None):
    room = TrialRoom(folder, network)
    try:
        yield room
    finally:
        for program in filter(None, [room.host, *room.bots]):
            program.kill()


def most_trials(db):
    with suppress(PlaylabError), open_store(db) as store:
        return max((len(read_record(store, each).trials) for each in list_sessions(store)), default=0)
    return 0


def check_stores(host_db, station_dbs):
    """The host holds exactly what each station recorded, and both sides of each round agree."""
    with open_store(host_db) as host:
        assert verify_store(host) >= len(station_dbs)
        for db in station_dbs:
            with open_store(db) as station:
                assert verify_store(station)
                for own in list_sessions(station):
                    [copy] = sessions_by_uid(host, [own.uid])
                    assert contents(station, own) == contents(host, copy), own.code
        rounds = Study(host, "pilot")["dilemma_trials"]
    paired = both_sides(rounds)
    assert (paired["partner_"] == paired["participant"]).all()
    assert paired["opponent_choice"].equals(paired["choice_"].fillna(paired["default_choice_"]))
    assert paired["opponent_points"].equals(paired["points_"])
    assert not rounds.duplicated(["participant", "trial"]).any()
    return rounds


def both_sides(rounds):
    """Each round beside the partner's, whose columns end in _."""
    left, right = ["partner", "trial"], ["participant", "trial"]
    return rounds.merge(rounds, left_on=left, right_on=right, suffixes=("", "_"))


def contents(store, session):
    record, gaze = read_record(store, session), read_gaze(store, session)
    parts = {name: value for name, value in vars(record).items() if name not in ("session", "exchanges")}
    return parts, session.progress, session.geometry, gaze and gaze.samples.tobytes()
