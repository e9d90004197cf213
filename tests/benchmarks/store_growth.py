"""How much each trial adds to the store, with a workspace of 1,000 files and with one of a single file."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.projects import DARK, LIGHT, ProjectFolder, answer, write
from tests.support.runs import run_session


def stored_bytes(files, trials):
    with tempfile.TemporaryDirectory() as root:
        folder = ProjectFolder(Path(root))
        folder.theme(files={"config.json": LIGHT, **{f"src/{n}.txt": f"line {n}\n" * 100 for n in range(files - 1)}})
        with run_session(folder, folder.script("a", write(DARK), answer()), trials=trials, jobs=50) as session:
            return sum(file.stat().st_size for file in session.folder.iterdir())


if __name__ == "__main__":
    small, large = ((stored_bytes(files, 1000) - stored_bytes(files, 1)) / 999 for files in (1, 1000))
    print(
        f"each further trial stores {large:,.0f} bytes with 1,000 files and {small:,.0f} with one: {large / small:.2f}x"
    )
