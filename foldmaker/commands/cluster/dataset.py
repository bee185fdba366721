"""Folds a directory of Parquet parts into another, on a Dask cluster."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foldmaker.audit.hints import Hint
from foldmaker.audit.measure import imbalance
from foldmaker.audit.scope import scope
from foldmaker.commands.cluster.cells import (
    Allocation,
    KeyNames,
    Lanes,
    count_cells,
    dropped_columns,
    hints_of,
    refuse_unsupported,
    stamp,
)
from foldmaker.commands.make import declare_report, write_report
from foldmaker.commands.usage import usage
from foldmaker.folds import FoldColumn, fingerprint
from foldmaker.formats.opening import open_table, paths_among
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.formats.streams import FileName
from foldmaker.formats.write import write_masked
from foldmaker.messages import FoldError, count, printable, quote, require
from foldmaker.options import Options
from foldmaker.report.report import Report


@dataclass(frozen=True)
class _Job:
    """What a worker needs to know of one part."""

    number: int
    source: Path
    constants: Any
    target: Path
    names: KeyNames
    dropped: list[str]
    options: Options


def _count(job: _Job) -> Any:
    return count_cells(ParquetTable.of_part(job.source, job.constants), job.names)


def _write(job: _Job, lanes: Lanes) -> tuple[str, list[Hint]]:
    """Returns the part's fingerprint and, for the first part, its hints."""
    whole = ParquetTable.of_part(job.source, job.constants)
    values = stamp(whole, job.names, lanes, job.options.seed, job.number)
    folds = [FoldColumn(job.options.column, values, job.options.k)]
    table = ParquetTable.of_part(job.source, {})  # name=value stays in the directory names
    job.target.parent.mkdir(parents=True, exist_ok=True)
    with Outputs() as outputs:
        outputs.declare(str(job.target))
        kept = [at for at, name in enumerate(table.names) if name not in job.dropped]
        write_masked(table, kept, folds, {str(job.target): np.ones(len(table), bool)}, outputs)
    return fingerprint(folds), hints_of(whole, values, job.options) if job.number == 0 else []


def _is_earlier_output(target: Path, column: str) -> bool:
    if not target.is_dir():
        return False
    files = {path for path in target.rglob("*") if not path.is_dir()}
    try:
        with open_table(target, Options().reading) as table:
            return column in table.names and files <= set(table.files)
    except FoldError:
        return not files


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FoldError(
            f"Cannot reach --scheduler {quote(address)}: {error}\nCheck the address, and that it is running."
        ) from None


def fold_dataset(source: Any, output: Any, options: Options) -> Report:
    refuse_unsupported(options)
    require("distributed", "dask", "--scheduler")
    if output in (None, "-") or not any(path.is_dir() for path in paths_among(source)):
        raise FoldError("--scheduler folds a directory of Parquet parts into another: foldmaker make DIR -o OUTDIR.")
    root, target = Path(source).resolve(), Path(output).resolve()
    with Outputs() as outputs, open_table(root, options.reading) as table:
        assert isinstance(table, ParquetTable)
        outputs.watch(table.files)
        outputs.refuse_inputs(os.fspath(output))
        if target in root.parents:
            raise FoldError(f"The output {printable(os.fspath(output))} holds the input. Choose another directory.")
        if target.exists() and not _is_earlier_output(target, options.column):
            raise FoldError(
                f"{printable(str(target))} exists, and is not a Parquet directory with folds. Choose another -o."
            )
        staged = outputs.declare_directory(os.fspath(output))
        if options.report is not None and target in Path(options.report).resolve().parents:
            raise FoldError("--report cannot lie inside the output directory, which is replaced whole. Put it beside.")
        declare_report(outputs, options)
        jobs = _jobs(table, staged, options)
        with _connect(options.scheduler or "") as client:
            counted = client.gather(client.map(_count, jobs, pure=False))
            allocation = Allocation(table, jobs[0].names, counted, options)
            lanes = [allocation.of_partition(job.number) for job in jobs]
            fingerprints, hints = zip(*client.gather(client.map(_write, jobs, lanes, pure=False)), strict=True)
        if not all(job.target.exists() for job in jobs):
            raise FoldError("The workers did not write to this machine's -o directory. Share it with them.")
        report = _report(table, allocation, jobs[0], os.fspath(output), "".join(fingerprints))
        report.hints = hints[0]
        write_report(report, outputs, options)
    return report


def _jobs(table: ParquetTable, staged: Path, options: Options) -> list[_Job]:
    (root, *paths), constants = table.files, [part.constants for part in table.parts]
    names, dropped = KeyNames.of(table, options), dropped_columns(ParquetTable.of_part(paths[0], constants[0]), options)
    if partitioned := [name for name in dropped if name in constants[0]]:
        raise FoldError(f"--replace cannot drop {quote(partitioned[0])}, which names directories. Pass --column.")
    targets = [
        staged
        / f"{path.relative_to(root)}{'.parquet' * (FileName.of(path).format.lower() not in ('.parquet', '.pq', '.parq'))}"
        for path in paths
    ]
    return [_Job(at, path, constants[at], targets[at], names, dropped, options) for at, path in enumerate(paths)]


def _report(table: ParquetTable, allocation: Allocation, job: _Job, output: str, fingerprints: str) -> Report:
    counts, rows, options, targets = allocation.counts, len(table), job.options, []
    scheme = f"{options.k:,} folds, on {count(rows, 'row')} in {count(len(table.parts), 'part')}"
    if target := allocation.target:
        scheme += f", balanced on {quote(target.name)}"
        classes = {"names": target.stratum_names(np.arange(counts.shape[1])), "totals": counts.sum(0).tolist()}
        balance = {"counts": counts.tolist(), "imbalance": imbalance(counts)}
        targets.append({"column": target.name, "kind": "class", "unlisted": 0, **classes, **balance})
    if job.names.group:
        scheme += f", keeping groups whole ({job.names.group})"
    sizes = enumerate(counts.sum(1).tolist())
    return Report(
        command="make",
        input=table.name,
        outputs=[output],
        options=options.as_json(["k", "seed"]),
        scheme=f"{scheme}, seed {options.seed}.",
        rows=rows,
        columns=[options.column],
        split_count=options.k,
        splits=[{"name": str(fold), "train": rows - size, "valid": size, "unused": 0} for fold, size in sizes],
        targets=targets,
        fingerprint=hashlib.sha256(fingerprints.encode()).hexdigest()[:12],
        usage=usage(table, [], [FoldColumn(options.column, np.zeros(0), options.k)], "x.parquet").replace(
            "x.parquet", output
        ),
        **scope(options),
        **table.log.once_each(),
    )
