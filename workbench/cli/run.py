"""`workbench run`."""

import click

from workbench.cli.options import Place, json_option, sandbox_option
from workbench.cli.running import execute, jobs_option, trials_option


@click.command()
@click.argument("cases", nargs=-1, metavar="[CASE]...")
@click.option("--agent", metavar="NAME", help="An agent from workbench.toml. Needed where there are several.")
@trials_option
@jobs_option
@click.option("--name", metavar="SESSION", help="The session's name. By default, the agent's and the time.")
@click.option("--held-out", is_flag=True, help="Run the held-out cases too.")
@click.option("--resume", metavar="SESSION", help="Run a session's missing trials, and those lost to an outage.")
@click.option("--max-cost", type=click.FloatRange(min=0), metavar="DOLLARS", help="Start no trial once this is spent.")
@click.option("--record", is_flag=True, help="Call replayed tools live, and write their fixtures.")
@click.option("--scheduler", metavar="URL", help="Run the trials on this dask.distributed cluster.")
@sandbox_option
@json_option
@click.pass_obj
def command(
    place: Place,
    cases: tuple[str, ...],
    agent: str | None,
    trials: int | None,
    jobs: int,
    name: str | None,
    held_out: bool,
    resume: str | None,
    max_cost: float | None,
    record: bool,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Run trials of cases with an agent.

    A CASE is an id, a glob or a slice such as tag:refund. By default, the agent's own cases run.
    Exits with 0 when every planned trial succeeded.
    """
    from workbench.running.planning import choose_cases, only_agent, resume_run, start_run
    from workbench.running.run import RunOptions
    from workbench.store.catalog import find_session, open_session

    if resume is not None:
        with open_session(place.root, resume) as session:
            manifest = session.manifest
            same_trials = all(trials in (None, planned.trials) for planned in manifest.cases.values())
            same_names = agent in (None, manifest.agent) and name in (None, session.name)
            if cases or held_out or not (same_names and same_trials):
                raise click.UsageError(
                    "--resume keeps the session's own cases, agent, trials and name. Leave them out."
                )
    project = place.project()
    options = RunOptions(jobs=jobs, max_cost=max_cost, record=record, scheduler=scheduler)
    if resume is not None:
        run = resume_run(project, find_session(project.root, resume), options)
    else:
        agent = agent or only_agent(project)
        run = start_run(project, agent, choose_cases(project, agent, cases, held_out), trials or 1, options, name)
    execute(place, run, as_json)
