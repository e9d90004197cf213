"""The session that a candidate is compared with when nobody has chosen one."""

from contextlib import suppress
from pathlib import Path

from workbench.analysis.compare import compare_results
from workbench.analysis.results import case_results
from workbench.errors import WorkbenchError
from workbench.store.catalog import open_session, session_names
from workbench.store.session import Session

SESSIONS_TRIED = 50


def likely_baseline(root: Path, candidate: Session) -> str | None:
    """The newest other session that is comparable. Forks, and sessions that are running or damaged, are passed over."""
    after = case_results(candidate)
    for name in [name for name in session_names(root) if name != candidate.name][:SESSIONS_TRIED]:
        with suppress(WorkbenchError, OSError), open_session(root, name) as other:
            usable = other.manifest.kind != "fork" and not other.running and other.manifest.cases.keys() & after.keys()
            if usable and compare_results(other, case_results(other), candidate, after).comparable:
                return name
    return None
