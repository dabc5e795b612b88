"""The money that a participant is promised, and that the experimenter is told to pay."""

from decimal import Decimal

import pytest

from app.start.launch import _print_summary
from experiment_protocols.protocol.loading import load_protocol
from participants_db.payments import accounts
from participants_db.store import open_store
from tests.support.stations import enrolled, pay_up, play


@pytest.mark.parametrize(
    ("per_point", "worth"), [("0.0033", "3.30"), ("0.000125", "0.125"), ("2", "2000.00")]
)
def test_the_instructions_give_the_exact_rate(per_point, worth):
    terms = {"per_point": Decimal(per_point), "round_to": Decimal("0.5"), "rounding": "up"}
    assert load_protocol("full").payment.model_copy(update=terms).rate(1000) == f"{worth} EUR"


def test_part_pay_is_not_paid_again(tmp_path, capsys):
    with open_store(tmp_path / "lab.db", create=True) as store:
        session = enrolled(store, "P1")
        play(store, "P1", until_trial=2)
        pay_up(store, "P1")
        play(store, "P1")
        _print_summary(store, session)
        [account] = accounts(store)
    assert 0 < account.paid < account.due
    assert f"Pay {session.protocol.payment.written(account.due - account.paid)}" in capsys.readouterr().out
