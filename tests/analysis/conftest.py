from contextlib import ExitStack

import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
def serve(folder):
    """Adds a model agent whose server replies with `reply(request)`, and gives the server."""
    with ExitStack() as servers:

        def add(name, reply, **keys):
            server = servers.enter_context(ModelServer(reply))
            folder.agent(name, **{"kind": "model", "model": "m", "base_url": server.url, "retries": 0, **keys})
            return server

        yield add
