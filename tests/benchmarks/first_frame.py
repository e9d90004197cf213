"""CPU time from start to the first frame, with 1,000 cases, against a bare Textual app. The target is at most 3x."""

import subprocess
import sys
import tempfile
from pathlib import Path

CASES = 1_000
ROUNDS = 5
TIMED = """
import os, sys, time
from pathlib import Path
{app}

class Timed(Base):
    def on_ready(self):
        os.write(1, str(time.process_time()).encode())
        os._exit(0)

Timed({arguments}).run(headless=True)
"""
BARE = TIMED.format(app="from textual.app import App as Base", arguments="")
OURS = TIMED.format(app="from workbench.tui.app import WorkbenchApp as Base", arguments="Path(sys.argv[1])")


def seconds(code, root):
    return float(subprocess.run([sys.executable, "-c", code, root], capture_output=True, check=True).stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        Path(root, "cases").mkdir()
        for number in range(CASES):
            Path(root, "cases", f"case-{number}.toml").write_text('prompt = "Do it."\n')
        bare, ours = map(min, zip(*[(seconds(BARE, root), seconds(OURS, root)) for _ in range(ROUNDS)], strict=True))
    print(f"bare {bare:.2f} s, workbench {ours:.2f} s, ratio {ours / bare:.2f}")
