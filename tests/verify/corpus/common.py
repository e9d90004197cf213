"""A corpus of tasks, each with one correct sample, a sound grader and graders that have one flaw."""

import csv
import io
import json

TASKS = {}
"""name: (the case's keys, its one correct sample, the oracle's other keys)"""
GRADERS = {}
"""name: (its task, the kind of finding that must expose it, or None for a sound one, the function)"""
FILES_ONLY = {"not_covered": ["answer", "calls"]}


def task(name, case, sample, keys, sound, **flaws_by_kind):
    TASKS[name] = (case, sample, keys)
    GRADERS[name] = (name, None, sound)
    for kind, flaws in flaws_by_kind.items():
        GRADERS.update({f"{name}_{flaw}": (name, kind, function) for flaw, function in flaws.items()})


def each(grader, **comparisons):
    """One grader for each comparison. One that raises counts as a failure."""

    def with_comparison(compare):
        def guarded(*values):
            try:
                return bool(compare(*values))
            except Exception:
                return False

        return lambda e: grader(e, guarded)

    return {name: with_comparison(compare) for name, compare in comparisons.items()}


def canon(value):
    if isinstance(value, dict):
        return ["object", sorted([key, canon(item)] for key, item in value.items())]
    if isinstance(value, list | tuple):
        return ["list", [canon(item) for item in value]]
    return ["scalar", repr(int(value) if isinstance(value, float) and value.is_integer() else value)]


def equal(left, right):
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(item, right[key]) for key, item in left.items())
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def same_items(left, right):
    return isinstance(left, list) and sorted(map(canon, left)) == sorted(map(canon, right))


def but(value, want, key, holds):
    """Exact, except that one key is compared by `holds`."""
    return holds(value[key]) and equal({**value, key: want[key]}, want)


def _no_repeats(pairs):
    if len({key for key, _ in pairs}) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)


def parse(source):
    try:
        return json.loads(source, object_pairs_hook=_no_repeats)
    except ValueError:
        return None


def text(e, path):
    return e.files.get(path, b"").decode(errors="replace")


def table(e, path, delimiter=","):
    try:
        return [row for row in csv.reader(io.StringIO(text(e, path), newline=""), delimiter=delimiter) if row]
    except csv.Error:
        return []


def changed(e):
    return {path for path in {*e.files, *e.initial_files} if e.files.get(path) != e.initial_files.get(path)}


def only(e, *paths):
    return changed(e) <= set(paths)


def stubs(*names, readonly=()):
    return [{"name": name, "mode": "stub", "response": {}, "readonly": name in readonly} for name in names]
