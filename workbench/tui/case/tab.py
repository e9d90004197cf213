"""The Case tab."""

from textual.app import ComposeResult

from workbench.tui.kit.pane import Pane
from workbench.tui.kit.textview import TextView
from workbench.tui.tab import Tab


class CaseTab(Tab):
    def compose(self) -> ComposeResult:
        yield Pane("Case", TextView(empty="This tab is not built yet."))

    def new_case(self) -> None:
        """Offered from every tab."""
