"""Runs the count and stamp steps of `partitions` on Dask, for a Dask frame or a Parquet directory."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..audit.measure import imbalance
from ..audit.report import Report
from ..folds import FoldColumn, fingerprint
from ..keys.fold_columns import earlier_folds, refuse_earlier
from ..messages import FoldError, Log, count, printable, quote, require
from ..options import Options
from ..tables import open_table, paths_among
from ..tables.base import Table
from ..tables.frames import as_frame
from ..tables.outputs import Outputs
from ..tables.parquet import ParquetTable
from ..tables.streams import FileName
from ..tables.write import write_masked
from .make import declare_report, usage, write_report
from .partitions import Allocation, KeyNames, Lanes, changed, count_cells, refuse_unsupported, stamp


def _dropped(table: Table, options: Options) -> list[str]:
    earlier = earlier_folds(table, options.column)
    if not options.replace:
        refuse_earlier(table, earlier)
    return [table.names[position] for position in earlier]


def _contents(part: Any) -> Array:
    from pandas.util import hash_pandas_object

    return np.asarray(hash_pandas_object(part, index=False, categorize=False))


def _count_frame(part: Any, names: KeyNames) -> Any:
    return count_cells(as_frame(part), names), int(_contents(part).sum())


def _stamp_frame(part: Any, names: KeyNames, lanes: Lanes, checksum: int, number: int, options: Options) -> Any:
    """After a merge or a shuffle, Dask orders a partition's rows anew each time, so folds go by contents."""
    from pandas.util import hash_pandas_object

    contents = _contents(part)
    if int(contents.sum()) != checksum:
        raise changed(number)
    rows = np.lexsort((np.asarray(hash_pandas_object(part.index)), contents))
    folds = stamp(as_frame(part), names, lanes, options.seed, number, rows)
    return part.assign(**{options.column: folds.astype(np.int64)})


def fold_frame(frame: Any, options: Options) -> tuple[Any, Log]:
    """Counts now, so that bad input fails now. The stamping waits for whoever computes the result."""
    import dask
    import dask.dataframe as dd

    refuse_unsupported(options)
    if not isinstance(frame, dd.DataFrame):
        raise FoldError(f"Expected a Dask DataFrame, not a {type(frame).__name__}.")
    has_splits = any(str(name).startswith("split_") for name in frame.columns)
    table = as_frame(frame.head(1000, npartitions=1) if has_splits else frame._meta)
    names, frame = KeyNames.of(table, options), frame.drop(columns=_dropped(table, options))
    parts = frame.to_delayed()
    counted, checksums = zip(*dask.compute(*(dask.delayed(_count_frame)(part, names) for part in parts)), strict=True)
    allocation = Allocation(table, names, list(counted), options)
    _note_balance(allocation, table.log)
    stamped = [
        dask.delayed(partial(_stamp_frame, lanes=allocation.of_partition(at), names=names, options=options))(
            part, checksum=checksums[at], number=at
        )
        for at, part in enumerate(parts)
    ]
    meta = frame._meta.assign(**{options.column: np.zeros(0, np.int64)})
    return dd.from_delayed(
        stamped, meta, frame.divisions if frame.known_divisions else None, verify_meta=False
    ), table.log


def _class_table(allocation: Allocation) -> Any:
    size, lanes = int(allocation.classes.max()) + 1, allocation.lanes
    table = np.zeros((allocation.k, size), np.int64)
    np.add.at(table, (lanes.folds, allocation.classes), lanes.sizes)
    return table


def _note_balance(allocation: Allocation, log: Log) -> None:
    table = _class_table(allocation)
    if not table.sum(1).all():
        raise FoldError("A fold would have no rows. Make fewer folds.")
    if allocation.target and len(absent := np.flatnonzero((table == 0).any(0))):
        names = ", ".join(map(quote, allocation.target.stratum_names(absent[:5])))
        log.notes.append(
            f"Some folds have no row of {count(len(absent), 'class')} of {quote(allocation.target.name)} ({names})."
        )


def _count_part(path: Path, constants: Any, names: KeyNames) -> Any:
    return count_cells(ParquetTable.of_part(path, constants), names)


def _stamp_part(
    path: Path,
    constants: Any,
    target: Path,
    names: KeyNames,
    lanes: Lanes,
    number: int,
    dropped: list[str],
    options: Options,
) -> str:
    folds = [
        FoldColumn(
            options.column, stamp(ParquetTable.of_part(path, constants), names, lanes, options.seed, number), options.k
        )
    ]
    table = ParquetTable.of_part(path, {})  # name=value stays in the directory names
    target.parent.mkdir(parents=True, exist_ok=True)
    with Outputs() as outputs:
        outputs.declare(str(target))
        kept = [at for at, name in enumerate(table.names) if name not in dropped]
        write_masked(table, kept, folds, {str(target): np.ones(len(table), bool)}, outputs)
    return fingerprint(folds)


@contextmanager
def _replacing(target: Path, column: str) -> Iterator[Path]:
    """A directory to fill, which then takes the target's place. Only an earlier output is replaced."""
    if target.exists() and not _is_earlier_output(target, column):
        raise FoldError(
            f"{printable(str(target))} exists, and is not a Parquet directory with folds. Choose another -o."
        )
    staged, aside = (target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp") for _ in range(2))
    staged.mkdir()
    try:
        yield staged
        if target.exists():
            target.rename(aside)
        staged.rename(target)
    finally:
        if aside.exists() and not target.exists():
            aside.rename(target)
        for folder in (staged, aside):
            shutil.rmtree(folder, ignore_errors=True)


def _is_earlier_output(target: Path, column: str) -> bool:
    if not target.is_dir():
        return False
    files = {path for path in target.rglob("*") if not path.is_dir()}
    try:
        with open_table(target, Options()) as table:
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
    with Outputs() as outputs, open_table(root, options) as table:
        assert isinstance(table, ParquetTable)
        outputs.watch(table.files)
        outputs.refuse_inputs(os.fspath(output))
        if target in root.parents:
            raise FoldError(f"The output {printable(os.fspath(output))} holds the input. Choose another directory.")
        declare_report(outputs, options)
        paths, constants = table.files[1:], [part.constants for part in table.parts]
        names, dropped = (KeyNames.of(table, options), _dropped(ParquetTable.of_part(paths[0], constants[0]), options))
        if partitioned := [name for name in dropped if name in constants[0]]:
            raise FoldError(f"--replace cannot drop {quote(partitioned[0])}, which names directories. Pass --column.")
        with _replacing(target, options.column) as staged, _connect(options.scheduler or "") as client:
            counted = client.gather(client.map(_count_part, paths, constants, names=names, pure=False))
            allocation = Allocation(table, names, counted, options)
            _note_balance(allocation, table.log)
            jobs = [
                client.submit(
                    _stamp_part,
                    path,
                    values,
                    _place(staged, path.relative_to(root)),
                    names,
                    allocation.of_partition(at),
                    at,
                    dropped,
                    options,
                    pure=False,
                )
                for at, (path, values) in enumerate(zip(paths, constants, strict=True))
            ]
            report = _report(table, allocation, names, options, "".join(client.gather(jobs)))
            if sum(path.is_file() for path in staged.rglob("*")) != len(paths):
                raise FoldError(
                    "The workers did not write to this machine's -o directory. It must be shared with them."
                )
            report.outputs = [os.fspath(output)]
            report.usage = usage(
                table, os.fspath(output), [FoldColumn(options.column, np.zeros(0), options.k)], 0, True
            )
            write_report(report, outputs, options)
            outputs.refuse_changed_inputs()
    return report


def _place(staged: Path, relative: Path) -> Path:
    return staged / (relative if FileName.of(relative).is_parquet else relative.with_name(relative.name + ".parquet"))


def _report(table: Table, allocation: Allocation, names: KeyNames, options: Options, fingerprints: str) -> Report:
    counts, rows, target = _class_table(allocation), len(table), allocation.target
    aims = [f"balanced on {quote(names.target)}"] * bool(target) + [f"keeping groups whole ({names.group})"] * bool(
        names.group
    )
    targets = []
    if target:
        listed = target.stratum_names(np.arange(counts.shape[1]))
        targets = [
            {
                "column": target.name,
                "kind": "class",
                "names": listed,
                "unlisted": 0,
                "totals": counts.sum(0).tolist(),
                "counts": counts.tolist(),
                "imbalance": imbalance(counts),
            }
        ]
    return Report(
        command="make",
        input=table.name,
        options=options.as_json(["k", "seed"]),
        scheme=", ".join(
            [
                f"{options.k:,} folds, on {count(rows, 'row')} in {count(len(table.files) - 1, 'part')}",
                *aims,
                f"seed {options.seed}.",
            ]
        ),
        rows=rows,
        columns=[options.column],
        split_count=options.k,
        splits=[
            {"name": str(fold), "train": rows - n, "valid": n, "unused": 0}
            for fold, n in enumerate(counts.sum(1).tolist())
        ],
        targets=targets,
        fingerprint=hashlib.sha256(fingerprints.encode()).hexdigest()[:12],
        guesses=table.log.guesses,
        notes=table.log.notes,
    )
