"""Seeing, with no sleep and no search of processes, that some processes started and that all of them ended."""

import os
import select


class Pulse:
    """A named pipe. The processes write one byte to it and hold it open for as long as they live."""

    def __init__(self, path):
        self.path = path
        os.mkfifo(path)
        self._pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)

    def started(self):
        return self._read(60) == b"x"

    def ended(self, seconds=60):
        last = self._read(seconds)
        os.close(self._pipe)
        return last == b""

    def _read(self, seconds):
        return os.read(self._pipe, 1) if select.select([self._pipe], [], [], seconds)[0] else None
