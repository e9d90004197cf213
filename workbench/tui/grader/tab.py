"""The Grader tab: whether the chosen case's grader can be trusted, and one key to settle each finding."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Container

from workbench.errors import WorkbenchError
from workbench.spec.checks import PythonCheck
from workbench.spec.editing import write_atomically
from workbench.spec.fingerprint import function_file
from workbench.spec.loaded import Case
from workbench.text import counted
from workbench.tui.grader import detail
from workbench.tui.grader.background import BackgroundVerifier, Verified, asks_a_model
from workbench.tui.grader.findings import FindingList, entries_of
from workbench.tui.grader.samples import SampleMatrix
from workbench.tui.kit.actions import Action
from workbench.tui.kit.dialogs import ask, choose, confirm
from workbench.tui.kit.editor import open_in_editor
from workbench.tui.kit.messages import in_thread, reporting, toast
from workbench.tui.kit.pane import Pane
from workbench.tui.kit.status import GRADER
from workbench.tui.kit.text import MUTED, Shown, join
from workbench.tui.kit.textview import TextView
from workbench.tui.tab import Tab
from workbench.verify.result import GRADER_STATUSES, Finding, Verification
from workbench.verify.settle import add_offered_check, keep_as_sample, waive

SIDE_BY_SIDE_FROM = 96


class GraderTab(Tab):
    """Grader tab"""

    ACTIONS: ClassVar[tuple[Action, ...]] = (
        Action(
            "w",
            "it is wrong",
            "Keep the finding's mutant as a wrong sample.",
            "keep_wrong",
            "no_mutant",
            "has_findings",
        ),
        Action(
            "=", "it is equivalent", "Keep it as an equivalent sample.", "keep_equivalent", "no_mutant", "has_findings"
        ),
        Action("x", "waive", "Accept the finding, with a reason.", "waive", "cannot_waive", "has_findings"),
        Action(
            "a", "add check", "Add the built-in check that closes the hole.", "add_check", "no_finding", "has_offer"
        ),
        Action("e", "edit", "Open the oracle, or its Python grader, in your editor.", "edit", "no_case"),
        Action("u", "undo", "Take back the last settling of a finding.", "undo", when="can_undo"),
        Action("v", "verify", "Verify again, every row of a dataset and judges too.", "verify", "no_case"),
    )
    DEFAULT_CSS = """
    GraderTab {
        & #samples { max-height: 40%; }
        & #lower { height: 1fr; }
        & #findings { height: 6; }
        &.-wide #lower { layout: horizontal; }
        &.-wide #findings { height: 1fr; width: 45%; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._matrix, self._findings, self._detail = SampleMatrix(), FindingList(), TextView()
        self._verifier: BackgroundVerifier | None = None
        self._outcomes: dict[str, Verification | WorkbenchError | None] = {}
        self._current: set[str] = set()
        """The cases whose outcome is of the files as they are now."""
        self._row_statuses: dict[str, Counter[str]] = {}
        """By dataset, how many of its rows have each status."""
        self._drawn: str | None = None
        self._undo: list[tuple[Path, bytes, bytes]] = []

    def compose(self) -> ComposeResult:
        yield Pane("Samples", self._matrix, id="samples")
        with Container(id="lower"):
            yield Pane("Findings", self._findings, id="findings")
            yield Pane("Detail", self._detail, id="detail")

    def on_resize(self) -> None:
        self.set_class(self.size.width >= SIDE_BY_SIDE_FROM, "-wide")

    def on_unmount(self) -> None:
        if self._verifier:
            self._verifier.stop()

    def project_changed(self, paths: frozenset[Path]) -> None:
        self.on_unmount()
        self._current.clear()
        self._row_statuses.clear()
        self._verifier = BackgroundVerifier(self.project, self.post_message)
        self.case_changed()
        self._verifier.start()

    def case_changed(self) -> None:
        if (case := self.case) and self._verifier and case.id not in self._current:
            self._verifier.choose(case)
        self._draw()

    def on_verified(self, message: Verified) -> None:
        if message.project is not self.project:
            return
        case, before = message.case, self._status(message.case.id)
        self._outcomes[case.id] = message.outcome
        self._current.add(case.id)
        statuses = {case.id: self._status(case.id)}
        if case.id != case.file_id:
            if rows := self._row_statuses.get(case.file_id):
                rows[before] -= 1
                rows[statuses[case.id]] += 1
            else:
                rows = Counter(self._status(row.id) for row in self.project.entry(case.file_id).cases)
                self._row_statuses[case.file_id] = rows
            worst = next((each for each in reversed(GRADER_STATUSES[1:]) if rows[each]), None)
            statuses[case.file_id] = worst or ("unverified" if rows["unverified"] else "trusted")
        self.cases.set_statuses(statuses)
        if case.id == self.cases.case_id:
            self._draw()

    @property
    def case(self) -> Case | None:
        return self.project.find_case(self.cases.case_id) if self.cases.case_id and not self.cases.problems else None

    @property
    def verification(self) -> Verification | None:
        """The latest of the chosen case, which may be from before its files last changed."""
        outcome = self._outcomes.get(self.cases.case_id or "")
        return outcome if isinstance(outcome, Verification) else None

    def context(self) -> Shown:
        case = self.case
        return join(case.id, (f"oracles/{case.oracle.id}.toml", MUTED), between=" · ") if case else ""

    def _status(self, case_id: str) -> str:
        outcome = self._outcomes.get(case_id)
        return outcome.status if isinstance(outcome, Verification) else "unverified"

    def _draw(self) -> None:
        case, verification = self.case, self.verification
        samples, findings = self.query_one("#samples", Pane), self.query_one("#findings", Pane)
        self._matrix.show_samples(verification.samples if verification else (), case.oracle.spec.checks if case else ())
        entries = entries_of(verification) if verification else []
        self._findings.show_entries(entries, keep_place=case is not None and self._drawn == case.id)
        self._drawn = case.id if case else None
        self._matrix.display = self._findings.display = verification is not None
        samples.styles.height = max(self._matrix.count + 3, 4)
        busy = ("verifying…", MUTED) if case and case.id not in self._current else ""
        status = GRADER[self._status(case.id)].text if case else ""
        summary = verification.summary if verification else ""
        samples.set_title(join(case.id if case else "Samples", status, busy, between=" · "), summary)
        findings.set_title(
            "Findings", f"{len(verification.findings)} to settle" if self.has_findings() and verification else ""
        )
        self._draw_detail()
        self.refresh_bars()

    def _draw_detail(self) -> None:
        case, verification, entry, sample = self.case, self.verification, self._findings.entry, self._matrix.sample
        pane = self.query_one("#detail", Pane)
        if case is None or verification is None:
            pane.set_title("Detail")
            self._detail.show(self._why_no_verification(case))
        elif self._matrix.has_focus and sample:
            pane.set_title(f"Sample: {sample.name}")
            with reporting(self):
                self._detail.show(detail.of_sample(case, sample))
        elif entry and (verification.findings or self._findings.has_focus):
            pane.set_title(f"{entry.label}: {entry.title}")
            self._detail.show(detail.of_entry(entry))
        else:
            pane.set_title("Proof")
            self._detail.show(detail.overview(verification))

    def _why_no_verification(self, case: Case | None) -> str:
        if case is None:
            return self.no_case()
        if case.id not in self._current:
            return "Verifying…"
        outcome = self._outcomes[case.id]
        return str(outcome) if outcome else "Its samples go to a judge, which costs money. Press v to verify it."

    def on_row_list_highlighted(self) -> None:
        self._draw_detail()

    def on_row_list_chosen(self) -> None:
        self._detail.focus()

    def on_descendant_focus(self) -> None:
        if not self._detail.has_focus:
            self._draw_detail()

    def no_case(self) -> str:
        return "" if self.case else "There is no case to verify. Press n to write one."

    def has_findings(self) -> bool:
        return bool(self.verification and (self.verification.findings or self.verification.advice))

    def has_offer(self) -> bool:
        entry = self._findings.entry
        return bool(entry and entry.finding and entry.finding.offer and entry.label != "waived")

    def no_finding(self) -> str:
        case, entry = self.case, self._findings.entry
        if case and case.id not in self._current:
            return "The files have changed, and it is being verified again."
        return (
            "" if entry and entry.finding and entry.label != "waived" else "Choose a finding first: tab, then j and k."
        )

    def no_mutant(self) -> str:
        return self.no_finding() or (
            "" if self._finding.edit else f"This finding has no mutant. {self._finding.advice}"
        )

    def cannot_waive(self) -> str:
        return self.no_finding() or (
            "" if self._finding.can_be_waived else f"It cannot be waived. {self._finding.advice}"
        )

    @property
    def _finding(self) -> Finding:
        entry = self._findings.entry
        assert entry and entry.finding
        return entry.finding

    async def keep_wrong(self) -> None:
        await self._settle(self._finding, "Kept as a wrong sample", lambda *both: keep_as_sample(*both, "wrong"))

    async def keep_equivalent(self) -> None:
        await self._settle(
            self._finding, "Kept as an equivalent sample", lambda *both: keep_as_sample(*both, "equivalent")
        )

    async def add_check(self) -> None:
        await self._settle(self._finding, "Added the check", add_offered_check)

    async def waive(self) -> None:
        finding = self._finding
        hint = f"{finding.message}\n\nWhy is that acceptable? The reason is kept in the oracle."
        if reason := await ask(
            self, "Waive", hint=hint, validate=lambda text: None if text.strip() else "Give a reason."
        ):
            await self._settle(finding, "Waived", lambda *both: waive(*both, reason))

    async def _settle(self, finding: Finding, done: str, write: Callable[[Case, Finding], object]) -> None:
        if (case := self.case) is None:
            return
        path = case.oracle.path
        before = path.read_bytes()
        # Until it is verified again, a second key press would settle the same finding twice.
        self._current.discard(case.id)
        try:
            await in_thread(write, case, finding)
            self._undo.append((path, before, path.read_bytes()))
            toast(self, f"{done} in oracles/{path.name}. u takes it back.")
        finally:
            await self.app.reload([path])

    def can_undo(self) -> bool:
        return bool(self._undo)

    async def undo(self) -> None:
        path, before, after = self._undo.pop()
        if path.read_bytes() != after:
            raise WorkbenchError(f"oracles/{path.name} has changed since, so it is left as it is. Press e to edit it.")
        write_atomically(path, before)
        await self.app.reload([path])

    async def edit(self) -> None:
        if (case := self.case) is None:
            return
        oracle = case.oracle
        graders = [function_file(oracle.folder, c.function) for c in oracle.spec.checks if isinstance(c, PythonCheck)]
        files = list(dict.fromkeys([*graders, oracle.path]))
        if file := files[0] if len(files) == 1 else await choose(self, "Edit", files, lambda each: each.name):
            open_in_editor(self, file)

    async def verify(self) -> None:
        cases = [self.project.case(case_id) for case_id in self.cases.chosen_ids]
        paid = sum(len(case.samples) for case in cases if asks_a_model(self.project, case))
        question = f"{counted(paid, 'sample')} will be sent to a judge, which costs money."
        if self._verifier and (not paid or await confirm(self, "Verify", question, "verify")):
            self._current.difference_update(self.cases.chosen_ids)
            self._verifier.verify_afresh(cases)
            self._draw()
