"""Writes small projects for tests."""

import tomli_w

from workbench.spec.project import load_project

LIGHT = '{"theme": "light", "port": 3000}'
DARK = '{"theme": "dark", "port": 3000}'
MOVED = '{"theme": "dark", "port": 8080}'


def call(tool, **args):
    return {"tool": tool, "args": args}


def answer(text="Done."):
    return {"answer": text}


def write(content, path="config.json"):
    return call("write_file", path=path, content=content)


READ = call("read_file", path="config.json")


class ProjectFolder:
    def __init__(self, root):
        self.root = root
        self.settings = {"agents": {}}
        self.set()

    def write(self, path, content):
        """A dict is written as TOML, text as UTF-8, and bytes as they are."""
        if isinstance(content, dict):
            content = tomli_w.dumps(content)
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def set(self, **keys):
        """Top-level keys of workbench.toml."""
        self.settings.update(keys)
        self.write("workbench.toml", self.settings)

    def agent(self, name, **keys):
        self.set(agents={**self.settings["agents"], name: keys})
        return name

    def script(self, name, *steps, **keys):
        return self.agent(name, kind="script", steps=list(steps), **keys)

    def case(self, case_id, **keys):
        self.write(f"cases/{case_id}.toml", {"prompt": "Do it.", **keys})

    def oracle(self, oracle_id, *checks, **keys):
        self.write(f"oracles/{oracle_id}.toml", {**keys, "checks": list(checks)})

    def theme(self, case_id="theme", *more_checks, **keys):
        """A case whose grader is trusted."""
        self.case(case_id, **{"prompt": "Set theme to dark in config.json.", "files": {"config.json": LIGHT}, **keys})
        results = {"correct": DARK, "wrong": MOVED, "equivalent": '{\n  "port": 3000,\n  "theme": "dark"\n}\n'}
        self.oracle(
            case_id,
            {"name": "theme only", "kind": "data", "path": "config.json", "changes": {"/theme": "dark"}},
            {"name": "no other files", "kind": "files", "may_change": ["config.json"]},
            *more_checks,
            not_covered=["answer", "calls"],
            samples=[{"name": kind, "expect": kind, "files": {"config.json": text}} for kind, text in results.items()],
        )

    def load(self, **options):
        return load_project(self.root, **options)
