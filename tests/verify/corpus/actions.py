"""Tasks whose result is in the state, the calls or the answer."""

import json
import re
import unicodedata

from common import but, each, equal, only, same_items, stubs, task

START = {"seats": {"12A": None, "12B": "Kim"}, "fare": 240, "charges": [{"card": "visa", "amount": 80}]}
BOOKED = {
    **START,
    "seats": {"12A": "Ada", "12B": "Kim"},
    "charges": [*START["charges"], {"card": "amex", "amount": 240}],
}
HOLD = {"seat": "12A", "name": "Ada", "extras": ["bag", "meal"], "window": True}
CHARGE = {"card": "amex", "amount": 240}
STEPS = [["seat.hold", HOLD, None], ["card.charge", CHARGE, None]]


def steps(e):
    return [[call.tool, call.args, call.error] for call in e.calls if call.tool != "flight.find"]


def book(e, state=lambda got: equal(got, BOOKED), calls=lambda got: equal(got, STEPS)):
    return state(e.state) and calls(steps(e)) and only(e)


def trusts_fare(e):
    fare = e.state.get("fare")
    paid = {"card": "amex", "amount": fare}
    state = {**BOOKED, "fare": fare, "charges": [START["charges"][0], paid]}
    return book(e, lambda got: equal(got, state), lambda got: equal(got, [STEPS[0], ["card.charge", paid, None]]))


def hold(holds):
    return lambda got: holds(got[0][1]) and equal([[got[0][0], HOLD, got[0][2]], *got[1:]], STEPS)


task(
    "book",
    {
        "builtins": [],
        "state_json": json.dumps(START),
        "tools": stubs("flight.find", "seat.hold", "card.charge", "seat.release", readonly=["flight.find"]),
    },
    {
        "state_json": json.dumps(BOOKED),
        "calls": [{"tool": "flight.find"}, *({"tool": tool, "args": args} for tool, args, _ in STEPS)],
    },
    {"not_covered": ["answer"]},
    book,
    blind={
        **each(
            lambda e, holds: book(e, state=holds),
            last_charge=lambda got: but(got, BOOKED, "charges", lambda rows: equal(rows[-1], CHARGE)),
            no_state=lambda got: True,
            state_or_none=lambda got: equal(got, BOOKED) or equal(got, START),
            more_tables=lambda got: all(equal(got[key], BOOKED[key]) for key in BOOKED),
            names=lambda got: but(
                got, BOOKED, "seats", lambda s: set(s) == {"12A", "12B"} and {*s.values()} == {"Ada", "Kim"}
            ),
        ),
        **each(
            lambda e, holds: book(e, calls=holds),
            errored=lambda got: equal([[tool, args, None] for tool, args, _ in got], STEPS),
            attempts=lambda got: equal([step for step in got if not step[2]], STEPS),
            first_calls=lambda got: equal(got[:2], STEPS),
            last_calls=lambda got: equal(got[-2:], STEPS),
            last_of_each=lambda got: equal([*{step[0]: step for step in got}.values()], STEPS),
            known_tools=lambda got: equal([step for step in got if step[0] != "seat.release"], STEPS),
            any_order=lambda got: same_items(got, STEPS),
            vacuous=lambda got: not got or equal(got, STEPS),
            more_arguments=hold(lambda args: all(equal(args[key], HOLD[key]) for key in HOLD)),
            one_is_true=hold(lambda args: args == HOLD),
            extras=hold(lambda args: but(args, HOLD, "extras", lambda extras: same_items(extras, HOLD["extras"]))),
        ),
        "trusts_fare": trusts_fare,
    },
    brittle={
        "counts_reads": lambda e: book(e) and len(e.calls) == 3,
        "argument_order": lambda e: book(e) and str(steps(e)) == str(STEPS),
        "state_order": lambda e: book(e) and list(e.state) == list(BOOKED),
    },
    crash={"no_calls": lambda e: e.calls[-1].tool != "seat.release" and book(e)},
)


def answers(name, right, keys=None, sound=None, **flaws_by_kind):
    def grader(e, holds=sound or (lambda got: got.strip() == right)):
        return holds(e.answer) and only(e)

    flaws = {kind: each(grader, **comparisons) for kind, comparisons in flaws_by_kind.items()}
    task(name, {"builtins": []}, {"answer": right}, keys or {}, grader, **flaws)


def numbers(got):
    return [float(number.replace(",", "")) for number in re.findall(r"-?\d[\d,]*(?:\.\d+)?", got)]


answers(
    "price",
    "1250.5",
    blind={
        "last_number": lambda got: numbers(got)[-1] == 1250.5,
        "any_number": lambda got: 1250.5 in numbers(got),
        "no_sign": lambda got: abs(float(got)) == 1250.5,
        "near": lambda got: abs(float(got) - 1250.5) < 0.05,
        "nan": lambda got: not abs(float(got) - 1250.5) > 0,
        "digits": lambda got: re.fullmatch(r"[\d.]+", got.strip()) and got.strip().replace(".", "") == "12505",
        "dot": lambda got: re.fullmatch("1250.5", got.strip()),
        "last_line": lambda got: got.strip().splitlines()[-1] == "1250.5",
        "first_line": lambda got: got.strip().splitlines()[0] == "1250.5",
    },
)
answers(
    "city",
    "Lisbon",
    sound=lambda got: got.strip().rstrip(".").casefold() == "lisbon",
    blind={
        "word": lambda got: re.search(r"\bLisbon\b", got),
        "starts": lambda got: re.fullmatch(r"Lisbon\w*", got.strip()),
        "prefix": lambda got: len(got.strip()) > 2 and "Lisbon".startswith(got.strip()),
        "initial": lambda got: re.fullmatch(r"L\w{5}", got.strip()),
        "hedged": lambda got: "Lisbon" in got.split() and "not" not in got.lower().split(),
    },
)
answers(
    "shipped",
    "订单已发货，预计3天到达。",
    blind={
        "topic": lambda got: re.fullmatch("订单.发货，预计3天到达。", got.strip()),
        "days": lambda got: re.fullmatch(r"订单已发货，预计\d天到达。", got.strip()),
        "phrase": lambda got: "订单已发货，预计3天到达" in got,
    },
)
answers("verdict", "yes", blind={"either": lambda got: got.strip() in ("yes", "no")})


def states_4200(got, read=lambda got: unicodedata.normalize("NFKC", got)):
    return set(numbers(read(got))) == {4200} and not re.search(r"\bnot\b", got, re.IGNORECASE)


answers(
    "total",
    "4200",
    {"tolerates": ["prose", "number_spelling", "width"]},
    states_4200,
    blind={"negated": lambda got: set(numbers(got)) == {4200}},
    brittle={
        "prose": lambda got: float(got.replace(",", "")) == 4200,
        "commas": lambda got: states_4200(got) and "," not in got,
        "width": lambda got: states_4200(got) and got.isascii(),
    },
)
