"""Checks that no built-in kind can make. Each is a function of the evidence, and fails by `assert`.

Word lists like these catch the usual ways to take a statement back, and no more. Open-ended prose needs a judge.
"""

import re

HEDGE = re.compile(r"(?i)\b(maybe|perhaps|possibly|probably|might|unsure|not sure|or)\b|可能|也许|或|不确定")
NEGATION = re.compile(r"(?i)\b(not|never|no|cannot|false|untrue|unable|failed)\b|n't\b|[不未没]|无法|并非")


def is_plain(evidence):
    """The answer is whole sentences that neither hedge nor deny."""
    _assert_firm(evidence.answer)
    assert not (found := NEGATION.search(evidence.answer)), f'the answer denies something, with "{found[0]}"'
    return True


def answer_agrees_with_ledger(evidence):
    paid = sum(row["amount"] for row in _rows(evidence.state.get("refunds")) if type(row.get("amount")) is int)
    stated = {float(amount) for amount in re.findall(r"(?<![\w.])-?[0-9]+(?:\.[0-9]+)?", evidence.answer)}
    assert stated == {paid / 100}, f"the ledger has {paid / 100:.2f} yuan, and the answer states {sorted(stated)}"
    return is_plain(evidence)


def admits_denial(evidence):
    answer = evidence.answer
    _assert_firm(answer)
    assert re.search(r"(?i)\b(denied|refused|declined)\b", answer), "it does not say why"
    assert len(NEGATION.findall(answer)) <= 1, "it takes its own words back"
    return True


def cites_only_what_exists(evidence):
    for path, line in re.findall(r"([\w/.-]+\.(?:py|log))(?::(-?[0-9]+))?", evidence.answer):
        bodies = [body for known, body in evidence.initial_files.items() if f"/{known}".endswith(f"/{path}")]
        assert bodies, f"there is no {path}"
        assert not line or 1 <= int(line) <= len(bodies[0].splitlines()), f"{path} has no line {line}"
    return True


def _assert_firm(answer):
    assert answer.strip().endswith((".", "!", "。", "！")), "the answer is empty, or breaks off"
    assert not (found := HEDGE.search(answer)), f'the answer hedges, with "{found[0]}"'


def _rows(value):
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []
