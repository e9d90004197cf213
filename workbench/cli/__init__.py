"""The command line: a thin front end, one file for each command."""

from workbench.cli.main import main

__all__ = ["main"]
