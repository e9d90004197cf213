"""What outdates a session, and what does not."""

import pytest


def prints(folder):
    case = folder.load().case("theme")
    return case.task_fingerprint, case.oracle.fingerprint


@pytest.mark.parametrize(
    ("keys", "same"),
    [
        ({"tags": ["a"]}, True),
        ({"budget": {"seconds": 1}}, True),
        ({"prompt": "Other."}, False),
        ({"builtins": []}, False),
    ],
)
def test_the_task_is_what_the_agent_is_given(folder, keys, same):
    folder.theme()
    task, oracle = prints(folder)
    folder.theme(**keys)
    assert (prints(folder)[0] == task, prints(folder)[1]) == (same, oracle)


def test_an_oracle_changes_with_the_code_that_it_imports_and_not_with_its_samples(folder):
    folder.write("oracles/g.py", "import helper\n")
    folder.write("oracles/helper.py", "LIMIT = 1\n")
    folder.theme("theme", {"kind": "python", "function": "g.py:grade"})
    before = prints(folder)
    path = folder.root / "oracles/theme.toml"
    path.write_text(path.read_text().replace('name = "wrong"', 'name = "renamed"'))
    assert prints(folder) == before
    folder.write("oracles/helper.py", "LIMIT = 2\n")
    assert prints(folder)[1] != before[1]


def test_an_oracle_that_changes_past_a_floats_precision_has_changed(folder):
    folder.case("c")
    fingerprints = set()
    for last in "12":
        folder.write("oracles/c.toml", f'[[checks]]\nkind = "state"\nequals = {{ n = [0.10000000000000000{last}] }}\n')
        fingerprints.add(folder.load().case("c").oracle.fingerprint)
    assert len(fingerprints) == 2
