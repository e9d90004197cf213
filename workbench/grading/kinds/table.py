"""`table`: a CSV or TSV file, compared by rows. Columns are known by their names."""

import unicodedata
from collections.abc import Iterable

from workbench.evidence.evidence import Evidence
from workbench.grading.formats import Unparsable, parse_table
from workbench.grading.grader import Grading
from workbench.grading.outcome import PASSED, Failure, Outcome, artifact, untouched
from workbench.grading.tolerances import folded, tolerated
from workbench.grading.values import Difference, differences, listed, rules_for, shown
from workbench.spec.checks import TableCheck
from workbench.spec.loaded import Oracle


def run(check: TableCheck, evidence: Evidence, oracle: Oracle, grading: Grading) -> Outcome:
    path = check.path
    body, undone = artifact(evidence, path), untouched(evidence, path)
    try:
        header, rows = parse_table(path, body)
    except Unparsable as error:
        raise Failure(f"{path} {error}", undone) from None
    tolerances = tolerated(oracle.spec.tolerates, f"file:{path}", is_new=path not in evidence.initial_files)
    everywhere = [name for pointer, name in tolerances if not pointer]
    columns = {folded(_normal(name), everywhere): name for name in (check.rows[0] if check.rows else header)}
    names = [columns.get(folded(_normal(name), everywhere), name) for name in header]
    if check.rows and sorted(names) != sorted(check.rows[0]):
        raise Failure(f"{path}: expected the columns {shown(list(check.rows[0]))}, got {shown(header)}", undone)
    expected = [_row(row, row.values()) for row in check.rows]
    rules = rules_for([""] if check.unordered else [], tolerated=tolerances)
    found = listed(map(_described, differences(expected, [_row(names, row) for row in rows], rules)))
    return Outcome("failed", f"{path}: {found}", undone) if found else PASSED


def _normal(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\r\n", "\n")


def _row(names: Iterable[str], cells: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, map(_normal, cells), strict=True))


def _described(difference: Difference) -> str:
    if not difference.tokens:
        return difference.how
    index, *column = difference.tokens
    return f"{', '.join([f'row {int(index) + 1}', *column])}: {difference.how}"
