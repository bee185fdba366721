"""A table needs only its names, its length and a way to read; the functions that take one do the rest."""

import numpy as np
import pyarrow as pa
import pytest

import foldmaker as fm
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, glob_columns, other_columns
from foldmaker.table.sampling import SampleSize, sample_rows
from foldmaker.table.table import Table


class Multiples(Table):
    def __len__(self):
        return 10_000

    def read(self, columns, rows=None):
        rows = np.arange(len(self)) if rows is None else rows
        return [pa.chunked_array([rows * column]) for column in columns]


@pytest.fixture
def table():
    return Multiples("multiples", ["id", "x1", "x2", " Y", "id"])


def test_columns_are_found_by_name(table):
    assert (find_column(table, "y"), glob_columns(table, "x*"), other_columns(table, [1, 2])) == (3, [1, 2], [0, 3, 4])
    with pytest.raises(fm.FoldError, match="columns 1, 5 have it"):
        find_column(table, "id")


def test_it_can_be_read_and_written(table):
    assert read_columns(table, [2], np.array([3, 4]))[0].as_ids().names() == ["6", "8"]
    assert table.schema([1, 2]).names == ["x1", "x2"] and len(next(table.batches([1]))) == len(table)


def test_a_sample_starts_where_the_format_can(table):
    size = SampleSize(cells=1000, nbytes=1 << 20, rows=80)
    assert len(rows := sample_rows(table, size)) == 80 and rows[-1] > 9_900
    table.seek_points = np.array([0, 6000])
    assert sample_rows(table, size, spread=False).tolist() == [*range(40), *range(6000, 6040)]
