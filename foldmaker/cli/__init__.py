"""The command line: options, printing and exit status. Each command calls one public function."""

from foldmaker.cli.commands import cli
from foldmaker.cli.process import main

__all__ = ["cli", "main"]
