import json

import pytest
from click.testing import CliRunner

from tests.support.projects import DARK, LIGHT
from workbench.authoring.scaffold import init_project
from workbench.cli import main
from workbench.errors import WorkbenchError
from workbench.spec.folders import read_folder
from workbench.spec.project import load_project
from workbench.verify.verifier import verify_cases


def workbench(root, *words):
    return CliRunner().invoke(main, ["-C", str(root), *map(str, words)], catch_exceptions=False)


def statuses(root):
    project = load_project(root)
    return {each.case: each.status for each in verify_cases(project, project.select())}


def test_a_new_project_is_trusted(tmp_path):
    assert "wrote cases/theme.toml" in workbench(tmp_path / "new", "init").output
    assert statuses(tmp_path / "new") == {"csv-total": "trusted", "theme": "trusted"}


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases/theme.toml").write_text("mine")
    (tmp_path / ".gitignore").write_bytes(b"*.log\r\n.workbench/")
    assert "oracles/theme.toml" not in init_project(tmp_path)
    assert (tmp_path / "cases/theme.toml").read_text() == "mine"
    assert (tmp_path / ".gitignore").read_bytes() == b"*.log\r\n.workbench/\r\n/sessions/*\r\n!/sessions/README.md\r\n"
    with pytest.raises(WorkbenchError, match="already"):
        init_project(tmp_path)


def test_a_skeleton_loads_and_is_not_trusted(folder):
    assert workbench(folder.root, "new", "first", "--prompt", 'Say "\\1".\nTwice.').exit_code == 0
    assert folder.load().case("first").spec.prompt == 'Say "\\1".\nTwice.'
    assert statuses(folder.root) == {"first": "unproven"}


@pytest.mark.parametrize("case_id", ["theme", "Theme", "../x", "a/b", "a\\b", ".x", "", "x.toml", "x" * 201, "a\nb"])
def test_a_taken_or_path_like_id_is_refused(folder, case_id):
    folder.theme()
    before = read_folder(folder.root.parent)
    assert workbench(folder.root, "new", case_id).exit_code == 2
    assert workbench(folder.root, "new", case_id, "--prompt", "p", "--answer", "a").exit_code == 2
    assert read_folder(folder.root.parent) == before


def test_a_case_from_two_folders(folder):
    before, after = (folder.write(f"{name}/config.json", text).parent for name, text in (("a", LIGHT), ("b", DARK)))
    result = workbench(folder.root, "new", "t", "--before", before, "--after", after, "--prompt", "Go dark.", "--json")
    report = json.loads(result.stdout)
    assert (report["status"], report["written"]) == ("trusted", ["cases/t.toml", "oracles/t.toml"])
    assert statuses(folder.root) == {"t": "trusted"}
    same = workbench(folder.root, "new", "u", "--before", before, "--after", before, "--prompt", "Go dark.")
    assert same.exit_code == 2 and "doing nothing would pass" in same.output


def test_schemas_are_written_or_printed(folder):
    printed = json.loads(workbench(folder.root, "schema", "--json").stdout)
    assert not (folder.root / "schemas").exists()
    assert "#:schema ../schemas/case.schema.json" in workbench(folder.root, "schema").output
    assert json.loads((folder.root / "schemas/case.schema.json").read_text()) == printed["case"]
