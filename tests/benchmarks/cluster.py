"""What a trial costs on a cluster, against the same trial on this machine: python -m tests.benchmarks.cluster

A scheduler and two workers run on loopback. Each cost is the difference between a long run and a short one.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.cluster import Cluster
from tests.support.projects import DARK, READ, ProjectFolder, answer, call, write
from tests.support.runs import WORKBENCH

FEW, JOBS = 100, 32


def measure(folder, agent, trials, cluster):
    """Seconds of the client's CPU, the scheduler's, the workers' and the clock, and the bytes stored."""

    def used(processes):
        return sum(sum(psutil.Process(each.pid).cpu_times()[:4]) for each in processes)

    groups = ([cluster.scheduler], cluster.workers) if cluster else ([], [])
    before, began, name = [used(group) for group in groups], time.perf_counter(), f"s{time.time_ns()}"
    words = ["run", agent, "--agent", agent, "--trials", str(trials), "--jobs", str(JOBS), "--name", name]
    where = ["--scheduler", cluster.url] if cluster else []
    client = subprocess.Popen([WORKBENCH, "-C", folder.root, *words, *where], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(client.pid, 0)
    assert status == 0
    others = [used(group) - was for group, was in zip(groups, before, strict=True)]
    stored = (folder.root / "sessions" / name / "evidence.db").stat().st_size
    return usage.ru_utime + usage.ru_stime, *others, time.perf_counter() - began, stored


def main():
    with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch, "dask")) as cluster:
        folder = ProjectFolder(Path(scratch, "project"))
        folder.theme("files")
        folder.script("files", READ, write(DARK), answer())
        folder.theme("shell", builtins=["shell"])
        folder.script("shell", call("shell", command=f"printf %s '{DARK}' > config.json"), answer())
        cluster.add_workers(2, threads=JOBS // 2)
        measure(folder, "files", FEW, cluster)  # The workers import Workbench.
        print("each trial      client ms   sched. ms  workers ms    clock ms       bytes")
        for agent, many in (("files", 4000), ("shell", 600)):
            for place, on in (("here", None), ("cluster", cluster)):
                few, lots = measure(folder, agent, FEW, on), measure(folder, agent, many, on)
                *seconds, stored = ((b - a) / (many - FEW) for a, b in zip(few, lots, strict=True))
                costs = "".join(f"{each * 1000:12.2f}" for each in seconds)
                print(f"{agent:6}{place:7}{costs}{stored:12.0f}")


if __name__ == "__main__":
    main()
