import math
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.codes import clean_code, code_key
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.counterbalance import cell_for_slot, crossed, williams_orders
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.seeds import derive, shuffled

PAYMENT = load_protocol("full").payment


def test_a_half_cent_is_rounded_up_once():
    assert PAYMENT.written(PAYMENT.due(4011)) == "20.06 EUR"
    assert PAYMENT.written(PAYMENT.worth(0)) == "0.00 EUR"


@given(st.integers(0, 10**6), st.integers(1, 999), st.integers(0, 2000), st.sampled_from([1, 5, 50]))
def test_amounts_equal_exact_arithmetic(points, rate, fee, step):
    values = {
        "per_point": Decimal(rate) / 10_000,
        "show_up_fee": Decimal(fee) / 100,
        "round_to": Decimal(step) / 100,
    }
    steps = (Fraction(points * rate, 100) + fee) / step
    expected = {
        "nearest": math.floor(steps + Fraction(1, 2)),
        "up": math.ceil(steps),
        "down": math.floor(steps),
    }
    for rounding, whole in expected.items():
        assert PAYMENT.model_copy(update=values | {"rounding": rounding}).due(points) == whole * step


def test_a_currency_without_cents():
    yen = PAYMENT.model_copy(
        update={"currency": "JPY", "decimals": 0, "per_point": 1, "round_to": Decimal(10)}
    )
    assert yen.written(yen.due(4011)) == "4010 JPY"


@pytest.mark.parametrize("count", range(1, 11))
def test_williams_orders_balance_places_and_neighbours(count):
    names = [f"v{n}" for n in range(count)]
    orders = williams_orders(names)
    times = 2 if count % 2 and count > 1 else 1
    assert all(Counter(place) == dict.fromkeys(names, times) for place in zip(*orders, strict=True))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert neighbours == {(a, b): times for a in names for b in names if a != b}


def test_labels_alternate_and_meet_every_order():
    cells = crossed([("order", williams_orders("ABCDEF")), ("label", (1, 2))])
    assert len(set(cells)) == 12
    assert [label for _, label in cells[:6]] == [1, 2] * 3


@given(st.integers(1, 60))
def test_two_stations_that_run_equally_many_stay_level(each):
    used = Counter(cell_for_slot(slot, 6, station, 2) for station in (1, 2) for slot in range(each))
    assert max(used.values()) - min(used[cell] for cell in range(6)) <= 1


def test_draws_never_change_because_recordings_depend_on_them():
    assert derive(1, "opponent", 1) == 2377858584948212
    assert "".join(shuffled("abcdef", 7, "games")) == "efcabd"


@pytest.mark.parametrize("typed", ["p007 ", " P007", "Р007", "Ｐ００７"])
def test_codes_that_read_alike_are_alike(typed):
    assert code_key(clean_code(typed)) == code_key("P007") != code_key("P7")


@pytest.mark.parametrize("typed", ["", "  ", "../P1", "=1+1", "-P", "P 1", "P" * 33])
def test_unsafe_codes_are_refused(typed):
    with pytest.raises(PlaylabError, match="such as P001"):
        clean_code(typed)
