"""A session in numbers. Every planned trial is in the denominator, whatever became of it."""

from collections import Counter
from dataclasses import dataclass
from math import sqrt

from workbench.evidence.trial import RunStatus
from workbench.grading.grade import STATUSES, Status
from workbench.store.session import Session

MOST_K = 100


@dataclass(slots=True)
class CaseTally:
    planned: int
    recorded: int = 0
    successes: int = 0

    @property
    def flaky(self) -> bool:
        return 0 < self.successes < self.recorded


@dataclass(frozen=True)
class Summary:
    cases: dict[str, CaseTally]
    matrix: Counter[tuple[RunStatus, Status]]
    """Recorded trials by run status and grade."""
    unfinished: int
    """Trials that are missing, cancelled or not yet graded."""

    @property
    def planned(self) -> int:
        return sum(case.planned for case in self.cases.values())

    @property
    def complete(self) -> bool:
        return not self.unfinished

    @property
    def successes(self) -> int:
        return self.matrix["completed", "passed"]

    @property
    def success_rate(self) -> float:
        return self.successes / self.planned if self.cases else 0.0

    @property
    def grades(self) -> dict[Status, int]:
        return {status: self.matrix["completed", status] + self.matrix["error", status] for status in STATUSES}

    @property
    def flaky(self) -> list[str]:
        return sorted(name for name, case in self.cases.items() if case.flaky)

    @property
    def stderr(self) -> float | None:
        """Of the mean of the cases' success rates. One case has none."""
        rates = [case.successes / case.planned for case in self.cases.values()]
        if len(rates) < 2:
            return None
        mean = sum(rates) / len(rates)
        return sqrt(sum((rate - mean) ** 2 for rate in rates) / (len(rates) - 1) / len(rates))

    def all_of_k(self, succeed: bool) -> dict[int, float]:
        """By k, the chance that k trials of a case all succeed, or all fail."""
        totals = [0.0] * min(MOST_K, *(case.planned for case in self.cases.values()))
        for case in self.cases.values():
            alike, chance = case.successes if succeed else case.planned - case.successes, 1.0
            for drawn in range(len(totals)):
                chance *= max(alike - drawn, 0) / (case.planned - drawn)
                totals[drawn] += chance
        return {k: total / len(self.cases) for k, total in enumerate(totals, 1)}


def summarise(session: Session) -> Summary:
    cases = {name: CaseTally(planned.trials) for name, planned in session.manifest.cases.items()}
    matrix: Counter[tuple[RunStatus, Status]] = Counter()
    unfinished = len(session.plan)
    for count in session.counts():
        if case := cases.get(count.case):
            case.recorded += count.trials
            case.successes += count.trials * count.success
            matrix["error" if count.stop else "completed", count.grade] += count.trials
            unfinished -= count.trials * (count.graded and count.stop != "cancelled")
    return Summary(cases, matrix, unfinished)


def summary_json(summary: Summary) -> dict[str, object]:
    return {
        "successes": summary.successes,
        "grades": summary.grades,
        "success_rate": summary.success_rate,
        "stderr": summary.stderr,
        "pass_at_k": {str(k): 1 - chance for k, chance in summary.all_of_k(succeed=False).items()},
        "pass_hat_k": {str(k): chance for k, chance in summary.all_of_k(succeed=True).items()},
        "flaky": summary.flaky,
    }
