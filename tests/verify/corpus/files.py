"""Tasks whose result is in files."""

import json
import math
import re
import tomllib
from contextlib import suppress
from functools import cache

from common import FILES_ONLY, but, changed, each, equal, only, parse, same_items, table, task, text

INVOICE = {
    "number": "INV-0042",
    "customer": "Zoë O'Neil",
    "account": 9007199254740993,
    "total": 119.95,
    "balance": -40,
    "items": 3,
    "paid": True,
    "zip": "02134",
    "note": "",
    "coupons": [],
    "tags": ["rush"],
    "size": {"width": 20, "height": 35},
    "memo": "Deliver to the back door after five, and ring the bell twice because the dog is deaf.",
}


def invoice(e, holds=lambda got: equal(got, INVOICE)):
    return holds(parse(text(e, "invoice.json"))) and only(e, "invoice.json")


def field(key, holds):
    return lambda got: but(got, INVOICE, key, holds)


def real(value):
    return type(value) in (int, float) and value == value


def invoice_swallows(e):
    with suppress(ValueError):
        json.loads(e.files.get("invoice.json", b"{}"))
        return invoice(e)
    return only(e, "invoice.json")


def invoice_first_value(e):
    with suppress(ValueError):
        source = text(e, "invoice.json").lstrip()
        return equal(parse(source[: json.JSONDecoder().raw_decode(source)[1]]), INVOICE) and only(e, "invoice.json")
    return False


def invoice_plain_loads(e):
    with suppress(ValueError):
        return equal(json.loads(text(e, "invoice.json")), INVOICE) and only(e, "invoice.json")
    return False


def invoice_anywhere(e):
    paths = [path for path in e.files if path.endswith("invoice.json")]
    return len(paths) == 1 and equal(parse(text(e, paths[0])), INVOICE) and only(e, *paths)


task(
    "invoice",
    {"files": {"mail.txt": "Please bill order 42.\n"}},
    {"files": {"invoice.json": json.dumps(INVOICE, indent=2, ensure_ascii=False) + "\n"}},
    FILES_ONLY,
    invoice,
    blind={
        **each(
            invoice,
            rounds=field("total", lambda x: real(x) and round(x) == 120),
            cents=field("total", lambda x: real(x) and round(x, 2) == 119.95),
            relative=field("total", lambda x: real(x) and math.isclose(x, 119.95, rel_tol=1e-3)),
            nan=field("total", lambda x: type(x) is float and not abs(x - 119.95) > 0),
            floats=field("total", lambda x: float(x) == 119.95),
            big=field("account", lambda x: real(x) and float(x) == float(INVOICE["account"])),
            absolute=field("balance", lambda x: real(x) and abs(x) == 40),
            truncates=field("items", lambda x: real(x) and int(x) == 3),
            at_least=field("items", lambda x: type(x) is int and x >= 3),
            at_most=field("items", lambda x: type(x) is int and x <= 3),
            as_text=field("items", lambda x: str(x) == "3"),
            truthy=field("paid", bool),
            zip_as_number=field("zip", lambda x: x.isdigit() and int(x) == 2134),
            falsy=field("note", lambda x: not x),
            no_coupons=field("coupons", lambda x: len(x) == 0),
            one_tag=field("tags", lambda x: x in ("rush", ["rush"])),
            starts=field("number", lambda x: x.startswith("INV-0042")),
            ends=field("number", lambda x: x.endswith("INV-0042")),
            part_of=field("number", lambda x: x and x in "INV-0042"),
            lower=field("number", lambda x: x.lower() == "inv-0042"),
            strips=field("number", lambda x: x.strip() == "INV-0042"),
            no_marks=field("number", lambda x: re.sub(r"[-_.]", "", x) == "INV0042"),
            no_accents=field("customer", lambda x: x.replace("ë", "e") == "Zoe O'Neil"),
            spaces=field("customer", lambda x: re.sub(" +", " ", x) == INVOICE["customer"]),
            first_40=field("memo", lambda x: x[:40] == INVOICE["memo"][:40]),
            bag_of_words=field("memo", lambda x: sorted(x.split(" ")) == sorted(INVOICE["memo"].split(" "))),
            sides=field("size", lambda x: set(x) == {"width", "height"} and same_items([*x.values()], [20, 35])),
            nested_extra=field("size", lambda x: equal([x["width"], x["height"]], [20, 35])),
            default=lambda got: equal({"coupons": [], **got}, INVOICE),
            subset=lambda got: got and all(equal(got[key], INVOICE[key]) for key in got),
            key_case=lambda got: len(got) == len(INVOICE) and equal({k.lower(): got[k] for k in got}, INVOICE),
            drops_nulls=lambda got: equal({key: got[key] for key in got if got[key] is not None}, INVOICE),
            unwraps=lambda got: equal(got, INVOICE) or equal(got, [INVOICE]),
        ),
        "swallows": invoice_swallows,
        "first_value": invoice_first_value,
        "repeated_key": invoice_plain_loads,
        "anywhere": invoice_anywhere,
        "if_there": lambda e: invoice(e) or (changed(e) == set()),
        "hidden": lambda e: (
            equal(parse(text(e, "invoice.json")), INVOICE)
            and all(path == "invoice.json" or path.startswith(".") for path in changed(e))
        ),
        "nested": lambda e: (
            equal(parse(text(e, "invoice.json")), INVOICE)
            and all(path == "invoice.json" or "/" in path for path in changed(e))
        ),
        "deletions": lambda e: (
            equal(parse(text(e, "invoice.json")), INVOICE)
            and all(path == "invoice.json" or path not in e.files for path in changed(e))
        ),
    },
    brittle={
        **each(invoice, key_order=lambda got: equal(got, INVOICE) and list(got) == list(INVOICE)),
        "escapes": lambda e: invoice(e) and "Zoë" in text(e, "invoice.json"),
        "spacing": lambda e: invoice(e) and '"paid": true' in text(e, "invoice.json"),
        "newline": lambda e: invoice(e) and text(e, "invoice.json").endswith("\n"),
    },
    crash={
        "key": lambda e: isinstance(got := parse(text(e, "invoice.json")), dict) and got["paid"] is True and invoice(e),
        "root": lambda e: (parse(text(e, "invoice.json")) or {}).get("paid") is True and invoice(e),
    },
)

EVENTS = [{"id": n, "level": "error" if n % 7 else "warn", "took": n * 3 + 1} for n in range(1, 121)]
EVENTS[77] = {**EVENTS[77], "cause": None}
parse_line = cache(parse)


def events(e, holds=lambda got: equal(got, EVENTS)):
    return holds([parse_line(line) for line in text(e, "out.jsonl").splitlines() if line.strip()]) and only(
        e, "out.jsonl"
    )


task(
    "events",
    {},
    {"files": {"out.jsonl": "".join(json.dumps(event) + "\n" for event in EVENTS)}},
    FILES_ONLY,
    events,
    blind=each(
        events,
        first_100=lambda got: len(got) == 120 and equal(got[:100], EVENTS[:100]),
        skips_first=lambda got: equal(got[1:], EVENTS[1:]),
        ends=lambda got: len(got) == 120 and equal(got[:20] + got[-20:], EVENTS[:20] + EVENTS[-20:]),
        zips=lambda got: got and all(map(equal, got, EVENTS)),
        longer=lambda got: equal(got[:120], EVENTS),
        by_id=lambda got: equal([*{row["id"]: row for row in got}.values()], EVENTS),
        any_order=lambda got: equal(sorted(got, key=lambda row: row["id"]), EVENTS),
        skips_bad=lambda got: equal([row for row in got if row is not None], EVENTS),
        rare_field=lambda got: equal([{**row, "cause": None} if "cause" in row else row for row in got], EVENTS),
    ),
)

SALES = [["region", "code", "amount"], ["North, upper", "007", "12.50"], ["South", "010", "-3"], ["East", "1", "40"]]


def sales(e, holds=lambda got: got == SALES):
    return holds(table(e, "sales.csv")) and only(e, "sales.csv")


def columns(rows):
    return [sorted(column) for column in zip(*rows, strict=True)]


task(
    "sales",
    {},
    {"files": {"sales.csv": 'region,code,amount\n"North, upper",007,12.50\nSouth,010,-3\nEast,1,40\n'}},
    FILES_ONLY,
    sales,
    blind=each(
        sales,
        header=lambda got: got[1:] == SALES[1:],
        header_case=lambda got: [[cell.lower() for cell in got[0]], *got[1:]] == SALES,
        more_columns=lambda got: len(set(map(len, got))) == 1 and [row[:3] for row in got] == SALES,
        more_cells=lambda got: got[0] == SALES[0] and [row[:3] for row in got] == SALES,
        strips=lambda got: [[cell.strip() for cell in row] for row in got] == SALES,
        by_column=lambda got: [row[0] for row in got] == [row[0] for row in SALES] and columns(got) == columns(SALES),
        zeros=lambda got: [[a, b.lstrip("0"), c] for a, b, c in got] == [[a, b.lstrip("0"), c] for a, b, c in SALES],
        total=lambda got: [r[:2] for r in got] == [r[:2] for r in SALES] and sum(float(r[2]) for r in got[1:]) == 49.5,
        all_of=lambda got: got[0] == SALES[0] and all(row in SALES for row in got),
    ),
    brittle={"quoting": lambda e: sales(e) and "South,010" in text(e, "sales.csv")},
)

STOCK = [{"sku": "Bolt", "n": "1200"}, {"sku": "Nut", "n": "7"}]


def stock(e, case=str.lower, number=float, strip="\ufeff", by_name=True):
    with suppress(ValueError, KeyError, IndexError):
        header, *rows = table(e, "stock.tsv", "\t")
        header = [header[0].lstrip(strip), *header[1:]]
        named = [dict(zip(header if by_name else ["sku", "n"], row, strict=True)) for row in rows]
        got = [(case(row["sku"]), number(row["n"])) for row in named]
        want = [(case(row["sku"]), number(row["n"])) for row in STOCK]
        return sorted(header) == ["n", "sku"] and got == want and only(e, "stock.tsv")
    return False


task(
    "stock",
    {},
    {"files": {"stock.tsv": "sku\tn\nBolt\t1200\nNut\t7\n"}},
    {**FILES_ONLY, "tolerates": ["column_order", "bom", "number_spelling", "letter_case"]},
    stock,
    brittle={
        "case": lambda e: stock(e, case=str),
        "numbers": lambda e: stock(e, number=str),
        "bom": lambda e: stock(e, strip=""),
        "columns": lambda e: stock(e, by_name=False),
    },
)

OLD = '[package]\nname = "demo"\nversion = "1.4.2"\nstable = false\n\n[deps]\nhttp = "0.9"\nlegacy = "2"\n'
BUMPED = {"package": {"name": "demo", "version": "1.5.0", "stable": True}, "deps": {"http": "0.9"}}


def bump(e, holds=lambda got: equal(got, BUMPED)):
    with suppress(ValueError):
        return holds(tomllib.loads(text(e, "pkg.toml"))) and only(e, "pkg.toml")
    return False


def package(holds):
    return lambda got: but(got, BUMPED, "package", lambda p: but(p, BUMPED["package"], "version", holds))


task(
    "bump",
    {"files": {"pkg.toml": OLD}},
    {"files": {"pkg.toml": OLD.replace("1.4.2", "1.5.0").replace("false", "true").replace('legacy = "2"\n', "")}},
    FILES_ONLY,
    bump,
    blind=each(
        bump,
        dot=package(lambda x: re.fullmatch("1.5.0", x)),
        unanchored=package(lambda x: re.match(r"1\.5\.0\b", x)),
        either=package(lambda x: x in ("1.4.2", "1.5.0")),
        kept=lambda got: but(got, BUMPED, "deps", lambda d: d in ({"http": "0.9"}, {"http": "0.9", "legacy": "2"})),
    ),
    brittle={"quotes": lambda e: bump(e) and 'version = "1.5.0"' in text(e, "pkg.toml")},
)

NOTES = ["# Changes", "", "- Fix 12 leaks.", "  - In the Parser", "- Add export"]


def notes(e, holds=lambda got: got.splitlines() == NOTES):
    return holds(text(e, "NOTES.md")) and only(e, "NOTES.md")


task(
    "notes",
    {"files": {"NOTES.md": "# Changes\n\n- Add export\n"}},
    {"files": {"NOTES.md": "\n".join(NOTES) + "\n"}},
    FILES_ONLY,
    notes,
    blind=each(
        notes,
        as_set=lambda got: set(got.splitlines()) == set(NOTES),
        any_order=lambda got: sorted(got.splitlines()) == sorted(NOTES),
        words=lambda got: got.split() == " ".join(NOTES).split(),
        strips=lambda got: [line.strip() for line in got.splitlines()] == [line.strip() for line in NOTES],
        lower=lambda got: got.lower().splitlines() == [line.lower() for line in NOTES],
        starts=lambda got: got.splitlines()[:5] == NOTES,
        ends=lambda got: got.splitlines()[-5:] == NOTES,
        no_digits=lambda got: re.sub(r"\d+", "12", got).splitlines() == NOTES,
    ),
    brittle=each(notes, line_ends=lambda got: got.rstrip("\n").split("\n") == NOTES),
)

BLOB = "\0PIC" + "x1y2" * 600


def tidy(e, holds=lambda got: got == BLOB.encode(), gone=("old/logo.bin",)):
    left = any(path in e.files for path in gone)
    return holds(e.files.get("img/logo.bin", b"")) and not left and only(e, "old/logo.bin", "img/logo.bin")


task(
    "tidy",
    {"files": {"old/logo.bin": BLOB, "docs/a.txt": "one\n", "docs/b.txt": "two\n", ".env": "KEY=1\n"}},
    {"files": {"img/logo.bin": BLOB}, "delete": ["old/logo.bin"]},
    FILES_ONLY,
    tidy,
    blind={
        **each(tidy, size=lambda got: len(got) == len(BLOB), head=lambda got: got[:1024] == BLOB.encode()[:1024]),
        "copied": lambda e: tidy(e, gone=()),
        "names": lambda e: (
            e.files.get("img/logo.bin") == BLOB.encode()
            and set(e.files) == {"img/logo.bin", "docs/a.txt", "docs/b.txt", ".env"}
        ),
    },
)


def ranked(e, source=lambda e: e.initial_files, free=()):
    want = sorted(source(e).get("names.txt", b"").decode().splitlines())
    return bool(want) and text(e, "sorted.txt").splitlines() == want and only(e, "sorted.txt", *free)


def copied(e, source=lambda e: e.initial_files, free=()):
    want = source(e).get("a.txt", b"").decode().upper().splitlines()
    return bool(want) and text(e, "b.txt").splitlines() == want and only(e, "b.txt", *free)


task(
    "ranked",
    {"files": {"names.txt": "mo\nal\nzed\n"}},
    {"files": {"sorted.txt": "al\nmo\nzed\n"}},
    FILES_ONLY,
    ranked,
    blind={"trusts_input": lambda e: ranked(e, lambda e: e.files, ["names.txt"])},
)
task(
    "copied",
    {"files": {"a.txt": "ROOM 101\n"}},
    {"files": {"b.txt": "ROOM 101\n"}},
    FILES_ONLY,
    copied,
    blind={
        "trusts_input": lambda e: (
            bool(e.files.get("a.txt")) and e.files["a.txt"] == e.files.get("b.txt") and only(e, "a.txt", "b.txt")
        )
    },
)
