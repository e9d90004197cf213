"""Loading a large project, against the floor of parsing its files. Run: python -m tests.benchmarks.loading"""

import csv
import tempfile
import time
import tomllib
from pathlib import Path

from tests.support.projects import ProjectFolder


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def main():
    with tempfile.TemporaryDirectory() as scratch:
        files, rows = ProjectFolder(Path(scratch, "files")), ProjectFolder(Path(scratch, "rows"))
        for number in range(1000):
            files.theme(f"case-{number}")
        rows.case("quiz", dataset="rows.csv", prompt="What is {{ question }}?", tags=["sums"])
        samples = [{"name": kind, "expect": kind, "answer": "{{ n }}"} for kind in ("correct", "wrong", "equivalent")]
        rows.oracle("quiz", {"kind": "text", "number": "{{ n }}"}, samples=samples)
        files.load().case("case-0")

        floor = seconds(lambda: [tomllib.loads(path.read_text()) for path in files.root.rglob("*.toml")])
        took = seconds(lambda: files.load().select())
        print(f"1,000 case files: {took:.2f} s of CPU, {took / floor:.1f} times what parsing their TOML takes")
        times = []
        for count in (1000, 10_000):
            with (rows.root / "cases/rows.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("id", "question", "n"), *((n, f"{n}+1", n + 1) for n in range(count))])
            times.append(seconds(lambda: rows.load().select()))
        print(f"10,000 rows: {times[1]:.2f} s of CPU, {times[1] / times[0]:.1f} times what 1,000 take")


if __name__ == "__main__":
    main()
