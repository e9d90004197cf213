"""`workbench verify`: proves graders against their samples and mutants."""

from collections import Counter
from collections.abc import Iterator

import click

from workbench.cli.options import Place, json_option, sandbox_option
from workbench.cli.output import print_json, print_table, status
from workbench.cli.progress import progress_bar
from workbench.errors import WorkbenchError

MOST_ROWS_SHOWN = 3
"""Of a dataset's rows that are not trusted."""


@click.command()
@click.argument("selectors", metavar="[CASE]...", nargs=-1)
@click.option("--samples-only", is_flag=True, help="Grade each sample once, and try no mutants.")
@click.option("--judge-mutants", is_flag=True, help="Send mutants to judges too. Each is a paid request.")
@json_option
@sandbox_option
@click.pass_obj
def command(place: Place, selectors: tuple[str, ...], samples_only: bool, judge_mutants: bool, as_json: bool) -> None:
    """Prove graders with samples and mutants. Exits 0 when all are trusted."""
    from workbench.verify.cache import remember
    from workbench.verify.report import as_report
    from workbench.verify.result import Verification
    from workbench.verify.verifier import verify_cases

    project = place.project()
    cases = project.select(selectors)
    if not cases:
        raise WorkbenchError("There are no cases to verify. Write one with `workbench new ID`.")
    results = verify_cases(project, cases, samples_only=samples_only, paid_mutants=judge_mutants)
    statuses: Counter[str] = Counter()

    def each() -> Iterator[Verification]:
        with progress_bar("verifying", len(cases)) as advance:
            for case, verification in zip(cases, results, strict=True):
                remember(project, case, verification)
                statuses[verification.status] += 1
                advance(case.id)
                yield verification

    if as_json:
        print_json({"cases": [as_report(verification) for verification in each()]})
    else:
        print_table(["case", "status", "proof"], [[v.case, status(v.status), v.summary] for v in each()])
    click.get_current_context().exit(0 if statuses["trusted"] == len(cases) else 1)
