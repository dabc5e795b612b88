import io
import re

import openpyxl

from participants_db.payments import ledger
from participants_db.storage import engines
from tests.support.damage import commits_held_in_the_log
from tests.support.stations import files_holding, finished, pay_up, with_points


def test_a_receipt_shows_neither_points_nor_the_time_of_day(client, store):
    entry = pay_up(store, with_points(store, 4011).code, "Ayşe")
    page = client.get(f"/payments/receipts/{entry.receipt}").text
    printed = re.search("<article.*</article>", page, re.DOTALL)[0]
    assert all(words in printed for words in ("Ayşe", "20.06 EUR", f"{entry.day:%d %b %Y}"))
    assert not re.search(r"points|4,011|P001|\d:\d\d", printed)


def test_the_accounts_sheet_does_not_follow_the_order_of_the_codes(client, store, monkeypatch):
    numbers = iter("CAB")
    monkeypatch.setattr("participants_db.payments.secrets.token_hex", lambda _: next(numbers))
    for points in (100, 200, 300):
        pay_up(store, with_points(store, points).code)
    rows = list(openpyxl.load_workbook(io.BytesIO(client.get("/payments/accounts.xlsx").data)).active.values)
    assert [row[1][-1] for row in rows[1:4]] == ["A", "B", "C"]


def test_erasing_again_finishes_what_another_program_blocked(send, store, monkeypatch):
    monkeypatch.setattr(engines, "BUSY_WAIT_S", 0.05)
    pay_up(store, finished(store, "Own-7").code, "Zdravka")
    with commits_held_in_the_log(store.path):
        assert "erase again" in send("/data/erase/Own-7", code="own-7")["error"]
    assert send("/data/erase/Own-7", code="own-7") == {"go": "/data"}
    assert not files_holding(store.path.parent, "Zdravka")
    assert len(ledger(store)) == 1
    assert "no session" in send("/data/erase/Own-8", code="Own-8")["error"]
