"""What differs between the agents of two sessions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from workbench.analysis.results import CaseResults
from workbench.evidence.diffs import changed_lines
from workbench.evidence.events import ModelStep
from workbench.running.identity import changed_variables
from workbench.store.session import Session

MODEL_VERSION, TOOL_SCHEMAS, DEPENDENCY = "model version", "tool schemas", "version:"
CASES_SEARCHED = 10
"""How many cases' first requests are read, for the tools that the model was offered."""


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    """As in the agent's settings, or `code:<path>`, `version:<dependency>`, `model version` or `tool schemas`."""
    baseline: str | None
    candidate: str | None
    """None is not set."""

    @property
    def is_text(self) -> bool:
        """Whether it reads best as a diff."""
        return self.name in ("system_prompt", TOOL_SCHEMAS)

    @property
    def diff(self) -> list[str]:
        before, after = ((side or "").splitlines() for side in (self.baseline, self.candidate))
        return changed_lines(before, after, context=1, gap=None)

    @property
    def cause(self) -> str:
        """Variables that one change moves together share a cause."""
        if self.name == MODEL_VERSION:
            return "model"
        return "dependencies" if self.name.startswith(DEPENDENCY) else self.name.partition(":")[0]


def variables_between(
    sessions: tuple[Session, Session], results: Sequence[Mapping[str, CaseResults]], shared: Sequence[str]
) -> list[Variable]:
    sides = []
    for session, cases in zip(sessions, results, strict=True):
        versions = {f"{DEPENDENCY}{name}": version for name, version in session.manifest.environment.items()}
        models = {model for case in shared or cases for model in cases[case].models}
        sides.append({**session.manifest.variables, **versions, MODEL_VERSION: ", ".join(sorted(models))})
    before, after = sides
    if not (before[MODEL_VERSION] and after[MODEL_VERSION]):  # Not reported is not a change.
        del before[MODEL_VERSION], after[MODEL_VERSION]
    found = [Variable(name, before.get(name), after.get(name)) for name in changed_variables(before, after)]
    if any(session.manifest.kind == "import" for session in sessions):  # What a log leaves out is unknown.
        found = [each for each in found if each.baseline is not None and each.candidate is not None]
    if before.get("api") == after.get("api"):  # Each API spells the same tools in its own way.
        for case in shared[:CASES_SEARCHED]:
            old, new = (_tools_offered(session, case) for session in sessions)
            if old and new and old != new:
                return [*found, Variable(TOOL_SCHEMAS, old, new)]
    return found


def _tools_offered(session: Session, case: str) -> str | None:
    """None where no request was recorded."""
    row = session.row_at(session.plan.slots(case)[0])
    for event in session.trial(row).events if row else ():
        if isinstance(event, ModelStep) and event.sent:
            return json.dumps(event.sent.get("set", {}).get("tools", []), indent=1, sort_keys=True, ensure_ascii=False)
    return None
