"""Files written out into a real folder."""

from pathlib import Path

from workbench.evidence.files import Cut, Files, Special


def write_files(folder: Path, files: Files) -> None:
    """Into a folder that holds no links. A script, which starts with `#!`, is made executable."""
    made = set()
    for path, body in files.items():
        if isinstance(body, Cut | Special):
            continue
        file = folder / path
        if file.parent not in made:
            file.parent.mkdir(parents=True, exist_ok=True)
            made.add(file.parent)
        file.write_bytes(body)
        if body.startswith(b"#!"):
            file.chmod(0o755)
