import math
from dataclasses import replace

from tests.support.runs import cli_json
from workbench.evidence.samples import add_sample, idle_evidence


def test_a_state_with_nan_is_kept_as_a_wrong_sample(folder):
    folder.case("c", state={"balance": 5})
    folder.oracle("c", {"kind": "state", "changes": {"/balance": 0}})
    case = folder.load().case("c")
    add_sample(case, replace(idle_evidence(case), state={"balance": math.nan}), "not a number", "wrong")
    assert math.isnan(folder.load().case("c").samples[0].state["balance"])
    assert cli_json(folder, "verify")["cases"][0]["samples"][0]["grade"] == "failed"
