"""The balancer on bare arrays."""

from hashlib import sha256
from itertools import product

import numpy as np
import pytest
from numpy.random import RandomState
from scipy.sparse import csr_array

from foldmaker.balance.balance import balance
from foldmaker.balance.units import Units


def skewed_table(seed, groups, classes):
    """Class counts for groups of 6 to 2,001 rows. Most groups are small, and each leans to one class."""
    rng = RandomState(seed)
    sizes = 1 + 2000 // rng.randint(1, 400, size=groups, dtype=np.int64)
    group_of_row = np.repeat(np.arange(groups), sizes)
    favourites = rng.randint(classes, size=groups, dtype=np.int64)
    draws = rng.randint(2 * classes, size=len(group_of_row), dtype=np.int64)
    class_of_row = np.minimum(favourites[group_of_row], draws)
    table = np.zeros((groups, classes), np.int64)
    np.add.at(table, (group_of_row, class_of_row), 1)
    return table


def assign(table, shares, **options):
    units = Units.of_counts(csr_array(table), table.sum(axis=1))
    return balance(units, shares, RandomState(0), **options)


def loads(table, parts, k):
    """For each part, its count of each class and then its rows."""
    counts = np.array([table[parts == part].sum(axis=0) for part in range(k)])
    return np.column_stack([counts, counts.sum(axis=1)])


def chi_square(table, parts, k):
    found = loads(table, parts, k)
    expected = found.mean(axis=0)
    return ((found - expected) ** 2 / expected).sum()


def fingerprint(parts):
    return sha256(parts.astype("<i4").tobytes()).hexdigest()[:12]


def test_the_example_in_the_manual_holds():
    table = np.array([[4, 0], [3, 1], [1, 2], [0, 1]])
    parts = assign(table, [1, 1])
    assert parts[0] == parts[2] != parts[1] == parts[3]
    assert chi_square(table, parts, 2) == pytest.approx(5 / 6)


@pytest.mark.parametrize("seed", range(3))
def test_few_units_get_the_best_of_all_assignments(seed):
    # Every unit has every class, so the best assignment is the one of least cost that leaves no part empty.
    table = RandomState(seed).randint(1, 30, size=(6, 3))
    assignments = [np.array(parts) for parts in product(range(3), repeat=6) if len(set(parts)) == 3]
    least = min(chi_square(table, parts, 3) for parts in assignments)
    assert chi_square(table, assign(table, [1, 1, 1]), 3) == pytest.approx(least)


@pytest.mark.parametrize("groups", [10, 60, 600])
def test_pinned_units_stay_and_the_rest_get_a_part(groups):
    pinned = np.full(groups, -1)
    pinned[:4] = [2, 2, 0, 1]
    parts = assign(skewed_table(0, groups, 3), [1, 1, 1], pinned=pinned)
    assert parts[:4].tolist() == [2, 2, 0, 1]
    assert set(parts) == {0, 1, 2}


@pytest.mark.parametrize("groups", [60, 600])
def test_a_required_size_is_met(groups):
    table = skewed_table(1, groups, 3)
    shares = [int(table.sum()) - 300, 300]
    parts = assign(table, shares, sized=True)
    assert loads(table, parts, 2)[:, -1].tolist() == shares


def test_settling_large_groups_first_gives_a_better_balance():
    # The chi-square is 2.5 with that step, and 5.9 without it.
    table = skewed_table(4, groups=3000, classes=6)
    assert chi_square(table, assign(table, [1] * 10), 10) < 4


@pytest.mark.parametrize(
    ("groups", "classes", "k", "expected"),
    [
        (1000, 10, 10, "b635231115a9"),
        (6000, 40, 12, "7370a46c5baf"),
        (20_000, 5, 150, "6ea9618db86d"),
    ],
)
def test_large_tables_keep_their_folds(groups, classes, k, expected):
    """These go through the sweeps and the search of sampled pools. A change that moves one changes users' folds."""
    parts = assign(skewed_table(2, groups, classes), [1] * k)
    assert fingerprint(parts) == expected


def sized(table):
    """Parts of 80, 10 and 10% with exact sizes, and with soft ones."""
    rows = int(table.sum())
    sizes = [rows - 2 * (rows // 10), rows // 10, rows // 10]
    slack = [size // 100 for size in sizes]
    plain = assign(table, sizes, sized=True, cover=True)
    return plain, assign(table, sizes, sized=True, cover=True, train=0, slack=slack)


def test_soft_sizes_leave_an_even_layout_as_it_is():
    plain, soft = sized(RandomState(0).randint(1, 4, size=(300, 3)))
    assert (plain == soft).all()


@pytest.mark.parametrize(("groups", "expected"), [(40, "dbe4b096ec65"), (3000, "b6b47b488fd7")])
def test_soft_sizes_keep_their_parts(groups, expected):
    """The larger table is searched in sampled pools. A change that moves one changes users' folds."""
    plain, soft = sized(skewed_table(3, groups, 8) * RandomState(0).randint(5, 40, size=(groups, 1), dtype=np.int64))
    assert fingerprint(plain) != fingerprint(soft) == expected
