import json

import pytest
from click.testing import CliRunner

from workbench.cli import main
from workbench.testing import assert_trusted

YES = {"kind": "text", "equals": "yes"}


def run(folder, *args):
    return CliRunner().invoke(main, ["-C", str(folder.root), "verify", *args], catch_exceptions=False)


def test_trusted_graders_exit_0(folder):
    folder.theme("one")
    folder.theme("two")
    result = run(folder)
    assert result.exit_code == 0 and "2 cases: 2 trusted." in result.output and "wrong mutants caught" in result.output
    [case] = json.loads(run(folder, "one", "--samples-only", "--json").stdout)["cases"]
    assert [sample["grade"] for sample in case["samples"]] == ["passed", "failed", "passed"]
    assert case["counts"]["wrong_tried"] == 0
    assert_trusted(folder.root)


def test_a_finding_is_shown_with_its_diff_its_offer_and_its_id(folder, prove):
    prove(YES, sample={"answer": "yes", "name": "\x1b[2J"})
    result = run(folder)
    for text in (
        "blind: The trial still passes with a stray file",
        "+left behind",
        'kind = "files"',
        "unchecked@new_files",
    ):
        assert text in result.output
    assert result.exit_code == 1 and "\x1b" not in result.output
    with pytest.raises(AssertionError, match=r"(?s)c is unproven.*stray file.*\+left behind"):
        assert_trusted(folder.root, "c")


def test_a_datasets_rows_are_summarised(folder):
    folder.write("cases/rows.csv", "id,reply\n" + "".join(f"q{n},{'no' if n == 30 else 'yes'}\n" for n in range(50)))
    folder.case("quiz", dataset="rows.csv")
    folder.oracle("quiz", YES, samples=[{"name": "s", "expect": "correct", "answer": "{{ reply }}"}])
    output = run(folder).output
    assert "50 rows: 49 unproven, 1 broken" in output and "quiz/q30" in output and "quiz/q1 " not in output


def test_no_cases_is_not_a_pass(folder):
    assert run(folder).exit_code == 2
    with pytest.raises(AssertionError, match="no cases"):
        assert_trusted(folder.root)
