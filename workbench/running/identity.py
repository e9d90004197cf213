"""What makes up an agent and a planned case, as a session records it and the gate checks it."""

import json
import platform
from importlib.metadata import version

from workbench.models.secrets import known_secrets, redact
from workbench.spec.agents import Agent, PythonAgent
from workbench.spec.fingerprint import fingerprint, function_file
from workbench.spec.loaded import Case
from workbench.spec.project import Project
from workbench.store.manifest import PlannedCase

# These change how an agent is listed or paced, and nothing that it does.
_UNIMPORTANT = {"description", "cases", "pace", "sources", "system_prompt", "system_prompt_file", "api_key_env"}
_HASHED = {"headers", "env", "steps", "scripts"}


def agent_variables(project: Project, agent: Agent) -> dict[str, str]:
    """By name, such as `model`, `system_prompt`, `temperature` or `code:agent.py`. They hold no secret."""
    variables = {}
    for key, value in agent.model_dump(exclude_defaults=True, exclude=_UNIMPORTANT).items():
        if key in _HASHED:
            variables[key] = fingerprint(value)
        else:
            variables[key] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if prompt := project.system_prompt(agent):
        variables["system_prompt"] = prompt
    files = {path for glob in agent.sources for path in project.root.glob(glob + "/*" * glob.endswith("**"))}
    if isinstance(agent, PythonAgent):
        files.add(function_file(project.root, agent.function))
    for path in sorted(files):
        if path.is_file() and "__pycache__" not in path.parts:
            variables[f"code:{path.relative_to(project.root)}"] = project.sources.code(path)
    secrets = known_secrets([getattr(agent, "api_key_env", None)])
    return {name: redact(value, secrets) for name, value in variables.items()}


def environment(project: Project, agent: Agent) -> dict[str, str]:
    return {"workbench": version("eval-workbench"), "python": platform.python_version(), "system": platform.system()}


def planned_case(case: Case, trials: int) -> PlannedCase:
    return PlannedCase(
        trials=trials,
        task=case.task_fingerprint,
        tools=case.tools_fingerprint,
        oracle=case.oracle.fingerprint,
        budget=case.spec.budget.model_dump(exclude_none=True),
        slices=case.slices,
    )


def case_differences(case: Case, planned: PlannedCase) -> list[str]:
    """Which of `task`, `tools` and `budget` are no longer as they were planned."""
    now = planned_case(case, planned.trials)
    changed = [key for key in ("task", "tools", "budget") if getattr(now, key) != getattr(planned, key)]
    return changed[1:] if changed[:2] == ["task", "tools"] else changed


def changed_variables(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
