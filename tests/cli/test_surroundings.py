"""The command works whatever its locale, its streams and the width of its terminal."""

import json
import os
import subprocess
import sys

import pytest
from rich.cells import cell_len

from tests.support.projects import DARK, answer, write
from tests.support.runs import WORKBENCH, cli
from workbench.cli.output import print_table


@pytest.fixture
def chinese(folder):
    folder.theme("主题")
    folder.script("a", write(DARK), answer("完成"))
    return [WORKBENCH, "-C", str(folder.root)]


def test_an_ascii_locale_can_name_any_file(chinese):
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*chinese, "run", "主题", "--json"], env=ascii_only, capture_output=True, check=True)
    assert [(trial["case"], trial["answer"]) for trial in json.loads(done.stdout)["trials"]] == [("主题", "完成")]


def test_what_a_terminal_cannot_show_is_spelt_out(chinese):
    latin = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    assert rb"\u4e3b\u9898" in subprocess.run([*chinese, "run"], env=latin, capture_output=True, check=True).stdout


def test_closed_streams_do_not_fail_a_run(chinese):
    assert subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *chinese, "run", "--json"]).returncode == 0


@pytest.mark.parametrize("reason", ["expected one thing, got another. " * 9, "杭州在哪个省" * 30])
def test_a_tables_last_column_wraps_under_itself(reason, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["check", "reason"], [["data", reason]])
    _, *lines = capsys.readouterr().out.splitlines()
    assert max(map(cell_len, lines)) < 60 and {line[:7] for line in lines} == {"data   ", " " * 7}
    assert "".join(line[7:] for line in lines).replace(" ", "") == reason.replace(" ", "")


def test_help_gives_each_summary_whole(folder):
    assert not any(line.endswith("...") for line in cli(folder, "--help").stdout.splitlines()[1:])


def test_a_folder_inside_a_project_points_at_it(folder):
    folder.theme()
    project, folder.root = folder.root, folder.root / "cases"
    assert f"The project is {project}" in cli(folder, "list").stderr
