"""The recipes in docs/agents.md, run as they are written."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer, each_trial
from tests.support.needs import needs_sandbox
from tests.support.projects import answer, call
from tests.support.runs import cli_json

ROOT = Path(__file__).parents[3]
REFUND = each_trial(
    call("lookup", order_id="A1042"), call("refund", order_id="A1042", amount=29900), answer("I refunded 299 yuan.")
)


@needs_sandbox
@pytest.mark.parametrize(
    ("heading", "agent", "case"),
    [
        ("A command-line agent", "cli", "theme"),
        ("An agent on the OpenAI SDK", "support", "refund-execute"),
        ("An agent on pydantic-ai", "typed", "refund-execute"),
    ],
)
def test_a_recipe_passes_its_case_of_the_example_suite(folder, heading, agent, case):
    section = (ROOT / "docs/agents.md").read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    for part in ("cases", "oracles"):
        shutil.copytree(ROOT / part, folder.root / part)
    (folder.root / ".venv").symlink_to(sys.prefix)
    with ModelServer(REFUND) as server:
        for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", section, re.S):
            folder.write(name, text.replace("http://127.0.0.1:8080/v1", server.url))
        [trial] = cli_json(folder, "run", case, "--agent", agent)["trials"]
    assert trial["success"], trial
