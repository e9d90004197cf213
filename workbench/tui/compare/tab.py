"""The Compare tab."""

from textual.app import ComposeResult

from workbench.tui.kit.pane import Pane
from workbench.tui.kit.textview import TextView
from workbench.tui.tab import Tab


class CompareTab(Tab):
    def compose(self) -> ComposeResult:
        yield Pane("Compare", TextView(empty="This tab is not built yet."))
