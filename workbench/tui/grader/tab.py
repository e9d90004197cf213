"""The Grader tab."""

from textual.app import ComposeResult

from workbench.tui.kit.pane import Pane
from workbench.tui.kit.textview import TextView
from workbench.tui.tab import Tab


class GraderTab(Tab):
    def compose(self) -> ComposeResult:
        yield Pane("Grader", TextView(empty="This tab is not built yet."))
