"""How long to wait before asking again."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

LONGEST_WAIT = 120.0
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30.0


def asked_wait(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that a server asks for, capped."""
    readings: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: max(parsedate_to_datetime(headers["retry-after"]).timestamp() - now, 0),
    ]
    for read in readings:
        with suppress(KeyError, ValueError, OverflowError):
            if (seconds := read()) >= 0:
                return min(seconds, LONGEST_WAIT)
    return None


def backoff(attempt: int) -> float:
    """Doubles with each attempt, with jitter so that trials that failed together do not return together."""
    return min(FIRST_BACKOFF * 2.0 ** (attempt - 1), LONGEST_BACKOFF) * random.uniform(0.75, 1)


class Pacer:
    """The waiting that one client's callers share: a rate limit met by one of them holds them all."""

    def __init__(
        self,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.sleep, self._clock = sleep, clock
        self._held_until = float("-inf")

    def hold_all(self, seconds: float) -> None:
        self._held_until = max(self._held_until, self._clock() + seconds)

    async def ready(self) -> None:
        waited_for = None
        while waited_for != self._held_until and (left := self._held_until - self._clock()) > 0:
            waited_for = self._held_until
            await self.sleep(left)
