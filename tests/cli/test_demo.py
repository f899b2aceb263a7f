from matplotlib.image import imread

from tests.cli.running import report


def test_the_demo_certifies_digits_and_reads_words(tmp_path):
    result = report("demo", "--out", tmp_path / "new")
    digits, words = result["digits"], result["words"]
    assert digits["verified"] and digits["error"] < digits["risk_bound"] < 0.2
    assert words["sequence_error"] < words["risk_bound"] < 1
    assert words["error"] < words["error_letter_by_letter"] / 2
    assert all(imread(part["picture"]).std() > 0.05 for part in (digits, words))
