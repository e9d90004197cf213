import sys

import pytest

from workbench.sandbox.availability import SandboxUnavailable, sandbox_problem

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap runs on Linux only.")


@pytest.fixture(autouse=True)
def empty_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    sandbox_problem.cache_clear()
    yield
    sandbox_problem.cache_clear()


def test_bubblewrap_is_absent(run):
    with pytest.raises(SandboxUnavailable, match=r"apt-get install bubblewrap.*--no-sandbox.*sandbox = false"):
        run("true")
    assert run("echo ran", enabled=False).stdout == b"ran\n"


def test_bubblewrap_is_present_but_fails(run, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(SandboxUnavailable, match=r"No permissions to create new namespace.*--no-sandbox"):
        run("true")
