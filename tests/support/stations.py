"""Stations' stores, filled quickly with scripted sessions that verify."""

import hashlib
import os
import time
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
from sqlalchemy import select

from experiment_protocols.equipment.gaze import blank_samples
from experiment_protocols.equipment.station import Station
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.tasks.dilemma.match import Match
from experiment_protocols.tasks.platformer.game import Game
from experiment_protocols.tasks.platformer.task import game_order
from participants_db import schema
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.payments import accounts, pay
from participants_db.recording.recorder import Recorder
from participants_db.records import last_time_ms, read_gaze, read_record
from participants_db.sessions import find_session, list_sessions
from tests.support.protocols import record_round

SCREEN = (1920, 1080)
quick = cache(lambda: load_protocol("quick"))


def enrolled(store, code=None, number=1, stations=1, kind="participant", protocol=None):
    station = Station(number=number, stations=stations)
    return enrol(store, Enrolment(protocol or quick(), kind, station, code))


def play(store, code, until_trial=None, label=1, answer="Инженер", samples=50):
    """One start: up to that trial, or else to the end of the session."""
    session = find_session(store, code)
    [dilemma], now = session.blocks_of("dilemma"), (last_time_ms(store, session) or 0) + 1000
    match = Match(dilemma)
    with Recorder(store, session) as recorder:
        for trial in recorder.record.trials:
            match.play(trial.data["label"])
        recorder.started(now)
        if session.geometry is None:
            geometry = session.station.geometry(SCREEN, SCREEN)
            recorder.screen(geometry, {"dilemma": dilemma.rules.aois(dilemma, geometry)})
        recorder.block = "dilemma"
        while not match.finished and recorder.next_trial <= (until_trial or recorder.next_trial):
            recorder.event(now, "trial_onset", trial=recorder.next_trial)
            record_round(recorder, match, label, now, now + 900)
            recorder.gaze(gaze(now, 900, samples), "simulated")
            now += 1000
        if until_trial is None:
            _play_games(recorder, session, now)
            for block in session.blocks_of("questionnaire"):
                recorder.block = block.name
                recorder.answers(now, {"occupation": answer})
            recorder.end_as("finished")
    return find_session(store, code)


def finished(store, code=None, **station):
    return play(store, enrolled(store, code, **station).code)


def with_points(store, points):
    """A participant who left after one trial that was worth this much."""
    session = enrolled(store)
    with Recorder(store, session) as recorder:
        recorder.block = "dilemma"
        recorder.trial(0, 900, Match(session.blocks_of("dilemma")[0]).play(1)._asdict(), paid_points=points)
    return find_session(store, session.code)


def gaze(start_ms, duration_ms, count, x_px=500.0):
    samples = blank_samples(count)
    samples["time_ms"] = start_ms + np.arange(count) * duration_ms / count
    samples["x_px"] = samples["y_px"] = x_px
    return samples


def pay_up(store, code, name=""):
    return pay(store, code, accounts(store, [find_session(store, code)])[0].owed, name)


def recordings(store):
    """What each session recorded, by uid, in a form that two stores can be compared by."""
    found = {}
    for session in list_sessions(store):
        record, samples = read_record(store, session), read_gaze(store, session)
        found[session.uid] = vars(record) | {
            "session": (session.status, session.cell, session.geometry),
            "gaze": samples and samples.samples.tobytes(),
        }
    return found


def all_rows(store):
    with store.reading() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in schema.metadata.tables.items()
        }


def fingerprints(folder):
    """Of every file but SQLite's index of its log, which holds no data."""
    files = (file for file in folder.rglob("*") if file.is_file() and not file.name.endswith("-shm"))
    return {file: hashlib.blake2b(file.read_bytes()).hexdigest() for file in files}


def files_holding(folder, text):
    wanted = text.lower().encode()
    return [file for file in folder.rglob("*") if file.is_file() and wanted in file.read_bytes().lower()]


@contextmanager
def time_zone(name):
    try:
        with patch.dict(os.environ, TZ=name):
            time.tzset()
            yield
    finally:
        time.tzset()


def _play_games(recorder, session, now):
    [block] = session.blocks_of("platformer")
    settings, recorder.block = block.settings, block.name
    for name in game_order(block):
        game = Game(settings.level, settings.versions[name], settings.time_limit_s)
        game.key(100.5, "D", "down")
        game.key(400.25, "D", "up")
        game.advance_to(10**6)
        recorder.game_progress(recorder.game_started(now, name), game.hand_over())
