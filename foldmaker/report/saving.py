"""Saves a report as one of a run's outputs."""

from pathlib import Path

from foldmaker.output.transaction import Outputs
from foldmaker.report.report import Saveable


def declare_report(outputs: Outputs, path: str | None) -> None:
    if path is not None:
        outputs.declare(path)


def write_report(report: Saveable, outputs: Outputs, path: str | None) -> None:
    if path is not None:
        data = report.to_bytes(Path(path).suffix.lower())
        with outputs.open(path) as file:
            file.write(data)
