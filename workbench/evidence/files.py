"""A workspace as a value: paths and their bodies, and the changes between two of them."""

from collections.abc import Mapping
from typing import Literal

Files = Mapping[str, bytes]
Changes = Mapping[str, bytes | None]
"""New bodies by path. None is a deletion."""

OVERFLOW = "/more files"
"""Stands for the files that a snapshot had no room for. No real path starts with a slash."""


class Cut(bytes):
    """Stands in for a file whose body was not kept, such as a huge one. Its bytes say why."""


class Special(bytes):
    """Stands in for what is not a regular file, such as a link or a pipe. Its bytes say what it is."""


def text_in(body: bytes | None) -> str | None:
    """None for a file that is missing or binary."""
    try:
        return None if body is None or b"\0" in body else body.decode()
    except UnicodeDecodeError:
        return None


def changes_between(before: Files, after: Files) -> dict[str, bytes | None]:
    changes: dict[str, bytes | None] = {}
    if before is not after:
        changes.update((path, body) for path, body in after.items() if before.get(path) != body)
        changes.update(dict.fromkeys(before.keys() - after.keys()))
    return changes


def with_changes(files: Files, changes: Changes) -> Files:
    if not changes:
        return files
    changed = dict(files)
    for path, body in changes.items():
        if body is None:
            changed.pop(path, None)
        else:
            changed[path] = body
    return changed


def kind_of_change(path: str, before: Files, after: Files) -> Literal["created", "changed", "deleted"]:
    return "created" if path not in before else "changed" if path in after else "deleted"
