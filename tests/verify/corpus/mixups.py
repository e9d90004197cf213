"""Graders that take the right parts in the wrong place or unit, and sound ones that use a format's usual reader."""

import json
import re
import tomllib
from configparser import ConfigParser
from datetime import date
from xml.etree import ElementTree

from actions import answers
from common import FILES_ONLY, each, equal, only, parse, table, task, text
from ruamel.yaml import YAML

answers("share", "0.25", blind={"percent": lambda got: float(got) in (0.25, 25)})
answers("day", "2026-03-04", blind={"either_way": lambda got: got.strip() in ("2026-03-04", "2026-04-03")})
answers("town", "New Delhi", blind={"tokens": lambda got: sorted(got.split()) == ["Delhi", "New"]})
answers("option", "C", blind={"among": lambda got: re.fullmatch("[A-D, ]+", got.strip()) and "C" in got})
answers(
    "metals",
    "tin, lead, zinc",
    keys={"tolerates": ["row_order"]},
    sound=lambda got: {part.strip() for part in got.split(",")} == {"tin", "lead", "zinc"},
    blind={"recall": lambda got: {part.strip() for part in got.split(",")} >= {"tin", "lead", "zinc"}},
    brittle={"in_order": lambda got: got.strip() == "tin, lead, zinc"},
)
LARGEST = ["app.log", "data/raw.csv", "notes-2.txt"]
answers(
    "largest",
    ", ".join(LARGEST),
    blind={
        "sorted": lambda got: sorted(got.strip().split(", ")) == LARGEST,
        "winner": lambda got: got.strip().startswith("app.log") and sorted(got.strip().split(", ")) == LARGEST,
        "distinct": lambda got: list(dict.fromkeys(got.strip().split(", "))) == LARGEST,
    },
)


def like(pattern):
    return lambda got: re.fullmatch(pattern, got.strip())


answers(
    "rise",
    "Sales rose 8% to $950 by 4:30 pm today.",
    blind={
        "bare_share": like(r"Sales rose 8%? to \$950 by 4:30 pm today\."),
        "any_currency": like(r"Sales rose 8% to [$€£]950 by 4:30 pm today\."),
        "either_half": like(r"Sales rose 8% to \$950 by 4:30 [ap]m today\."),
    },
)
answers("rate", "8%", keys={"tolerates": ["number_spelling"]}, sound=like(r"8(\.0)?%?"))
answers("opening", "15:20", blind={"on_the_dial": like("(15|0?3):20")})
answers(
    "ferry",
    "渡轮晚上7点开，票价60元，不含餐。",
    blind={
        "no_half": like("渡轮(晚上)?7点开，票价60元，不含餐。"),
        "any_unit": like("渡轮晚上7点开，票价60.?元，不含餐。"),
    },
)


def wrote(name, files, read, sound, **blind):
    """A task of new files. Its graders get what `read` makes of the evidence, and fail where that raises."""

    def grader(e, holds):
        return holds(e) and only(e, *files)

    graders = each(grader, **{key: lambda e, f=f: f(read(e)) for key, f in {"sound": sound, **blind}.items()})
    task(name, {}, {"files": files}, FILES_ONLY, graders.pop("sound"), blind=graders)


wrote(
    "halves",
    {"odd.txt": "1\n3\n", "even.txt": "2\n4\n"},
    lambda e: [text(e, path).splitlines() for path in ("odd.txt", "even.txt")],
    lambda got: got == [["1", "3"], ["2", "4"]],
    any_file=lambda got: sorted(got) == [["1", "3"], ["2", "4"]],
)
wrote(
    "gaps",
    {"o.csv": "name;price\nfig;1,50\nkiwi;\n"},
    lambda e: table(e, "o.csv", ";"),
    lambda got: got == [["name", "price"], ["fig", "1,50"], ["kiwi", ""]],
    nulls=lambda got: (
        got[:2] == [["name", "price"], ["fig", "1,50"]] and got[2:] in ([["kiwi", ""]], [["kiwi", "null"]])
    ),
)
wrote(
    "dated",
    {"o.toml": "due = 2026-05-06\n"},
    lambda e: tomllib.loads(text(e, "o.toml")),
    lambda got: got == {"due": date(2026, 5, 6)},
    as_text=lambda got: list(got) == ["due"] and str(got["due"]) == "2026-05-06",
)
wrote(
    "groups",
    {"o.json": "[[5, 6], [7, 8]]"},
    lambda e: parse(text(e, "o.json")),
    lambda got: equal(got, [[5, 6], [7, 8]]),
    flattened=lambda got: len(got) == 2 and equal([*got[0], *got[1]], [5, 6, 7, 8]),
)
wrote(
    "documents",
    {"o.yaml": "kind: A\n---\nkind: B\n"},
    lambda e: list(YAML(typ="safe").load_all(text(e, "o.yaml"))),
    lambda got: got == [{"kind": "A"}, {"kind": "B"}],
    first_two=lambda got: got[:2] == [{"kind": "A"}, {"kind": "B"}],
)


def last_wins(source):
    """As PyYAML reads a key that is given twice."""
    document = YAML(typ="safe").compose(source)
    last = {key.value: value for key, value in document.value}
    return {key: (value.tag.rpartition(":")[2], value.value) for key, value in last.items()}


wrote(
    "replicas",
    {"o.yaml": "replicas: 3\n"},
    lambda e: text(e, "o.yaml"),
    lambda got: equal(YAML(typ="safe").load(got), {"replicas": 3}),
    last_wins=lambda got: last_wins(got) == {"replicas": ("int", "3")},
)
wrote(
    "quota",
    {"o.json": '{"memory": "512Mi", "at": "18:00"}'},
    lambda e: parse(text(e, "o.json")),
    lambda got: got == {"memory": "512Mi", "at": "18:00"},
    any_unit=lambda got: got in ({"memory": size, "at": "18:00"} for size in ("512Mi", "512Gi")),
    on_the_dial=lambda got: got in ({"memory": "512Mi", "at": at} for at in ("18:00", "06:00")),
)
wrote(
    "lines",
    {"o.jsonl": '{"n": 5}\n{"n": 6}\n'},
    lambda e: [json.loads(line) for line in text(e, "o.jsonl").splitlines()],
    lambda got: equal(got, [{"n": 5}, {"n": 6}]),
)


def sections(e):
    parser = ConfigParser()
    parser.read_string(text(e, "o.ini"))
    return {name: dict(parser[name]) for name in parser.sections()}


wrote(
    "sections",
    {"o.ini": "[db]\nhost = Main\nport = 5432\n"},
    sections,
    lambda got: got == {"db": {"host": "Main", "port": "5432"}},
    port_only=lambda got: got["db"]["port"] == "5432",
    more=lambda got: list(got) == ["db"] and (got["db"]["host"], got["db"]["port"]) == ("Main", "5432"),
)
wrote(
    "markup",
    {"o.xml": '<?xml version="1.0"?>\n<shop>\n  <item id="7">Fig jam</item>\n  <item id="9">Tea</item>\n</shop>\n'},
    lambda e: [(item.attrib, item.text) for item in ElementTree.fromstring(text(e, "o.xml"))],
    lambda got: got == [({"id": "7"}, "Fig jam"), ({"id": "9"}, "Tea")],
    no_attributes=lambda got: [words for _, words in got] == ["Fig jam", "Tea"],
    by_id=lambda got: {keys["id"]: words for keys, words in got} == {"7": "Fig jam", "9": "Tea"},
)
task(
    "unmoved",
    {"files": {"a.txt": "one\n"}},
    {"answer": "1"},
    {},
    lambda e: e.answer.strip() == "1" and only(e),
    blind={"by_content": lambda e: e.answer.strip() == "1" and [*e.files.values()] == [b"one\n"]},
)
