import json
import re
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer, in_order
from tests.support.projects import answer
from tests.support.screen import open_app, press, screen_text, see, see_no, type_text, until

TUTORIAL = (Path(__file__).parents[3] / "docs/tutorial.md").read_text(encoding="utf-8")
*FIRST_FILES, MENDED_GRADER = [
    (path, text) for text, path in re.findall(r"```\w+\n(# (\S+)\n.*?)```", TUTORIAL, re.DOTALL)
]


@pytest.fixture
def lenient(folder):
    for path, text in FIRST_FILES:
        folder.write(path, text)
    return folder


def oracle_text(folder):
    return (folder.root / "oracles/theme.toml").read_text()


async def go_to_finding(pilot, place):
    await press(pilot, "2")
    await see(pilot, "? doubtful")
    await press(pilot, "tab", "tab")
    entries = pilot.app.tab.query_one("FindingList").entries
    index = next(index for index, entry in enumerate(entries) if place in entry.title)
    await press(pilot, *"j" * index)
    return entries[index].finding


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_the_tutorial(lenient, size):
    async with open_app(lenient.root, size) as pilot:
        await go_to_finding(pilot, "/port")
        await see(pilot, "blind", "still passes", "w it is wrong", "? theme")
        await press(pilot, "w")
        await see(pilot, "theme · ✗ broken", "misjudged", "✗ passed")
        assert "# our own grader" in oracle_text(lenient)
        lenient.write(*MENDED_GRADER)
        await see(pilot, "theme · ✓ trusted", "✓ theme", "4/4 samples")
        await press(pilot, "r")
        await see(pilot, "✓ completed", "✗ failed")


async def test_the_offered_check_closes_the_hole_and_can_be_undone(lenient):
    async with open_app(lenient.root, (140, 40)) as pilot:
        await go_to_finding(pilot, "/port")
        await see(pilot, "adds this check", 'kind = "data"')
        await press(pilot, "a")
        await see(pilot, "✓ trusted")
        await press(pilot, "u")
        await see(pilot, "? doubtful")
        assert oracle_text(lenient) == dict(FIRST_FILES)["oracles/theme.toml"]


async def test_an_offered_check_may_expect_null(folder):
    folder.write("cases/c.toml", 'prompt = "Write o.json."')
    check = '[[checks]]\nkind = "text"\npath = "o.json"\ncontains = ["owner"]\n'
    sample = """[[samples]]\nname = "right"\nexpect = "correct"\nfiles = { "o.json" = '{"owner": null}' }\n"""
    folder.write("oracles/c.toml", f'not_covered = ["new_files", "calls"]\n{check}{sample}')
    async with open_app(folder.root, (140, 40)) as pilot:
        await press(pilot, "2")
        await see(pilot, "adds this check", """equals_json = '{"owner": null}'""")


async def test_a_waiver_needs_a_reason_and_stays_in_view(lenient):
    async with open_app(lenient.root, (140, 40)) as pilot:
        finding = await go_to_finding(pilot, "/port")
        await press(pilot, "x", "enter")
        await see(pilot, "Give a reason.")
        await type_text(pilot, "Nothing reads [the] port\n")
        await see(pilot, "waived  ")
        assert lenient.load().case("theme").oracle.spec.waived == {finding.id: "Nothing reads [the] port"}


async def test_a_mutant_kept_as_equivalent_settles_its_finding(lenient):
    async with open_app(lenient.root, (140, 40)) as pilot:
        finding = await go_to_finding(pilot, "/port")
        await press(pilot, "=")
        await see(pilot, "4/4 samples", "waived  ")
        assert finding.id not in [each.id for each in pilot.app.tab.verification.findings]


async def test_a_sample_shows_its_checks_reasons_and_its_diff(folder):
    folder.theme()
    async with open_app(folder.root, (140, 40)) as pilot:
        await press(pilot, "2")
        await see(pilot, "✓ trusted", "theme only", "no other files", "not covered  answer")
        await press(pilot, "tab", "j")
        await see(pilot, "Sample: wrong", "/port: expected 3000, got 8080", '+{"theme": "dark", "port": 8080}')


async def test_the_case_list_shows_every_status_with_the_tab_unopened(lenient):
    lenient.theme("sound")
    lenient.case("bare")
    lenient.oracle("bare", {"kind": "text", "equals": "yes"})
    async with open_app(lenient.root) as pilot:
        await see(pilot, "○ bare", "✓ sound", "? theme")


async def test_a_judge_is_asked_only_when_a_person_says_so(folder):
    with ModelServer(in_order(answer(json.dumps({"verdict": "pass", "reason": "kind"})))) as server:
        folder.agent("judge", kind="model", model="m", base_url=server.url)
        folder.case("c")
        sample = {"name": "polite", "expect": "correct", "answer": "Thank you."}
        folder.oracle("c", {"kind": "judge", "agent": "judge", "rubric": "Polite?"}, samples=[sample])
        async with open_app(folder.root) as pilot:
            await press(pilot, "2")
            await see(pilot, "Press v")
            assert not server.requests
            await press(pilot, "v")
            await see(pilot, "1 sample will be sent")
            await press(pilot, "y")
            await see_no(pilot, "Press v")
            await until(pilot, lambda: "1/1 samples" in screen_text(pilot.app))
            assert server.requests
