"""Writes the pages that come from the code: cli.md and report.png."""

import tempfile
from pathlib import Path

import click

import foldmaker as fm
from foldmaker.cli import cli

DOCS = Path(__file__).parent


def reference():
    lines = [
        "# Command line",
        "",
        "Generated from `--help` by `make docs`. A command's `-h` shows only its common options.",
    ]
    root = click.Context(cli, info_name="foldmaker", terminal_width=100, help_option_names=["-h", "--help"])
    for name, command in {"": cli, **cli.commands}.items():
        context = click.Context(command, root, name) if name else root
        lines += ["", f"## foldmaker {name}".strip(), "", "```text", command.get_help(context), "```"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (DOCS / "cli.md").write_text(reference())
    with tempfile.TemporaryDirectory() as folder:
        source, output = DOCS.parent / "sample_data/patients.csv", Path(folder, "folds.csv")
        fm.make_file(source, output, stratify="target", group="patient_id", report=DOCS / "report.png")
