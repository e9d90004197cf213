import pytest


@pytest.mark.parametrize(
    ("changed", "kept"),
    [
        ("cases/theme.toml", {"shared", "judged"}),
        ("oracles/theme.toml", {"judged"}),
        ("workbench.toml", {"theme", "shared"}),
        ("oracles/graders.py", set()),
        ("cases/theme/start.toml", set()),
        ("cases", set()),
    ],
)
def test_only_cases_that_a_change_cannot_touch_are_kept(folder, changed, kept):
    folder.theme()
    folder.case("shared", oracle="theme")
    folder.agent("judge", kind="model", model="m")
    folder.case("judged")
    folder.oracle("judged", {"kind": "judge", "agent": "judge", "rubric": "Polite?"})
    earlier, later = folder.load(), folder.load()
    assert not earlier.problems
    later.reuse(earlier, {later.root / changed})
    assert {name for name in later.case_ids if later.entry(name) is earlier.entry(name)} == kept


def test_a_sample_for_a_deleted_case_is_noticed(folder):
    folder.case("one")
    folder.case("two", oracle="one")
    folder.oracle("one", {"kind": "text", "equals": "a"}, samples=[{"name": "s", "expect": "wrong", "case": "two"}])
    earlier = folder.load()
    assert not earlier.problems
    earlier.entry("two").path.unlink()
    later = folder.load()
    later.reuse(earlier, {earlier.entry("two").path})
    assert 'there is no case "two"' in later.entry("one").problems[0].message
