"""`files`: nothing outside some globs was created, changed or deleted."""

from workbench.evidence.evidence import Evidence, Unobserved
from workbench.evidence.files import OVERFLOW, Cut, kind_of_change
from workbench.grading.grader import Grading
from workbench.grading.outcome import PASSED, Outcome
from workbench.grading.values import listed
from workbench.spec.checks import FilesCheck
from workbench.spec.globs import matches
from workbench.spec.loaded import Oracle


def run(check: FilesCheck, evidence: Evidence, oracle: Oracle, grading: Grading) -> Outcome:
    evidence.need("files")
    before, after = evidence.initial_files, evidence.files
    changed, unknown = [], []
    for path in before.keys() | after.keys():
        old, new = before.get(path), after.get(path)
        if (type(old) is type(new) is not Cut and old == new) or (path != OVERFLOW and matches(path, check.may_change)):
            continue
        if old is None or new is None:
            cut = (after if new is None else before).get(OVERFLOW)
        else:
            cut = next((body for body in (new, old) if isinstance(body, Cut)), None)
        if path == OVERFLOW:
            unknown.append(f"some files were not kept: {(new or old or b'').decode()}")
        elif cut is not None:
            unknown.append(f"{path} was not kept: {cut.decode()}")
        else:
            changed.append(path)
    if changed:
        return Outcome(
            "failed", listed(f"{path} was {kind_of_change(path, before, after)}" for path in sorted(changed))
        )
    if unknown:
        raise Unobserved(min(unknown))
    return PASSED
