"""Harbor's ATIF trajectories: a file of one or several, or the folder of a job or a trial."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, get_args

from workbench.errors import InvalidFiles
from workbench.evidence.events import ModelStep, Note, ToolCall
from workbench.evidence.trial import Stop, Trial
from workbench.exchange.importers.log import Entry, Log, imported_check, number_of, scored, time_of
from workbench.exchange.importers.source import Record, items_of, listed, read_values, refusal
from workbench.exchange.importers.transcript import Transcript, result_of
from workbench.grading.grade import STATUSES
from workbench.models import wire
from workbench.models.messages import CallRequest
from workbench.running.tools.json_values import as_json
from workbench.spec.fingerprint import fingerprint

OURS = "workbench"
"""The key, in each `extra`, of what ATIF has no field for."""
_NO_TRAJECTORY: dict[str, Any] = {"agent": {}, "steps": []}
"""Some agents write none, but their trials still have rewards."""
_STOPS: dict[str, Stop] = {
    "AgentTimeoutError": "timeout",
    "ContextWindowExceededError": "budget_exhausted",
    "OutputTokenExceededError": "budget_exhausted",
    "NonZeroAgentExitCodeError": "agent_crashed",
    "CancelledError": "cancelled",
}


def recognises(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return str(value.get("schema_version")).startswith("ATIF") or {"agent", "steps"} <= value.keys()


def read(log: Log) -> Iterator[Entry]:
    if not log.path.is_dir():
        for record in listed(read_values(log.path)):
            whole_session = isinstance(record.value, dict) and _ours(record.value).get("holds") == "trials"
            trials = record.value.get("subagent_trajectories") if whole_session else None
            for each in items_of(record, trials) if isinstance(trials, list) else [record]:
                yield from _read_trial(log, each, log.path)
        return
    folders = [folder for folder in (log.path, *sorted(log.path.iterdir())) if (folder / "agent").is_dir()]
    if not folders:
        raise refusal(log.path, "this folder holds no Harbor trial, which has agent/trajectory.json. Give a file.")
    for path in (folder / "agent" / "trajectory.json" for folder in folders):
        record = _file_record(path, str(path.relative_to(log.path)))
        yield from _read_trial(log, record if path.exists() else Record(record.place, _NO_TRAJECTORY), path)


def _file_record(path: Path, place: str) -> Record:
    try:
        return Record(place, next(read_values(path)).value)
    except InvalidFiles as refused:
        return Record(place, fault=refused.problems[0].message)
    except OSError as error:
        return Record(place, fault=f"it cannot be read: {error.strerror}")


def _ours(holder: Any) -> dict[str, Any]:
    extra = holder.get("extra")
    return extra[OURS] if isinstance(extra, dict) and isinstance(extra.get(OURS), dict) else {}


def _read_trial(log: Log, record: Record, path: Path) -> Iterator[Entry]:
    """Harbor keeps the task's name and the reward beside the trajectory's folder."""
    result, result_path = {}, path.absolute().parent.parent / "result.json"
    if path.absolute().parent.name == "agent" and result_path.exists():
        found = _file_record(result_path, "")
        result = log.redactor.value(found.value) if isinstance(found.value, dict) else {}
        if not result:
            log.warn(f"{result_path.parent.name}/result.json cannot be read, so that trial has no score.")
    ours = _ours(record.value) if isinstance(record.value, dict) else {}
    case = ours.get("case") or result.get("task_name") or (log.path.is_dir() and result_path.parent.name)
    planned = (str(case), wire.count(ours.get("trial")) or 0) if case else None
    return log.read(record, partial(_entry, log, path, result, planned), planned)


def _entry(log: Log, path: Path, result: Any, planned: tuple[str, int] | None, trajectory: Any) -> Entry | None:
    agent, ours = trajectory["agent"], _ours(trajectory)
    log.agent = log.agent or wire.text_of(agent.get("name"))
    log.scripted |= ours.get("scripted") is True
    if planned and ours.get("missing"):
        log.planned[planned[0]] = max(planned[1], log.planned.get(planned[0], 0))
        return None
    if not trajectory["steps"] and not result:
        raise ValueError("it has no steps")
    steps = _Steps(log, path.parent, trajectory)
    totals = trajectory.get("final_metrics") or {}
    tokens = (wire.count(totals.get(f"total_{kind}_tokens")) for kind in ("prompt", "completion"))
    steps.transcript.count_totals(next(tokens), next(tokens), number_of(totals.get("total_cost_usd")))
    name = trajectory.get("trajectory_id") or trajectory.get("session_id") or path.name.partition(".")[0]
    calls_known = steps.whole and bool(trajectory["steps"]) and ours.get("calls_known", True)
    trial = steps.transcript.trial(*planned or (str(name), 0), unknown=() if calls_known else ["calls"])
    if steps.times:
        trial.started_at = steps.times[0]
        trial.seconds = max(steps.times) - steps.times[0] if len(steps.times) == len(trajectory["steps"]) > 1 else None
    return _exported(trial, ours) if ours else _harbors(trial, result)


def _harbors(trial: Trial, result: Any) -> Entry:
    if failure := result.get("exception_info"):
        kind = failure["exception_type"]
        trial.stop = _STOPS.get(kind, "model_error" if "Api" in kind else "harness_error")
        trial.detail = wire.text_of(f"{kind}: {failure.get('exception_message')}")
    start, end = (time_of((result.get("agent_execution") or {}).get(key)) for key in ("started_at", "finished_at"))
    if start and end:
        trial.started_at, trial.seconds = start, end - start
    rewards = (result.get("verifier_result") or {}).get("rewards") or {}
    scores = {
        name: (number_of(value), "") for name, value in rewards.items() if name == "reward" or "reward" not in rewards
    }
    return Entry(trial, scored(trial, scores), str(result.get("task_checksum") or fingerprint(trial.start.prompt)))


def _exported(trial: Trial, ours: Any) -> Entry:
    checks = ours.get("checks") or []
    if ours.get("stop") not in (None, *get_args(Stop)) or any(check["status"] not in STATUSES for check in checks):
        raise ValueError("it has a stop or a status that this release does not know")
    trial.answer, trial.detail = wire.text_of(ours.get("answer")), wire.text_of(ours.get("detail"))
    trial.stop, trial.seconds = ours.get("stop"), number_of(ours.get("seconds"))
    trial.imported_score = number_of(ours.get("score"))
    results = (imported_check(each["name"], each["status"], each["reason"], bool(each["required"])) for each in checks)
    return Entry(
        trial, tuple(results), wire.text_of(ours.get("task")), list(map(wire.text_of, ours.get("slices") or []))
    )


class _Steps:
    """A trajectory's steps, with those of its continuations and the calls of its sub-agents."""

    def __init__(self, log: Log, folder: Path, trajectory: Any) -> None:
        definitions = trajectory["agent"].get("tool_definitions") or []
        self.transcript = Transcript(
            tools=(wire.text_of(each.get("function", each).get("name")) for each in definitions)
        )
        self.times: list[float] = []
        self.whole = True
        self._log, self._folder, self._followed = log, folder, set[str]()
        self._add(trajectory, delegated=False)

    def _add(self, trajectory: Any, delegated: bool) -> None:
        embedded = {each.get("trajectory_id"): each for each in trajectory.get("subagent_trajectories") or []}
        for step in trajectory["steps"]:
            if step.get("is_copied_context") and self.transcript.events and not _ours(step):
                continue
            results = (step.get("observation") or {}).get("results") or []
            self._add_step(step, results, trajectory["agent"].get("model_name"), delegated)
            for reference in (each for result in results for each in result.get("subagent_trajectory_ref") or []):
                if other := embedded.pop(reference.get("trajectory_id"), None) or self._beside(
                    reference.get("trajectory_path")
                ):
                    self._add(other, delegated=True)
        for other in embedded.values():
            self._add(other, delegated=True)
        if (name := trajectory.get("continued_trajectory_ref")) and (other := self._beside(name)):
            self._add(other, delegated)

    def _beside(self, name: Any) -> Any:
        """Only a file in the same folder is read, wherever the log points."""
        if (file := Path(str(name)).name) in self._followed:
            return None
        self._followed.add(file)
        if not recognises(other := _file_record(self._folder / file, file).value):
            self._log.warn(
                f"{self._log.path.name}: a trial goes on in {file}, which cannot be read. Its calls are unknown."
            )
            self.whole = False
            return None
        return self._log.redactor.value(other)

    def _add_step(self, step: Any, results: list[Any], model: Any, delegated: bool) -> None:
        transcript, text, ours = self.transcript, wire.text_of(step.get("message")), _ours(step)
        before, requests = len(transcript.events), [_request(call) for call in step.get("tool_calls") or []]
        if step["source"] not in ("system", "user", "agent"):
            raise ValueError(f"step {step.get('step_id')} has the unknown source {json.dumps(step['source'])}")
        if step["source"] == "agent" and not delegated and step.get("llm_call_count") != 0:
            _fill_in(transcript.model(text, requests), step, model)
        elif step["source"] == "agent":
            for request in requests:
                transcript.call(request)
        elif step["source"] == "user" and not delegated:
            transcript.user(text)
        elif not transcript.events and not ours:
            transcript.system = f"{transcript.system}\n\n{text}".strip()
        elif text:
            transcript.record(Note(text=f"To a sub-agent: {text}" if delegated else text))
        self._add_results(results, requests)
        for event in transcript.events[before:]:
            event.inherited = "case" if ours.get("history") else ""
        if (at := time_of(step.get("timestamp"))) is not None:
            self.times.append(at)
            for event in transcript.events[before:]:
                event.at = max(0.0, at - self.times[0])

    def _add_results(self, results: list[Any], requests: list[CallRequest]) -> None:
        """Those with no id go to the calls in order. A single one is the output of them all, as a screen is."""
        named = {str(result["source_call_id"]) for result in results if result.get("source_call_id")}
        waiting = [request.id for request in requests if request.id not in named]
        unnamed = [each for each in results if not each.get("source_call_id") and each.get("content") is not None]
        for result in (result for result in results if result.get("source_call_id")):
            self._add_result(result, [str(result["source_call_id"])])
        for index, result in enumerate(unnamed):
            self._add_result(result, waiting if len(unnamed) == 1 else waiting[index : index + 1])

    def _add_result(self, result: Any, call_ids: list[str]) -> None:
        text, ours = wire.text_of(result.get("content")), _ours(result)
        if not call_ids:
            self.transcript.record(Note(text=text))
            return
        extra = result.get("extra") or {}
        failed = ours.get("error") or extra.get("is_error") or extra.get("tool_result_is_error")
        value = None if failed else as_json(json.loads(text)) if ours.get("json") else text if ours else result_of(text)
        for call_id in call_ids:
            event = self.transcript.answer_call(call_id, value, text if failed else None)
            if isinstance(event, ToolCall) and ours.get("approval") in ("granted", "denied"):
                event.approval = ours["approval"]


def _request(call: Any) -> CallRequest:
    request = wire.read_call(call.get("tool_call_id"), call["function_name"], call.get("arguments"))
    ours = _ours(call)
    return CallRequest(request.id, request.tool, as_json(ours["arguments"])) if "arguments" in ours else request


def _fill_in(event: ModelStep, step: Any, model: Any) -> None:
    metrics = step.get("metrics") or {}
    event.model = wire.text_of(step.get("model_name") or model)
    event.input_tokens, event.output_tokens = (
        wire.count(metrics.get(f"{kind}_tokens")) for kind in ("prompt", "completion")
    )
    event.cached_tokens, event.cost = wire.count(metrics.get("cached_tokens")) or 0, number_of(metrics.get("cost_usd"))
    event.error = wire.text_of(_ours(step).get("error")) or None
