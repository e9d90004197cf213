"""What `workbench verify` costs, against `workbench list` on the same project in the same run."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.projects import ProjectFolder

WORKBENCH = Path(sys.executable).with_name("workbench")
ONLY_FILES = {"not_covered": ["answer", "calls"]}


def rows(folder, count):
    expected = [{"id": str(n), "name": f"item {n}", "price": f"{n % 90}.50"} for n in range(count)]
    text = "id,name,price\n" + "".join(",".join(row.values()) + "\n" for row in expected)
    checks = [{"kind": "table", "path": "o.csv", "rows_json": json.dumps(expected)}]
    folder.case("c")
    sample = {"name": "s", "expect": "correct", "files": {"o.csv": text}}
    folder.oracle("c", *checks, {"kind": "files", "may_change": ["o.csv"]}, samples=[sample], **ONLY_FILES)


def workspace(folder, count):
    for n in range(count):
        folder.write(f"cases/start/src/part{n % 20}/m{n}.txt", f"text {n}\n" * 200)
    folder.theme("c", workspace="start")


def measured(root, command, times):
    """Median seconds, and the most megabytes."""
    taken, peak = [], 0
    for _ in range(times):
        start = time.perf_counter()
        with subprocess.Popen([WORKBENCH, "-C", root, command], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) in (0, 1)
        taken.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss // 1024)
    return statistics.median(taken), peak


def main():
    projects = {
        "theme": (lambda folder: folder.theme("c"), 9),
        "1,000 files": (lambda folder: workspace(folder, 1000), 3),
        "10,000 rows": (lambda folder: rows(folder, 10_000), 1),
    }
    for label, (write, times) in projects.items():
        with tempfile.TemporaryDirectory() as root:
            write(ProjectFolder(Path(root)))
            (listing, _), (seconds, megabytes) = (measured(root, command, times) for command in ("list", "verify"))
        print(f"{label:12} list {listing:5.2f} s  verify {seconds:5.2f} s  {seconds / listing:5.2f} x  {megabytes} MB")


if __name__ == "__main__":
    main()
