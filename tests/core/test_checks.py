import math

import numpy as np
import pytest

from cmsdk import Monitor, SettingError, checks


@pytest.mark.parametrize("given", [7, 7.0, "7", np.uint8(7), np.array([[7.0]])])
def test_a_number_may_come_in_any_form(given):
    found = checks.whole(given, "n"), checks.number(given, "n", 0, 7), checks.positive(given, "n")
    assert [(type(one), one) for one in found] == [(int, 7), (float, 7), (float, 7)]


@pytest.mark.parametrize("given", [-1, math.nan, math.inf, True, np.True_, None, "x", [1], 1j])
def test_what_is_no_such_number_is_refused_by_name(given):
    for check in (checks.whole, checks.positive, lambda *named: checks.number(*named, 0, 9)):
        with pytest.raises(SettingError, match="^size must be"):
            check(given, "size")


def test_a_long_seed_stays_exact():
    assert checks.whole(2**63 + 1, "seed") == 2**63 + 1


def test_one_value_or_several():
    assert [checks.listed(one) for one in ("ab", 1, {"a": 1})] == [["ab"], [1], [{"a": 1}]]
    assert all(checks.listed(one) == [0, 1] for one in ((0, 1), range(2), np.arange(2)))
    with pytest.raises(SettingError, match="channel must be"):
        Monitor.preset("physics", channel={"a": 1})
