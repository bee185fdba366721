"""Folds a directory of Parquet parts into another, on a Dask cluster."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy from distributed import Client

from foldmaker.audit.hints import Hint
from foldmaker.audit.sizes import size_entry
from foldmaker.folds import Folds, fingerprint
from foldmaker.formats.dataset import Dataset, DatasetPart
from foldmaker.formats.manifest import MANIFEST
from foldmaker.formats.opening import paths_among
from foldmaker.options import Options
from foldmaker.output.directory import Directory
from foldmaker.output.transaction import Outputs
from foldmaker.output.write import write_rows
from foldmaker.planning.cluster_allocation import Allocation, allocate
from foldmaker.planning.cluster_cells import (
    Cells,
    KeyNames,
    Quotas,
    assign_rows,
    count_cells,
    hints_of,
    refuse_unsupported,
)
from foldmaker.planning.columns import dropped_columns
from foldmaker.report.build import Measures, build_report, headline
from foldmaker.report.report import Report
from foldmaker.report.saving import declare_report, write_report
from foldmaker.report.usage import usage
from foldmaker.table.columns import origin_of
from foldmaker.util.messages import FoldError, count, flag, printable, quote, require
from foldmaker.util.streams import STDIO

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class _Job:
    """What a worker has to know of one part."""

    number: int
    part: DatasetPart
    target: Path
    names: KeyNames
    dropped: list[str]
    options: Options


class _Written(NamedTuple):
    fingerprint: str
    hints: list[Hint]


def fold_dataset(source: Any, output: str | None, options: Options) -> Report:
    refuse_unsupported(options)
    require("distributed", "dask", flag("scheduler"))
    if output is None or output == STDIO or not any(path.is_dir() for path in paths_among(source)):
        raise FoldError(f"{flag('scheduler')} folds a directory of Parquet parts into another. Name both.")
    with Outputs() as outputs:
        dataset = Dataset(Path(source).resolve())
        target = Path(output).resolve()
        outputs.watch(dataset.table.files)
        outputs.refuse_inputs(output)
        if target in dataset.root.parents:
            raise FoldError(f"The output {printable(output)} holds the input. Choose another directory.")
        # Polars cannot read a directory that holds anything but Parquet, so the list of its files lies beside it.
        directory = Directory(outputs, target.parent, keep_earlier=True, manifest=f".{target.name[:200]}{MANIFEST}")
        jobs = _jobs(dataset, directory.declare_trees([target.name])[target.name], options)
        declare_report(outputs, options.output.report)
        with _connect(options.output.scheduler or "") as client:
            counted = client.gather(client.map(_count, jobs, pure=False))
            allocation = allocate(origin_of(dataset.table), jobs[0].names, counted, options.scheme)
            written = client.gather(client.map(_write, jobs, allocation.quotas, pure=False))
        if not all(job.target.exists() for job in jobs):
            raise FoldError("The workers did not write to this machine's output directory. Share it with them.")
        directory.finish(dataset.table.log, "trees")
        report = _report(dataset, allocation, jobs[0].names, written, output, options)
        write_report(report, outputs, options.output.report)
    return report


def _jobs(dataset: Dataset, staged: Path, options: Options) -> list[_Job]:
    names = KeyNames.of(dataset.table, options.keys)
    first = dataset.parts[0].open()
    dropped = [first.names[position] for position in dropped_columns(first, options)]
    for name in dropped:
        if name in dataset.parts[0].constants:
            raise FoldError(
                f"{flag('replace', True)} cannot drop {quote(name)}, which names directories. Pass {flag('column')}."
            )
    return [
        _Job(number, part, staged / part.output_name, names, dropped, options)
        for number, part in enumerate(dataset.parts)
    ]


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FoldError(
            f"Cannot reach {flag('scheduler', address)}: {error}\nCheck the address, and that it is running."
        ) from None


def _count(job: _Job) -> Cells:
    return count_cells(job.part.open(), job.names)


def _write(job: _Job, quotas: Quotas) -> _Written:
    options = job.options
    table = job.part.open()
    values = assign_rows(table, job.names, quotas, options.scheme.seed, job.number)
    folds = Folds(options.folds.column, values, options.scheme.k)
    stored = job.part.open(with_constants=False)  # name=value stays in the names of the directories.
    positions = [position for position, name in enumerate(stored.names) if name not in job.dropped]
    job.target.parent.mkdir(parents=True, exist_ok=True)
    with Outputs() as outputs:
        outputs.declare(str(job.target))
        write_rows(stored, positions, [folds], None, outputs, str(job.target))
    hints = hints_of(table, folds, options.keys) if job.number == 0 else []
    return _Written(fingerprint([folds]), hints)


def _report(
    dataset: Dataset, allocation: Allocation, names: KeyNames, written: list[_Written], output: str, options: Options
) -> Report:
    rows = len(dataset.table)
    column = Folds(options.folds.column, np.zeros(0, np.int8), options.scheme.k)
    sizes = [size_entry(str(fold), rows - size, size) for fold, size in enumerate(allocation.fold_sizes.tolist())]
    digest = hashlib.sha256("".join(part.fingerprint for part in written).encode()).hexdigest()[:12]
    measures = Measures(rows, None, [column.name], column.k, sizes, allocation.spreads, digest)
    opening = f"{column.k:,} folds, on {count(rows, 'row')} in {count(len(written), 'part')}"
    groups = names.group and f"keeping groups whole ({names.group})"
    scheme = headline(opening, allocation.spreads, groups, f"seed {options.scheme.seed}")
    code = usage(dataset.writer(dataset.table, [], [column], output))
    findings = {"outputs": [output], "usage": code, "hints": written[0].hints}
    return build_report("make", scheme, dataset.table, options, measures, ["k", "seed"], **findings)
