"""What a case points at: its workspace, its dataset, and files that are not files."""

import os

import pytest

from tests.support.projects import answer, write
from tests.support.runs import cli_json


def only_problem(folder):
    [problem] = folder.load().problems
    return str(problem)


@pytest.mark.parametrize("workspace", [".", "../cases/", "../sessions", "../oracles"])
def test_a_private_folder_is_no_workspace(folder, workspace):
    folder.theme(workspace=workspace)
    folder.write("sessions/README.md", "")
    assert "which no agent may see" in only_problem(folder)


def test_a_missing_dataset_is_named_in_its_case(folder):
    folder.theme(dataset="row.csv")
    folder.write("cases/rows.csv", "id\n1\n")
    assert only_problem(folder).endswith(': dataset: there is no file "row.csv" in cases/. Did you mean "rows.csv"?')


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ('{"key": 1, "reply": "x"}', "`id_column`"),
        ('{"id": 1, "reply": "\\ud800"}', 'rows.jsonl:1: "reply" holds half of a surrogate pair'),
        ('{"id": 1, "reply": ""}', "equals: is empty"),
    ],
)
def test_a_row_that_cannot_be_used_says_why(folder, rows, said):
    folder.write("cases/rows.jsonl", rows)
    folder.case("quiz", dataset="rows.jsonl")
    folder.oracle("quiz", {"kind": "text", "equals": "{{ reply }}"})
    assert said in only_problem(folder)


def test_a_pipe_is_not_waited_on(folder):
    folder.theme()
    os.mkfifo(folder.root / "cases/pipe.toml")
    assert only_problem(folder) == "cases/pipe.toml: is a folder, a pipe or a device. Put a file there."


def test_an_author_may_expect_an_empty_file(folder):
    folder.case("clear", files={"log.txt": "old lines"})
    samples = [{"name": "emptied", "expect": "correct", "files": {"log.txt": ""}}]
    folder.oracle("clear", {"kind": "text", "path": "log.txt", "equals": ""}, samples=samples)
    folder.script("a", write("", "log.txt"), {**write("x", "log.txt"), "trials": [2]}, answer())
    assert [trial["grade"] for trial in cli_json(folder, "run", "--trials", 2)["trials"]] == ["passed", "failed"]
    assert cli_json(folder, "verify")["cases"][0]["status"] == "unproven"
