import pytest

from tests.support.projects import DARK, MOVED, READ, answer, write


@pytest.fixture
def demo(folder):
    """Trial 1 succeeds, trial 2 moves the port, and trial 3 runs out of requests."""
    folder.theme(budget={"model_requests": 4})
    again = {**READ, "trials": [3]}
    folder.script("demo", READ, write(DARK), {**write(MOVED), "trials": [2]}, again, again, answer("It is dark."))
    return folder
