"""The Run tab."""

from textual.app import ComposeResult

from workbench.tui.kit.pane import Pane
from workbench.tui.kit.textview import TextView
from workbench.tui.tab import Tab


class RunTab(Tab):
    def compose(self) -> ComposeResult:
        yield Pane("Run", TextView(empty="This tab is not built yet."))

    def run_cases(self) -> None:
        """Offered from every tab."""
