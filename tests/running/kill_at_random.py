"""Runs one session over and over in child processes, each killed with SIGKILL at a seeded moment.

A moment is a count of Python and C calls, so it can fall anywhere: in a trial, in a commit, between the evidence and
its grade. Each child prints the trials that it was told are stored, and this process then checks the session.
"""

import asyncio
import itertools
import json
import os
import random
import signal
import sys
from pathlib import Path

from workbench.analysis.summary import summarise
from workbench.running.planning import resume_run, start_run
from workbench.running.run import RunOptions
from workbench.running.updates import TrialStored
from workbench.spec.project import load_project
from workbench.store.audit import audit
from workbench.store.catalog import open_session

root, kills, trials = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
project, folder, options = load_project(root), root / "sessions/s", RunOptions(jobs=3)


def run_and_die(moment, pipe):
    calls = itertools.count()

    def count_calls(*_):
        if next(calls) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def tell(update):
        if isinstance(update, TrialStored):
            os.write(pipe, f"{update.slot} ".encode())

    if folder.exists():
        run = resume_run(project, folder, options)
        sys.setprofile(count_calls)
    else:
        sys.setprofile(count_calls)
        run = start_run(project, "a", project.select(), trials, options, "s")
    asyncio.run(run.execute(tell))


asyncio.run(start_run(project, "a", project.select(), 1, options, "warm-up").execute())
moments, told = random.Random(7), set()
for _ in range(kills):
    moment, (reading, writing) = moments.randrange(20_000), os.pipe()
    if (child := os.fork()) == 0:
        run_and_die(moment, writing)
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        told |= set(map(int, pipe.read().split()))
    report = {"killed": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL}
    if folder.exists():
        with open_session(root, "s") as session:
            lost = told - {row.slot for row in session.rows()}
            report.update(lost=sorted(lost), faults=audit(session), complete=summarise(session).complete)
    print(json.dumps({**report, "told": len(told)}), flush=True)
