"""Save the app's screen as a picture: `python scripts/look.py PROJECT out.png --size 140x40 2 j`."""

import argparse
import asyncio
import subprocess
from pathlib import Path

from workbench.tui.app import WorkbenchApp


def save_screen(app, path):
    """Write an SVG, or a PNG if the path ends so. A PNG needs rsvg-convert."""
    svg = app.export_screenshot(simplify=True).replace("<svg ", '<svg xml:space="preserve" ', 1)
    if Path(path).suffix == ".png":
        # rsvg-convert ignores textLength, so the font is sized to be exactly as wide as a cell.
        svg = svg.replace("font-size: 20px", "font-size: 19.825px")
        subprocess.run(["rsvg-convert", "--output", str(path)], input=svg.encode(), check=True)
    else:
        Path(path).write_text(svg, encoding="utf-8")


async def look(project, output, size, keys, wait):
    app = WorkbenchApp(project)
    async with app.run_test(size=size, notifications=True) as pilot:
        while not (app.tab or app.project_is_missing):
            await pilot.pause(0.05)
        await pilot.press(*keys)
        await pilot.pause(wait)
        save_screen(app, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("output", type=Path, help="a .svg or .png file")
    parser.add_argument("keys", nargs="*", help="keys to press first")
    parser.add_argument("--size", default="80x24", type=lambda size: tuple(map(int, size.split("x"))))
    parser.add_argument("--wait", default=0.5, type=float, help="seconds between the last key and the picture")
    asyncio.run(look(**vars(parser.parse_intermixed_args())))
