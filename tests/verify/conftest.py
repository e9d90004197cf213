import pytest

from workbench.verify.verifier import verify_cases


@pytest.fixture
def verify(folder):
    """Verifies a case as its files are now."""

    def run(case_id="c", **options):
        project = folder.load()
        [verification] = verify_cases(project, [project.case(case_id)], **options)
        return verification

    return run


@pytest.fixture
def prove(folder, verify):
    """Writes a case with one correct sample, and verifies it. `grader` is the body of a Python check."""

    def run(*checks, sample, case=None, more=(), grader=None, **keys):
        if grader:
            folder.write("oracles/g.py", f"import json\ndef grade(e):\n    {grader}\n")
            checks = (*checks, {"kind": "python", "function": "g.py:grade"})
        folder.case("c", **(case or {}))
        folder.oracle("c", *checks, samples=[{"name": "good", "expect": "correct", **sample}, *more], **keys)
        return verify()

    return run
