"""Keys become actions in the order in which they were typed, however far typing runs ahead of the screen."""

import asyncio
from contextlib import suppress

from textual.app import App
from textual.events import Event, Key
from textual.widget import Widget
from textual.widgets import Input

from workbench.tui.frame import Frame
from workbench.tui.kit.actions import offer_for, offers_of
from workbench.tui.kit.dialogs import Dialog
from workbench.tui.kit.lines import Lines

_LONGEST_HOLD, _LONGEST_OPENING = 2.0, 15.0


async def _drain(widget: Widget) -> None:
    """Wait for what the widget has been sent, and for what bubbles up from it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_HOLD):
            app, screen = widget.app, widget.screen
            for node in widget.ancestors_with_self:
                reached = asyncio.Event()
                if isinstance(node, Widget) and node.call_later(reached.set):
                    await reached.wait()
                if app.screen is not screen:
                    return


class KeyboardApp(App[None], inherit_bindings=False):
    tabs_opening = 0

    async def on_event(self, event: Event) -> None:
        if isinstance(event, Key) and not event.is_forwarded and await self._take(event):
            return
        await super().on_event(event)

    async def _take(self, event: Key) -> bool:
        """Textual lets a key bubble up while the next is already on its way down, so we act before that if we can."""
        # A key that is let go too early acts on what the opening tab or dialog replaces, so only these hurry.
        await self._hold(_LONGEST_HOLD if event.key in ("ctrl+c", "ctrl+q") else _LONGEST_OPENING)
        focused = self.focused
        if focused is None or isinstance(focused, Lines):
            return self._perform(event)
        if isinstance(focused, Input) and not event.is_printable:
            await _drain(focused)
            if await self._run_binding(event):
                await _drain(focused)
                return True
            return self._perform(event)
        if not event.is_printable:  # In a text area, the letters typed before it must land first.
            await _drain(focused)
            return await self._run_binding(event)
        return False

    async def on_key(self, event: Key) -> None:
        """A key that the focused widget did not use. Its own bindings come before our actions."""
        event.prevent_default()
        if not await self._run_binding(event):
            self._perform(event)

    async def _run_binding(self, event: Key) -> bool:
        bound = self.screen.active_bindings.get(event.key)
        return bound is not None and await self.run_action(bound.binding.action, bound.node)

    def _perform(self, event: Key) -> bool:
        if isinstance(self.screen, Frame):
            offers = self.screen.offers()
        else:
            offers = offers_of(self.focused.ancestors_with_self if self.focused else [self.screen])
        if offer := offer_for(event, offers):
            offer.perform()
        return offer is not None

    async def _hold(self, longest: float) -> None:
        """Let the last key's action begin, and a tab or dialog that it opens get ready for this one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(longest):
                await _yield_to_workers()
                while self.tabs_opening:
                    await asyncio.sleep(0.005)
                    await _yield_to_workers()
                if isinstance(self.screen, Dialog):
                    await self.screen.ready.wait()


async def _yield_to_workers() -> None:
    for _ in range(4):
        await asyncio.sleep(0)
