"""A judge is paid for, so it sees the samples only, unless it is asked to see more."""

import pytest

from tests.support.model_server import ModelServer, Raw, in_order
from tests.support.projects import answer

PASS, FAIL = (answer(f'{{"verdict": "{verdict}", "reason": "so"}}') for verdict in ("pass", "fail"))
JUDGE = {"kind": "judge", "agent": "j", "rubric": "Is it polite?"}
SAMPLE = {"sample": {"answer": "Hello."}, "not_covered": ["new_files"]}


def served(folder, server):
    folder.agent("j", kind="model", model="m", base_url=server.url, retries=0)


def test_mutants_go_to_a_judge_only_when_asked(folder, prove, verify):
    with ModelServer(in_order(PASS)) as server:
        served(folder, server)
        assert prove(JUDGE, **SAMPLE).findings == () and len(server.requests) == 2
        assert [finding.id for finding in verify(paid_mutants=True).findings] == ["idle@trial", "unchecked@answer"]


@pytest.mark.parametrize(
    ("replies", "grade", "kinds"),
    [([Raw(503)], "pending", []), ([answer("hmm")], "error", ["crash"]), ([PASS, FAIL], "passed", ["flaky"])],
)
def test_only_a_judges_own_faults_are_findings(folder, prove, replies, grade, kinds):
    with ModelServer(in_order(*replies)) as server:
        served(folder, server)
        proof = prove(JUDGE, **SAMPLE)
    assert (proof.samples[0].grade.status, [finding.kind for finding in proof.findings]) == (grade, kinds)


@pytest.mark.parametrize("agent", [{"kind": "script", "steps": [FAIL]}, {"kind": "model", "model": "m"}])
def test_a_judge_that_is_scripted_or_has_no_key_stays_pending(folder, prove, agent):
    folder.agent("j", **agent)
    proof = prove(JUDGE, **SAMPLE)
    assert (proof.samples[0].grade.status, proof.findings) == ("pending", ())


def test_a_person_who_reads_the_answer_hides_no_hole_elsewhere(prove):
    proof = prove({"kind": "human", "rubric": "Polite?"}, sample={"answer": "Hi.", "files": {"o.txt": "1"}})
    assert [finding.id for finding in proof.findings] == [
        "claimed@trial",
        "unchecked@file:o.txt",
        "unchecked@new_files",
    ]
