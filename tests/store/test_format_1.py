"""A project and a session as format 1 wrote them. Every release must open them, so never write them anew."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.runs import cli_json
from workbench.store.audit import audit
from workbench.store.catalog import open_session

ENDINGS = [(None, "passed"), (None, "failed"), ("model_error", "passed")]


@pytest.fixture
def old(folder):
    shutil.copytree(Path(__file__).with_name("format-1"), folder.root, dirs_exist_ok=True)
    (folder.root / "sessions").mkdir()
    session = (folder.root / "stored").rename(folder.root / "sessions/old")
    with closing(sqlite3.connect(session / "evidence.db")) as database:
        database.executescript((session / "evidence.sql").read_text(encoding="utf-8"))
    return folder


def endings(report):
    return [(trial["stop"], trial["grade"]) for trial in report["trials"]]


def test_it_opens_whole(old):
    with open_session(old.root, "old") as session:
        assert audit(session) == []
    assert endings(cli_json(old, "show", "old")) == ENDINGS
    trial = cli_json(old, "show", "old", "theme", 2)
    assert (trial["answer"], trial["changed"], trial["calls"][0]["result"]) == (
        "完成",
        ["config.json"],
        {"paid": 29900},
    )
    assert [call["grade_after"] for call in trial["calls"]] == ["failed", "passed", "failed"]


def test_its_fingerprints_still_match_so_it_resumes_and_regrades(old):
    assert endings(cli_json(old, "run", "--resume", "old")) == ENDINGS
    assert endings(cli_json(old, "regrade", "old")) == ENDINGS
