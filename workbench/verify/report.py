"""A verification as `--json` prints it."""

from dataclasses import asdict
from typing import Any

from workbench.verify.result import Finding, Verification


def as_report(verification: Verification) -> dict[str, Any]:
    return {
        "case": verification.case,
        "status": verification.status,
        "reason": verification.reason,
        "samples": [
            {
                "name": sample.name,
                "expect": sample.expect,
                "grade": sample.grade.status,
                "checks": [{"name": c.name, "status": c.status, "reason": c.reason} for c in sample.grade.checks],
            }
            for sample in verification.samples
        ],
        "findings": [_finding(finding) for finding in verification.findings],
        "advice": [_finding(finding) for finding in verification.advice],
        "waived": [{"id": waiver.finding.id, "reason": waiver.reason} for waiver in verification.waived],
        "stale_waivers": verification.stale_waivers,
        "not_covered": verification.not_covered,
        "unused_checks": verification.unused_checks,
        "counts": asdict(verification.counts),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {"id": finding.id, "kind": finding.kind, "message": finding.message, "mutants": finding.mutants}
