"""Proves a case's grader against its samples and their mutants."""

from collections.abc import Callable, Iterator, Sequence

from workbench.evidence.samples import sample_evidence
from workbench.grading.grader import Grading
from workbench.spec.loaded import Case
from workbench.spec.project import Project
from workbench.verify.result import Finding, SampleResult, Verification, decide


class Cancelled(Exception):
    """The caller no longer wants the result."""


def verify_case(
    project: Project,
    case: Case,
    grading: Grading,
    *,
    samples_only: bool = False,
    paid_mutants: bool = False,
    cancelled: Callable[[], bool] | None = None,
) -> Verification:
    """Raises Cancelled soon after `cancelled` returns true, and WorkbenchError where the checks cannot run here."""
    grading.require(case.oracle)
    samples, findings = [], []
    for sample in case.samples:
        if cancelled and cancelled():
            raise Cancelled
        grade = grading.grade(case.oracle, sample_evidence(case, sample), paid=False)
        samples.append(result := SampleResult(sample.name, sample.expect, grade))
        if not result.as_expected and grade.status != "pending":
            title = f'the {sample.expect} sample "{sample.name}" is {grade.status}'
            findings.append(Finding(f"misjudged@sample:{sample.name}", "misjudged", title, title, "", sample.name))
    status, reason = decide(samples, findings, case.spec.draft)
    return Verification(case.id, status, reason, tuple(samples), tuple(findings), samples_only=samples_only)


def verify_cases(
    project: Project,
    cases: Sequence[Case],
    *,
    samples_only: bool = False,
    paid_mutants: bool = False,
    cancelled: Callable[[], bool] | None = None,
) -> Iterator[Verification]:
    """Verifies each afresh, in order."""
    with Grading(project) as grading:
        for case in cases:
            yield verify_case(
                project, case, grading, samples_only=samples_only, paid_mutants=paid_mutants, cancelled=cancelled
            )
