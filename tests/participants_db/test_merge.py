import random
import shutil
from collections import Counter

import pytest

from analysis.verification import first_mismatch
from app.cli.main import main
from experiment_protocols.errors import PlaylabError
from experiment_protocols.key_log import GameLog
from participants_db.enrolment.enrol import dismiss
from participants_db.enrolment.slots import reinstate
from participants_db.erasure import erase
from participants_db.merging.merge import merge
from participants_db.merging.session import MergeOptions, merge_session
from participants_db.notes import add_note, notes_of
from participants_db.payments import accounts, ledger
from participants_db.recording.recorder import Recorder
from participants_db.schema import metadata
from participants_db.sessions import find_session, list_sessions
from participants_db.storage.backup import back_up
from participants_db.storage.copies import backups_of
from participants_db.store import open_store, open_untouched
from tests.support.damage import commits_held_in_the_log, zero_pages
from tests.support.stations import (
    all_rows,
    enrolled,
    files_holding,
    fingerprints,
    finished,
    pay_up,
    play,
    recordings,
)

SECOND = {"number": 2, "stations": 2}


def codes(store):
    return [session.code for session in list_sessions(store)]


def test_everything_arrives_once_however_often_it_is_merged(one, two):
    finished(one, stations=2)
    session = finished(two, **SECOND)
    add_note(two, session, "Wears glasses")
    pay_up(two, session.code, "A Name")
    expected = recordings(one) | recordings(two)
    sizes = {name: len(all_rows(one)[name] + all_rows(two)[name]) for name in metadata.tables}

    assert merge(one, two).codes("added") == ["P2-001"]
    merged = all_rows(one)
    assert merge(one, two).codes("unchanged") == ["P2-001"]

    assert all_rows(one) == merged
    assert {name: len(rows) for name, rows in merged.items()} == sizes
    assert recordings(one) == expected
    assert notes_of(one, find_session(one, "P2-001")) == notes_of(two, session)
    assert [first_mismatch(one, session) for session in list_sessions(one)] == [None, None]


def test_later_progress_is_taken_and_an_old_backup_does_not_undo_it(one, two):
    with Recorder(two, play(two, enrolled(two).code, until_trial=2)):
        merge(one, two)
        old = back_up(two)
    assert find_session(one, "P001").status == "interrupted"
    play(two, "P001")
    assert merge(one, two).codes("updated") == ["P001"]
    with open_untouched(old) as source:
        assert merge(one, source).codes("unchanged") == ["P001"]
    assert recordings(one) == recordings(two)


def test_clashing_codes_are_reported_and_the_remedy_works(one, two, capsys):
    ours = finished(one)
    pay_up(two, finished(two, "p001").code)
    finished(two)
    command = ["merge", str(two), "--db", str(one)]
    assert main(command) == 1
    assert "these codes: p001. Merge it again with --suffix" in capsys.readouterr().err
    assert (codes(one), ledger(one)) == (["P001", "P002"], [])
    assert main([*command, "--suffix", "B"]) == main(command) == 0
    assert codes(one) == ["P001", "P002", "p001-B"]
    assert find_session(one, "P001") == ours
    assert [entry.code for entry in ledger(one)] == ["p001-B"]


def test_two_stations_left_as_number_one_merge_and_are_levelled_by_the_next_people(one, two):
    for store in (one, two):
        for _ in range(3):
            enrolled(store)
    cells = {session.uid: session.cell for store in (one, two) for session in list_sessions(store)}
    assert merge(one, two, MergeOptions(suffix="B")).shared_number == 1
    assert {session.uid: session.cell for session in list_sessions(one)} == cells
    enrolled(one), enrolled(one)
    assert list(Counter(session.cell_number for session in list_sessions(one)).values()) == [4, 4]


def test_a_session_continued_in_both_stores_is_never_overwritten_unasked(one, two):
    play(two, enrolled(two).code, until_trial=1)
    merge(one, two)
    play(one, "P001", until_trial=2, label=2)
    play(two, "P001", label=1)
    ours = recordings(one)
    assert merge(one, two).codes("diverged") == ["P001"]
    assert recordings(one) == ours
    assert merge(one, two, MergeOptions(replace=["p001"])).codes("updated") == ["P001"]
    assert recordings(one) == recordings(two)
    with open_store(backups_of(one.path)[0]) as before:
        assert recordings(before) == ours


@pytest.mark.parametrize("where", ["source", "target"])
def test_an_erasure_in_either_store_stands_and_the_other_stores_payment_is_kept(one, two, where):
    play(two, enrolled(two).code, answer="Zdravka")
    merge(one, two)
    erasing, paying = (two, one) if where == "source" else (one, two)
    paid = pay_up(paying, "P001", "Zdravka")
    erase(erasing, find_session(erasing, "P001"))
    outcome = merge(one, two)
    assert (outcome.erased, outcome.codes("erased")) == ((1, []) if where == "source" else (0, ["P001"]))
    assert (codes(one), files_holding(one.path.parent, "Zdravka")) == ([], [])
    assert [(entry.minor_units, entry.code, entry.points) for entry in ledger(one)] == [
        (paid.minor_units, None, None)
    ]


def test_the_command_lists_the_backups_that_hold_someone_whose_erasure_it_brought(one, two, capsys):
    session = finished(two)
    merge(one, two)
    copy = back_up(one)
    erase(two, session)
    assert main(["merge", str(two), "--db", str(one)]) == 0
    assert str(copy) in capsys.readouterr().out


def test_an_erasure_that_arrives_before_the_session_bars_it(one, two):
    session = finished(two)
    old = back_up(two)
    erase(two, session)
    merge(one, two)
    with open_untouched(old) as source:
        assert merge(one, source).codes("erased") == ["P001"]
    assert codes(one) == []


def test_an_exclusion_stands_until_someone_takes_it_back(one, two):
    session = finished(two)
    merge(one, two)
    dismiss(one, find_session(one, "P001"), "excluded", "Slept")
    merge(one, two), merge(two, one)
    assert [find_session(store, "P001").dismissal_reason for store in (one, two)] == ["Slept", "Slept"]
    assert enrolled(two).cell == session.cell
    reinstate(two, session)
    merge(two, one)
    assert merge(one, two).shared_number is None
    assert [find_session(store, "P001").status for store in (one, two)] == ["finished", "finished"]
    assert [enrolled(two).cell != session.cell for _ in range(2)] == [True, True]


def test_a_source_is_left_untouched_even_with_the_log_of_a_crash(one, two, tmp_path):
    with commits_held_in_the_log(two.path):
        finished(two)
        crashed = shutil.copytree(two.path.parent, tmp_path / "crashed")
    before = fingerprints(crashed)
    assert main(["merge", str(crashed / "lab.db"), "--db", str(one)]) == 0
    assert fingerprints(crashed) == before
    assert recordings(one) == recordings(two)


def test_a_bad_source_is_refused_before_anything_is_made(two, tmp_path, capsys):
    assert main(["merge", str(two), str(tmp_path / "typo.db"), "--db", str(tmp_path / "all.db")]) == 1
    assert "no store at" in capsys.readouterr().err
    assert not (tmp_path / "all.db").exists()


def test_merging_into_itself_or_beside_a_running_session_is_refused(one, two):
    with pytest.raises(PlaylabError, match="into itself"):
        merge(one, one)
    with Recorder(one, enrolled(one)), pytest.raises(PlaylabError, match="P001 is running"):
        merge(one, two)


@pytest.mark.parametrize("seed", range(4))
def test_whatever_two_stations_do_they_agree_after_merging_both_ways(one, two, seed):
    rng, erased, excluded, receipts = random.Random(seed), set(), set(), set()
    for _ in range(30):
        (store, number), (other, _) = rng.sample([(one, 1), (two, 2)], 2)
        account = rng.choice(accounts(store) or [None])
        session = account and account.session
        match rng.choice(["enrol", "play", "play", "pay", "pay", "exclude", "erase", "merge", "merge"]):
            case "merge":
                outcome = merge(store, other)
                assert (outcome.codes("clashing"), outcome.codes("diverged"), outcome.shared_number) == (
                    [],
                    [],
                    None,
                )
            case "play" if session and session.resumable and not account.merged:
                play(store, session.code, until_trial=rng.choice([2, 4, None]))
            case "pay" if account and account.payable:
                receipts.add(pay_up(store, session.code).receipt)
            case "exclude" if session:
                dismiss(store, session, "excluded", "Slept")
                excluded.add(session.uid)
            case "erase" if session:
                erase(store, session)
                erased.add(session.uid)
            case _:
                play(store, enrolled(store, number=number, stations=2).code, until_trial=1)
    merge(one, two), merge(two, one)
    assert recordings(one) == recordings(two)
    assert ledger(one) == ledger(two)
    assert {entry.receipt for entry in ledger(one)} == receipts
    assert not erased & recordings(one).keys()
    assert {session.uid for session in list_sessions(one) if session.dismissal} == excluded - erased


def test_the_advice_for_a_clash_names_an_ending_that_works(one, two, capsys):
    enrolled(one), enrolled(one, "P001-B"), enrolled(two), enrolled(two, "P001-C")
    command = ["merge", str(two), "--db", str(one), "--suffix"]
    assert main([*command, "B"]) == 1
    assert "again with --suffix D." in capsys.readouterr().err
    assert main([*command, "D"]) == 0


def test_one_session_can_be_brought_alone(one, two):
    finished(two)
    session = finished(two)
    entry = pay_up(two, session.code, "A Name")
    assert [merge_session(one, two, session.uid).outcome for _ in range(2)] == ["added", "unchanged"]
    assert (recordings(one), ledger(one)) == ({session.uid: recordings(two)[session.uid]}, [entry])


def test_progress_that_only_counts_up_a_row_is_taken(one, two):
    with Recorder(two, enrolled(two)) as recorder:
        recorder.block = "platformer"
        recorder.game_started(0, "OG")
        for ticks in (5, 9):
            recorder.game_progress(1, GameLog([], ticks=ticks))
            recorder.saved().wait()
            merge(one, two)
    assert recordings(one) == recordings(two)


def test_a_damaged_source_gives_its_whole_sessions_and_names_the_others(one, two, tmp_path, capsys):
    whole = play(two, enrolled(two).code, until_trial=2)
    pay_up(two, finished(two).code, "A Name")
    zero_pages(copy := back_up(two), "key_events")
    assert main(["merge", str(copy), "--db", str(one)]) == 1
    assert "could not be merged: P002. Make a new backup" in capsys.readouterr().err
    assert recordings(one) == {whole.uid: recordings(two)[whole.uid]}
    merge(one, two)
    assert (recordings(one), ledger(one)) == (recordings(two), ledger(two))
