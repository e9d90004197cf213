"""`workbench list`."""

from itertools import takewhile
from typing import TYPE_CHECKING, Any

import click

from workbench.cli.options import Place, json_option
from workbench.cli.output import print_json, print_table, say, status
from workbench.errors import InvalidFiles
from workbench.text import counted, one_line

if TYPE_CHECKING:
    from workbench.spec.loaded import Case
    from workbench.spec.project import Entry, Project


@click.command()
@json_option
@click.pass_obj
def command(place: Place, as_json: bool) -> None:
    """List the cases and the agents, and report every file that does not load."""
    project = place.project()
    loaded = [entry for entry in project.entries if entry.cases]
    if as_json:
        cases = (_case_json(case) for entry in loaded for case in entry.cases)
        problems = [{"file": p.file, "line": p.line, "key": p.key, "message": p.message} for p in project.problems]
        print_json({"cases": cases, "agents": list(project.settings.agents), "problems": problems})
    else:
        _print_project(project, loaded)
    if project.problems:
        raise InvalidFiles(project.problems)


def _case_json(case: "Case") -> dict[str, Any]:
    spec = case.spec
    labels = {"suite": spec.suite, "tags": spec.tags, "held_out": spec.held_out, "draft": spec.draft}
    return {"case": case.id, "oracle": case.oracle.id, **labels, "known_flaky": spec.known_flaky}


def _print_project(project: "Project", entries: "list[Entry]") -> None:
    if entries:
        print_table(["case", "grader", "labels", "prompt"], (_cells(project, entry) for entry in entries))
    elif not project.problems:
        say("There are no cases yet. Write one in the TUI, or with `workbench new ID`.")
    if agents := project.settings.agents:
        say()
        kinds = {name: "scripted" if agent.kind == "script" else agent.kind for name, agent in agents.items()}
        print_table(["agent", "kind", ""], ([name, kinds[name], one_line(agents[name].description)] for name in agents))


def _cells(project: "Project", entry: "Entry") -> list[str]:
    from workbench.verify.cache import cached_verification

    spec = entry.cases[0].spec
    marks = {
        "capability": spec.suite == "capability",
        "held out": spec.held_out,
        "flaky": spec.known_flaky,
        "draft": spec.draft,
    }
    labels = ", ".join([*(mark for mark in marks if marks[mark]), *spec.tags])
    verifications = takewhile(bool, (cached_verification(project, case) for case in entry.cases))
    statuses = [each.status for each in verifications if each]
    worst = next((each for each in ("broken", "unproven", "doubtful") if each in statuses), "trusted")
    grader = status(worst) if len(statuses) == len(entry.cases) else "not verified"
    name = f"{entry.id} ({counted(entry.rows, 'row')})" if entry.rows else entry.id
    return [name, grader, one_line(labels, 28), one_line(spec.prompt, 40)]
