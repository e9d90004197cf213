"""Each folder here is a project, with sessions, as a release stored it. They are never edited, and must always open.

Their agents were scripted, or talked to a scripted server.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.formats.reading import read_project
from tests.support.projects import ProjectFolder
from tests.support.runs import cli, cli_json


@pytest.fixture(params=["1"])
def frozen(request, tmp_path):
    folder = ProjectFolder(tmp_path / "project")
    shutil.copytree(Path(__file__).with_name(request.param), folder.root, dirs_exist_ok=True)
    return folder


def lost(stored, read, place=""):
    """Where what is read no longer holds what was stored. A later release may add fields."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [each for key in stored for each in lost(stored[key], read.get(key, ...), f"{place}/{key}")]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        return [each for at, pair in enumerate(zip(stored, read, strict=True)) for each in lost(*pair, f"{place}/{at}")]
    return [] if stored == read else [place]


def test_it_opens_whole(frozen):
    expected = json.loads((frozen.root / "expected.json").read_text(encoding="utf-8"))
    assert lost(expected, read_project(frozen.root)) == []


def test_its_sessions_can_still_be_regraded_resumed_and_compared(frozen):
    stored = [trial["grade"] for trial in cli_json(frozen, "show", "scripted")["trials"]]
    assert [trial["grade"] for trial in cli_json(frozen, "regrade", "scripted")["trials"]] == stored
    assert cli_json(frozen, "run", "--resume", "scripted")["complete"]
    assert cli(frozen, "compare", "scripted", "model").exit_code == 0
