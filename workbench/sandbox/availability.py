"""Whether this machine can contain a program."""

import shutil
import subprocess
import sys
from functools import cache

from workbench.errors import WorkbenchError
from workbench.text import one_line

# Root keeps its capabilities unless they are dropped, and could then undo the mounts.
ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
PROBE_SECONDS = 20
TURN_OFF = "To run without it, pass --no-sandbox or set `sandbox = false` in workbench.toml."


class SandboxUnavailable(WorkbenchError):
    """The work needs a sandbox, and this machine has none."""


@cache
def sandbox_problem() -> str | None:
    """Why there is no sandbox here and how to get one, or None if it works."""
    if not sys.platform.startswith("linux"):
        return "The sandbox needs bubblewrap, which runs on Linux only."
    if not (bwrap := shutil.which("bwrap")):
        return "The sandbox needs bubblewrap, which is not installed. Install it: sudo apt-get install bubblewrap."
    trial = [bwrap, *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]
    try:
        probe = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=PROBE_SECONDS, env={})
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    else:
        if probe.returncode == 0:
            return None
        said = probe.stderr.decode(errors="replace") or f"exit code {probe.returncode}"
    return (
        f"bubblewrap is installed but cannot start a sandbox ({one_line(said, 200)}). "
        "It needs user namespaces, which a container's or AppArmor's policy may forbid."
    )


def require_sandbox() -> None:
    if problem := sandbox_problem():
        raise SandboxUnavailable(f"{problem} {TURN_OFF}")
