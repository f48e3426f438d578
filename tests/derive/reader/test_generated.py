from tests.derive.reader.generated import compare

COUNT = 100


def test_no_generated_function_gets_a_wrong_verdict():
    counts, wrong = compare(range(COUNT))
    assert not wrong, wrong[0]
    assert counts["proved"] >= COUNT / 3
    assert counts["refuted"] >= COUNT / 10
