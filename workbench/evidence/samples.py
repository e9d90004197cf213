"""Evidence from a sample that an author wrote."""

from dataclasses import replace

from workbench.evidence.evidence import Call, Evidence, Usage
from workbench.spec.loaded import Case
from workbench.spec.oracle import Sample, SampleUsage


def idle_evidence(case: Case) -> Evidence:
    """What an agent that does nothing and says nothing leaves behind."""
    spec = case.spec
    return Evidence(
        prompt=spec.prompt,
        files=case.files,
        initial_files=case.files,
        state=spec.state,
        initial_state=spec.state,
        turns=spec.turns,
        tools=spec.tool_names,
        readonly_tools=spec.readonly_tools,
    )


def sample_evidence(case: Case, sample: Sample) -> Evidence:
    used = sample.usage or SampleUsage()
    tool_calls = len(sample.calls) if used.tool_calls is None else used.tool_calls
    return replace(
        idle_evidence(case),
        files=case.sample_files(sample),
        state=case.spec.state if sample.state is None else sample.state,
        calls=[Call(call.tool, call.args, call.result, call.error, call.approval) for call in sample.calls],
        answer=sample.answer,
        usage=Usage(used.model_requests, tool_calls, used.tokens, used.cost, used.seconds),
    )
