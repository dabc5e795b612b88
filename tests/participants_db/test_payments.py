import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal

import pytest

from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.enrol import dismiss
from participants_db.enrolment.slots import reinstate
from participants_db.erasure import erase
from participants_db.merging.merge import merge
from participants_db.payments import accounts, ledger, paid_twice, pay, take_back, totals
from participants_db.recording.recorder import Recorder
from participants_db.sessions import find_session
from tests.support.stations import (
    enrolled,
    files_holding,
    finished,
    pay_up,
    play,
    quick,
    time_zone,
    with_points,
)


@pytest.fixture
def with_fee():
    return quick().model_copy(
        update={"payment": quick().payment.model_copy(update={"show_up_fee": Decimal(3)})}
    )


def test_4011_points_are_paid_as_20_06(one):
    entry = pay_up(one, with_points(one, 4011).code, "  Ayşe  ")
    assert (entry.minor_units, str(entry.amount), entry.points, entry.name) == (2006, "20.06", 4011, "Ayşe")


def test_of_many_clicks_at_once_one_pays(one):
    code = with_points(one, 4011).code
    with ThreadPoolExecutor(6) as pool:
        attempts = [pool.submit(pay, one, code, 2006) for _ in range(6)]
    refusals = [str(attempt.exception()) for attempt in attempts if attempt.exception()]
    assert refusals == ["P001 has been paid 20.06 EUR already. No payment was recorded."] * 5
    assert totals(ledger(one)) == {"EUR": Decimal("20.06")}


def test_part_pay_and_its_top_up_make_the_whole_with_one_fee(one, with_fee):
    code = play(one, enrolled(one, protocol=with_fee).code, until_trial=2).code
    part = pay_up(one, code, "A Name")
    assert part.minor_units == 300 + (part.points + 1) // 2
    play(one, code)
    with pytest.raises(PlaylabError, match="is owed"):
        pay(one, code, part.minor_units)  # from a page that was left open
    top_up = pay_up(one, code)
    assert part.minor_units + top_up.minor_units == 300 + (top_up.points + 1) // 2
    assert paid_twice(one) == []


def test_only_participants_who_came_are_paid(one, with_fee):
    pilot = finished(one, kind="pilot", protocol=with_fee)
    waiting, absent, turned_away = (enrolled(one, protocol=with_fee) for _ in range(3))
    dismiss(one, absent, "no_show", "Did not come")
    dismiss(one, turned_away, "excluded", "No calibration")
    assert [account.owed for account in accounts(one)] == [0, 0, 0, 300]
    for session, cause in (
        (pilot, "Only participants"),
        (waiting, "earned nothing"),
        (absent, "earned nothing"),
    ):
        with pytest.raises(PlaylabError, match=cause):
            pay(one, session.code, 300)


def test_nobody_is_paid_while_playing(one, with_fee):
    with Recorder(one, enrolled(one, protocol=with_fee)), pytest.raises(PlaylabError, match="still playing"):
        pay(one, "P001", 300)


def test_a_payment_made_next_door_is_not_made_again(one, two):
    entry = pay_up(two, finished(two).code, "A Name")
    merge(one, two)
    assert ledger(one) == [entry]
    with pytest.raises(PlaylabError, match="already"):
        pay(one, "P001", entry.minor_units)


def test_paying_at_both_stations_is_reported_and_can_be_taken_back_once(one, two):
    code = with_points(two, 4011).code
    merge(one, two)
    mistake = pay_up(one, code)
    pay_up(two, code)
    assert merge(one, two).paid_twice == merge(two, one).paid_twice == [code]
    for store in (one, two):
        take_back(store, mistake.receipt)
    assert merge(one, two).paid_twice == []
    assert totals(ledger(one)) == {"EUR": Decimal("20.06")}
    for receipt in (mistake.receipt, f"{mistake.receipt}-BACK", "none"):
        with pytest.raises(PlaylabError, match="taken back already"):
            take_back(one, receipt)


def test_each_receipt_keeps_the_name_that_it_was_issued_with(one, two):
    code, issued = finished(one).code, {}
    for name in ("Wrong Person", "", "Right Person"):
        entry = pay_up(one, code, name)
        issued[entry.receipt] = name or None
        merge(two, one)
        take_back(one, entry.receipt)
    for store in (one, two):
        assert {entry.receipt: entry.name for entry in ledger(store) if entry.minor_units > 0} == issued
    erase(one, find_session(one, code))
    assert not files_holding(one.path.parent, "t Person") + files_holding(one.path.parent, "g Person")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be changed here")
@pytest.mark.parametrize("zone", ["AAA-14", "BBB+12"])  # at any moment, one has another date than UTC
def test_a_payment_keeps_its_local_day_through_a_merge_and_an_erasure(one, two, zone):
    session = finished(one)
    with time_zone(zone):
        entry, today = pay_up(one, session.code), datetime.now().date()
    merge(two, one)
    erase(one, session)
    assert [paid.day for paid in (entry, *ledger(one), *ledger(two))] == [today] * 3
    assert entry.receipt.startswith(f"{today:%Y%m%d}-")


def test_someone_paid_once_and_then_counted_again_was_not_paid_twice(one, two, with_fee):
    dismiss(one, session := enrolled(one, protocol=with_fee), "excluded", "No calibration")
    pay_up(one, session.code)
    reinstate(one, session)
    assert not any("both stores" in line for line in merge(two, one).lines())
