"""One-line bars whose items can be clicked."""

from collections.abc import Callable, Iterable, Sequence

from rich.text import Text
from textual.events import Click
from textual.strip import Strip
from textual.widget import Widget

from workbench.tui.kit.actions import Offer
from workbench.tui.kit.text import ACCENT, join, to_strip

Item = tuple[Text, Callable[[], object] | None]


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; width: 1fr; }"

    def items(self) -> list[Item]:
        """Each piece of the line, with what a click on it does."""
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        line = join(*(text for text, _ in self.items()))
        return to_strip(line, self.app.console, self.rich_style, self.size.width)

    def on_click(self, event: Click) -> None:
        edge = self.gutter.left
        for text, clicked in self.items():
            edge += text.cell_len
            if event.x < edge:
                if clicked:
                    clicked()
                return


def _hint(offer: Offer) -> Item:
    return join(" ", (offer.action.key_names[0], f"bold {ACCENT}"), f" {offer.action.label} "), offer.perform


class KeyBar(Bar):
    """The actions that can be done now, as many as fit. Those in `last` always end the line."""

    def __init__(self, offers: Callable[[], Iterable[Offer]], last: Sequence[Offer] = ()) -> None:
        super().__init__()
        self._offers = offers
        self._last = last

    def items(self) -> list[Item]:
        ending = [_hint(offer) for offer in self._last]
        room = self.size.width - sum(text.cell_len for text, _ in ending)
        by_key: dict[str, Offer] = {}
        for offer in self._offers():
            if offer.action.key:
                by_key.setdefault(offer.action.key_names[0], offer)
        hints = []
        for offer in by_key.values():
            if offer.action.bar and offer not in self._last and not offer.refusal:
                hint = _hint(offer)
                room -= hint[0].cell_len
                if room < 0:
                    break
                hints.append(hint)
        return hints + ending
