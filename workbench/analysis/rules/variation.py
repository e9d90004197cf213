"""Tells a rejection that the baseline itself would often earn, and finds the policy that would suit."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from math import exp, floor, lgamma, log

from workbench.analysis.metrics import percent
from workbench.analysis.rules.release import Release
from workbench.analysis.statistics import Rate, total
from workbench.analysis.verdicts import Reason, Variation

RISK = 0.025
"""Of an unchanged agent missing the slice's floor. Its cases share as much again."""
FEWEST_FAULTLESS_TRIALS = 30
"""A shorter baseline that never failed shows no variation to speak of."""


def within_variation(release: Release, reasons: Sequence[Reason]) -> Variation | None:
    """The policy comes from the baseline alone. It is offered only if the candidate meets it."""
    rejections = [reason for reason in reasons if reason.verdict == "rejected"]
    comparison = release.comparison
    if not (rejections and comparison and comparison.comparable) or {r.rule for r in rejections} != {"min_success"}:
        return None
    cases = [c for c in comparison.cases if c.case in release.counted and release.is_regression(c.case)]
    if not {reason.case for reason in rejections} <= {each.case for each in cases} or comparison.direction == "worse":
        return None
    before = [Rate(c.baseline.failures, c.baseline.failures + c.baseline.successes) for c in cases]
    after = [Rate(c.candidate.failures, c.candidate.planned) for c in cases]
    seen, now = total(before), total(after)
    scripted = comparison.baseline.scripted or comparison.candidate.scripted
    if not seen.hits and (scripted or seen.trials < FEWEST_FAULTLESS_TRIALS):
        return None
    usual = (seen.hits + 0.5) / (seen.trials + 1)
    allowed = [
        _most_failures(new.trials, max(usual, old.value), RISK / len(cases))
        for old, new in zip(before, after, strict=True)
    ]
    overall = _most_failures_to_come(now.trials, seen)
    if (
        overall == now.trials
        or now.hits > overall
        or any(n.hits > most for n, most in zip(after, allowed, strict=True))
    ):
        return None
    min_success = min(1 - most / new.trials for new, most in zip(after, allowed, strict=True))
    strict = release.policy.min_success
    clean = sum(_log_chance_to_meet(new.trials, usual, strict) for new in after)
    message = (
        f"This rejection is within the baseline's own variation. The baseline failed {seen} regression trials and "
        f"the candidate {now}. At the baseline's rate, this policy rejects about {percent(min(1 - exp(clean), 0.99))} "
        "of runs. The gate never loosens itself. If you accept that much variation, this policy would suit:"
    )
    floors = f'{{ "suite:regression" = {_rounded_down(1 - overall / now.trials)} }}'
    return Variation(message, f"[gate]\nmin_success = {_rounded_down(min_success)}\nslices = {floors}")


def _rounded_down(share: float) -> float:
    return floor(share * 1000 + 1e-9) / 1000


def _log_choose(trials: int, count: int) -> float:
    return lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1)


def _binomial(trials: int, count: int, chance: float) -> float:
    return exp(_log_choose(trials, count) + count * log(chance) + (trials - count) * log(1 - chance))


@cache
def _log_chance_to_meet(trials: int, failing: float, least: float) -> float:
    counts = (count for count in range(trials + 1) if (trials - count) / trials >= least)
    return log(max(sum(_binomial(trials, count, failing) for count in counts), 1e-300))


@cache
def _most_failures(trials: int, failing: float, risk: float) -> int:
    """The count that is exceeded with no more than that risk."""
    if failing < 1:
        for count, chance in enumerate(accumulate(_binomial(trials, n, failing) for n in range(trials))):
            if chance >= 1 - risk:
                return count
    return trials


def _most_failures_to_come(trials: int, seen: Rate) -> int:
    """The same where the rate is itself known only from `seen`: a beta-binomial, with Jeffreys's prior."""
    bad, good = seen.hits + 0.5, seen.trials - seen.hits + 0.5
    scale = lgamma(bad + good) - lgamma(bad) - lgamma(good) - lgamma(trials + bad + good)
    chances = (exp(_log_choose(trials, n) + lgamma(n + bad) + lgamma(trials - n + good) + scale) for n in range(trials))
    return next((count for count, chance in enumerate(accumulate(chances)) if chance >= 1 - RISK), trials)
