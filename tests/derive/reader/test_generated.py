import pytest

from tests.derive.reader.generated import compare


@pytest.mark.parametrize(("seeds", "is_hidden"), [(range(50), False), (range(80, 100), True)])
def test_no_generated_function_gets_a_wrong_verdict(seeds, is_hidden):
    counts, wrong = compare(seeds, is_hidden)
    assert not wrong, wrong[0]
    assert counts["proved"] >= len(seeds) / 3
    assert is_hidden or counts["refuted"] >= len(seeds) / 10
