import warnings
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import foldmaker as fm


class _Missing:
    def __init__(self, package):
        self._package = package

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *_, **__: pytest.skip(f"needs {self._package}")


@cache
def optional(package):
    """Import a package. If it is missing, a test is skipped when it calls one of its functions."""
    try:
        with warnings.catch_warnings():
            # Under Wine, an import that goes on past this warning takes gigabytes of memory.
            warnings.filterwarnings("error", "Polars binary is missing")
            return import_module(package)
    except ModuleNotFoundError, UserWarning:
        return _Missing(package)


ROOT = Path(__file__).parent.parent
ORDER = np.random.RandomState(42).permutation(300)  # how the default seed shuffles the rows of `rich`


@contextmanager
def notes():
    """Collects foldmaker's notes as a list of strings. Other warnings still fail the test."""
    told = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fm.FoldWarning)
        yield told
    told += [str(warning.message) for warning in caught]


def folds(columns, **options):
    with notes():
        return fm.fold_ids(pd.DataFrame(columns), **options)


def filled(splitter, rows, y=None, groups=None):
    result = np.full(rows, -1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for fold, (_, valid) in enumerate(splitter.split(np.zeros(rows), y, groups)):
            result[valid] = fold
    return result


def counts(folds, values):
    return pd.crosstab(np.asarray(folds), pd.factorize(pd.Series(values), use_na_sentinel=False)[0]).to_numpy()


def spread(folds, values):
    """The largest difference between two folds in the count of any value."""
    return np.ptp(counts(folds, values), axis=0).max()


def chi_square(table):
    return ((table - table.mean(0)) ** 2 / table.mean(0)).sum()


def write(name, data):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


def read(name):
    return pd.read_parquet(name) if str(name).endswith(".parquet") else pd.read_csv(name)


def save(frame, name):
    frame.to_parquet(name, index=False) if name.endswith(".parquet") else frame.to_csv(name, index=False)
    return name


def as_lists(splits):
    return [(sorted(train), sorted(valid)) for train, valid in splits]


def write_tree(folder, files):
    """From names and their contents, or from names alone: then each file holds its own."""
    for name, data in files.items() if isinstance(files, dict) else zip(files, files, strict=True):
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        write(Path(folder, name), data)


def tree(folder):
    """The bytes of each visible file, by its path."""
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rich():
    rows = range(300)
    columns = {
        "nested": [{"a": [row, None], "b": str(row)} if row % 7 else None for row in rows],
        "map": pa.array([[("k", row)] for row in rows], pa.map_(pa.string(), pa.int16())),
        "decimal": pa.array([Decimal(row) / 100 for row in rows], pa.decimal128(20, 4)),
        "category": pa.array([f"c{row // 40}" for row in rows]).dictionary_encode(),
        "zoned": pa.array(rows, pa.timestamp("ns", "Europe/Paris")),
        "large": pa.array([None if row % 5 == 0 else "ab"[row % 2] for row in rows], pa.large_string()),
        "big": [None if row % 9 == 0 else 2**60 + row for row in rows],
    }
    table = pa.table(columns, metadata={"owner": "someone"})
    return table.append_column(
        pa.field("y", pa.int8(), False, {"unit": "class"}), pa.array([row % 3 for row in rows], pa.int8())
    )
