from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer

KEY = "sk-real-0123456789"


@pytest.fixture
def serve(folder, monkeypatch):
    """Starts a model that wants the real key. The project gets the theme case and an outside agent."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    folder.theme()
    folder.write("outsider.py", Path(__file__).with_name("outsider.py").read_text())
    with ExitStack() as servers:
        yield lambda reply, key=KEY: servers.enter_context(ModelServer(reply, key))
