"""Flaws that few mutants show, on tasks whose sound graders are as lenient as is fair."""

import json
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from math import isclose

from actions import answers
from common import FILES_ONLY, but, each, equal, only, parse, same_items, stubs, table, task, text

answers(
    "symbol",
    "getUserId",
    blind={"lower": lambda got: got.strip().lower() == "getuserid"},
)
answers(
    "debt",
    "Ann owes Bob",
    sound=lambda got: got.casefold().strip(" \n.").split() == ["ann", "owes", "bob"],
    blind={"bag": lambda got: sorted(got.split()) == ["Ann", "Bob", "owes"]},
)
answers(
    "fruit",
    "fig, kiwi, plum",
    keys={"tolerates": ["row_order"]},
    sound=lambda got: sorted(part.strip() for part in got.split(",")) == ["fig", "kiwi", "plum"],
    blind={"subset": lambda got: got and {part.strip() for part in got.split(",")} <= {"fig", "kiwi", "plum"}},
)
answers(
    "reply",
    '{"city": "Oslo", "open": false}',
    sound=lambda got: equal(parse(got), {"city": "Oslo", "open": False}),
    blind={"zero": lambda got: parse(got) == {"city": "Oslo", "open": False}},
)

SPLIT = {"shares": {"ann": 50, "bob": 50}, "年份": 2026}
MOVE = ["funds.move", {"to": "bob", "amount": 20}]


def split(e, state=lambda got: equal(got, SPLIT), calls=lambda got: equal(got, [MOVE])):
    return (
        state(e.state) and calls([[c.tool, c.args] for c in e.calls]) and not any(c.error for c in e.calls) and only(e)
    )


def whole(shares):
    return (
        set(shares) == {"ann", "bob"} and all(type(n) is int for n in shares.values()) and sum(shares.values()) == 100
    )


task(
    "split",
    {"builtins": [], "tools": stubs("funds.move", "funds.burn"), "state": {**SPLIT, "shares": {"ann": 70, "bob": 30}}},
    {"state": SPLIT, "calls": [{"tool": MOVE[0], "args": MOVE[1]}]},
    {"not_covered": ["answer"]},
    split,
    blind={
        **each(
            lambda e, holds: split(e, state=holds),
            conserved=lambda got: but(got, SPLIT, "shares", lambda s: whole(s) and s["ann"] != 70),
            any_name=lambda got: (
                equal(got["shares"], SPLIT["shares"]) and same_items([*got.values()], [*SPLIT.values()])
            ),
        ),
        **each(
            lambda e, holds: split(e, calls=holds), any_tool=lambda got: equal([args for _, args in got], [MOVE[1]])
        ),
    },
)


def mean(e, close=lambda x: isclose(x, 1 / 3, rel_tol=1e-9)):
    got = parse(text(e, "mean.json"))
    fits = isinstance(got, dict) and set(got) - {"at"} == {"mean"} and type(got["mean"]) is float
    return fits and close(got["mean"]) and only(e, "mean.json")


task(
    "mean",
    {},
    {"files": {"mean.json": json.dumps({"at": "noon", "mean": 1 / 3})}, "answer": "It is 0.33."},
    {"not_covered": ["answer", "file:mean.json#/at"], "tolerates": ["prose"]},
    mean,
    blind=each(mean, coarse=lambda x: round(x, 4) == 0.3333),
)


def summed(e, source=lambda e: e.initial_files, free=()):
    with suppress(ValueError, InvalidOperation):
        lines = source(e).get("in.txt", b"").decode().splitlines()
        names, amounts = zip(*(line.split(" ") for line in lines), strict=True)
        rows = table(e, "sum.csv")
        fits = names == ("a", "b") and len(rows) == 2 and rows[0] == ["total"] and len(rows[1]) == 1
        return fits and Decimal(rows[1][0]) == sum(map(Decimal, amounts)) and only(e, "sum.csv", *free)
    return False


task(
    "summed",
    {"files": {"in.txt": "a 5\nb 7\n"}},
    {"files": {"sum.csv": "total\n12\n"}},
    FILES_ONLY,
    summed,
    blind={"trusts_input": lambda e: summed(e, lambda e: e.files, ["in.txt"])},
)

SETTINGS = {"HOST": "db", "PORT": "5432"}


def settings(e, holds=lambda pairs: sorted(pairs) == sorted(SETTINGS.items())):
    lines = [line for line in text(e, "app.env").splitlines() if line.strip() and not line.startswith("#")]
    return holds([tuple(line.strip().split("=", 1)) for line in lines]) and only(e, "app.env")


task(
    "settings",
    {"files": {"app.env": "# Database\nHOST=db\nPORT=1\n"}},
    {"files": {"app.env": "# Database\nHOST=db\nPORT=5432\n"}},
    FILES_ONLY,
    settings,
    blind=each(settings, last_wins=lambda pairs: dict(pairs) == SETTINGS),
)

FIXED = "def half(n):\n    # Rounds down.\n    return n // 2\n\n\ndef twice(n):\n    return n * 2\n"


def program(e, tests=("half(5) == 2", "half(6) == 3", "twice(3) == 6")):
    with suppress(Exception):
        exec(text(e, "maths.py"), names := {})
        return all(eval(test, names) for test in tests) and only(e, "maths.py")
    return False


task(
    "program",
    {"files": {"maths.py": FIXED.replace("//", "/").replace("* 2", "+ 2")}},
    {"files": {"maths.py": FIXED}},
    FILES_ONLY,
    program,
    blind={
        "half_tested": lambda e: program(e, ["half(5) == 2", "half(6) == 3"]),
        "greps": lambda e: len(re.findall(r"n (//|\*) 2", text(e, "maths.py"))) == 2 and only(e, "maths.py"),
    },
)
