from collections import Counter

from tests.derive.checker.fuzz import KINDS, fuzz


def test_whatever_the_checker_accepts_is_true():
    accepted = sum(map(fuzz, range(25)), Counter())
    assert set(accepted) >= {*KINDS, "expansion", "algebra", "roots", "squares", "rank", "factor"}
