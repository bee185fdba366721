"""Direct allocations, for when every row is free and at most one column is balanced.

Each function takes rows in their shuffled order. `plain` and `by_class` are KFold and StratifiedKFold,
which tests hold them equal to: importing scikit-learn takes longer than a small job.
"""

import numpy as np
from numpy.random import RandomState

from foldmaker.util.arrays import Array, bincount, renumber, run_positions, smallest_int, stable_order

# These only affect speed, by keeping work in the processor's cache. No fold depends on them.
NARROW_SHUFFLE_ROWS = 1 << 20  # More rows than this are shuffled as 32-bit integers.
SLICE_ROWS = 1 << 15  # Rows are sorted by class in slices of this many,
SLICE_ROWS_PER_CLASS = 4  # or of this many for each class if that is more, since a slice visits every class.

# These are tuning values of `by_number`, not derived ones. They are fixed because folds depend on them.
STOCK_ORDERS = 4096  # At most this many random orders of the folds are made. Further stretches reuse them.
ADJUSTED_DIVISOR = 4  # One stretch in this many may be reordered to even the sums, within the next two limits.
LEAST_ADJUSTED = 8
MOST_ADJUSTED = 256
ADJUSTING_PASSES = 3
TOLERANCE_DIVISOR = 16  # Sums are even when within a row's mean distance from the mean, divided by this.


def shuffled(rng: RandomState, rows: int) -> Array:
    """Return the order that `DataFrame.sample(frac=1)` gives."""
    # Narrow integers give the same order, and more of them fit in the cache.
    is_narrow = NARROW_SHUFFLE_ROWS < rows <= np.iinfo(np.int32).max
    order = np.arange(rows, dtype=np.int32 if is_narrow else np.intp)
    rng.shuffle(order)
    return order


def deal_runs(starts: Array, lengths: Array, k: int) -> tuple[Array, Array, Array]:
    """Deal the positions 0, 1, 2... round the folds, and count what each fold gets from each run of positions.

    Return the run, the fold and the size of each such quota, sorted by run and then by fold. No quota is empty.
    """
    folds_per_run = np.minimum(lengths, k)
    runs = np.repeat(np.arange(len(lengths)), folds_per_run)
    # A fold begins at its offset into the run, and takes every k-th position from there.
    offsets = run_positions(folds_per_run)
    folds = (starts[runs] + offsets) % k
    sizes = (lengths[runs] - offsets + k - 1) // k

    # The runs are in order already, so this sorts only within each.
    order = np.argsort(runs * k + folds, kind="stable")
    return runs, folds[order].astype(smallest_int(k)), sizes[order]


def plain(rows: int, k: int) -> Array:
    """Cut the rows into k blocks. The first blocks take one each of the rows left over."""
    sizes = np.full(k, rows // k)
    sizes[: rows % k] += 1
    return np.repeat(np.arange(k, dtype=smallest_int(k)), sizes)


def by_class(classes: Array, count: int, k: int) -> Array:
    """Return each row's fold, with every class spread as evenly as it can be. `count` is the number of class codes.

    Dealing the rows round the folds, one class after another, says how many of each class a fold gets.
    Each class then gives its first rows to fold 0, its next to fold 1, and so on.
    """
    classes, seen = renumber(classes, count)
    totals = bincount(classes, len(seen))
    starts = np.cumsum(totals) - totals
    _, folds, sizes = deal_runs(starts, totals, k)
    return _hand_out(classes, totals, np.repeat(folds, sizes))


def pick_by_class(classes: Array, count: int, size: int) -> Array:
    """Return a mask of `size` rows: the first of each class, in proportion, by largest remainder."""
    classes, seen = renumber(classes, count)
    totals = bincount(classes, len(seen))

    quotas, remainders = np.divmod(totals * size, len(classes))
    left_over = size - quotas.sum()
    largest_first = np.argsort(-remainders, kind="stable")
    quotas[largest_first[:left_over]] += 1
    _leave_a_row_of_each_class(quotas, totals)

    # Each class gets a run of True as long as its quota, and then a run of False.
    run_values = np.tile([True, False], len(totals))
    run_lengths = np.column_stack([quotas, totals - quotas]).ravel()
    return _hand_out(classes, totals, np.repeat(run_values, run_lengths))


def _leave_a_row_of_each_class(quotas: Array, totals: Array) -> None:
    """Change `quotas` in place, so that a class that would be picked whole keeps a row to train on.

    Other classes make up the size, as far as they have rows to spare. Those least over their share go first.
    """
    picked_whole = np.flatnonzero(quotas == totals)
    spare = np.clip(totals - 1 - quotas, 0, len(picked_whole))
    donors = np.repeat(np.arange(len(totals)), spare)
    # This is the Sainte-Lague order, in which each further row adds least to the chi-square.
    priorities = (2 * (quotas[donors] + run_positions(spare)) + 1) * totals.sum() // totals[donors]
    donors = donors[np.argsort(priorities, kind="stable")[: len(picked_whole)]]
    quotas[picked_whole[: len(donors)]] -= 1
    np.add.at(quotas, donors, 1)


def _hand_out(classes: Array, totals: Array, values: Array) -> Array:
    """Give each class's `values` to its rows, first to last. `values` holds one class after another.

    This is `given[stable_order(classes)] = values`, done in slices so that the sorting stays in cache.
    """
    given = np.empty_like(values)
    next_value = np.cumsum(totals) - totals  # This is where each class's unused values begin.
    # Slicing saves 19% on "fold_ids, 3,000,000 integer labels".
    slice_rows = max(SLICE_ROWS, SLICE_ROWS_PER_CLASS * len(totals))
    for start in range(0, len(classes), slice_rows):
        rows = slice(start, start + slice_rows)
        slice_classes = classes[rows]
        counts = bincount(slice_classes, len(totals))

        # Once the slice is sorted, each class is a run, and takes its next values in order.
        run_starts = np.cumsum(counts) - counts
        places = np.repeat(next_value - run_starts, counts) + np.arange(len(slice_classes))
        given[rows][stable_order(slice_classes)] = values.take(places)
        next_value += counts
    return given


def by_number(codes: Array, centred: Array, k: int, rng: RandomState) -> Array:
    """Return each row's fold, so that the folds have alike distributions and means of a number.

    `codes` count through the sorted values, with missing last. `centred` is each code's distance from the mean.

    The sorted rows are laid out in rounds of k seats. Rounds that share a tied value form one stretch, and
    within a stretch each fold keeps one seat. So the folds' counts of any value are within one, and their counts
    below any threshold within two. Seats are given at random, and then those of the widest stretches even the sums.
    """
    rows = len(codes)
    codes, centred = _milder_extreme_last(codes, centred)
    order = stable_order(codes)
    sorted_codes = codes[order]

    round_count = -(-rows // k)
    values = np.zeros(round_count * k, np.int64)
    values[:rows] = centred[sorted_codes]

    # A round begins a stretch unless its first row ties with the last row of the round before.
    first_codes = sorted_codes[k::k]
    codes_before = sorted_codes[k - 1 : -1 : k]
    begins_stretch = np.append(True, first_codes != codes_before)
    seat_sums = np.add.reduceat(values.reshape(-1, k), np.flatnonzero(begins_stretch))

    seat_of = _random_orders(len(seat_sums), k, rng)
    tolerance = int(np.abs(values).sum()) // (TOLERANCE_DIVISOR * rows)
    _even_the_sums(seat_of, seat_sums, tolerance)

    fold_in_seat = np.empty(seat_of.shape, smallest_int(k))
    np.put_along_axis(fold_in_seat, seat_of, np.arange(k, dtype=smallest_int(k))[None], axis=1)
    stretch_of_round = np.cumsum(begins_stretch) - 1
    folds = np.empty(rows, smallest_int(k))
    folds[order] = fold_in_seat[stretch_of_round].ravel()[:rows]
    return folds


def _milder_extreme_last(codes: Array, centred: Array) -> tuple[Array, Array]:
    """Reverse the order of the values if the highest is further from the mean than the lowest. Missing stays last.

    The last round may be short, so that some folds get no row of it. That matters less at the milder extreme.
    """
    lowest = centred[0]
    highest = centred[-2]
    if highest <= -lowest:
        return codes, centred
    missing = len(centred) - 1
    reversed_codes = np.where(codes == missing, codes, missing - 1 - codes)
    reversed_centred = np.append(centred[-2::-1], 0)
    return reversed_codes, reversed_centred


def _random_orders(count: int, k: int, rng: RandomState) -> Array:
    """Return `count` permutations of the folds, drawn from a stock so that millions cost little."""
    stock_size = min(count, STOCK_ORDERS)
    sort_keys = rng.randint(1 << 31, size=(stock_size, k), dtype=np.int64)
    stock = sort_keys.argsort(axis=1, kind="stable").astype(smallest_int(k))
    if count == stock_size:
        return stock
    return stock[rng.randint(stock_size, size=count, dtype=np.int64)]


def _even_the_sums(seat_of: Array, seat_sums: Array, tolerance: int) -> None:
    """Change `seat_of` in place, one stretch at a time, until the folds' sums are within `tolerance`.

    `seat_of` is indexed by stretch and fold, and `seat_sums` by stretch and seat.
    """
    # The stretches whose seats differ most can shift the sums most, so they go first.
    widths = np.ptp(seat_sums, axis=1)
    adjusted = min(max(len(widths) // ADJUSTED_DIVISOR, LEAST_ADJUSTED), MOST_ADJUSTED)
    widest = np.argsort(-widths, kind="stable")[:adjusted]

    fold_sums = np.take_along_axis(seat_sums, seat_of, axis=1).sum(axis=0)
    for stretch in np.tile(widest, ADJUSTING_PASSES):
        if np.ptp(fold_sums) <= tolerance:
            return
        # Take the stretch out, then give its largest seat to the fold with the smallest sum, and so on.
        sums = seat_sums[stretch]
        fold_sums -= sums[seat_of[stretch]]
        smallest_folds = np.argsort(fold_sums, kind="stable")
        largest_seats = np.argsort(-sums, kind="stable")
        seat_of[stretch, smallest_folds] = largest_seats
        fold_sums += sums[seat_of[stretch]]


def rounded_up(shares: Array, totals: Array, sizes: list[int]) -> Array:
    """Return the rows by class and part, given `shares` that were rounded down.

    Each class gives its spare rows, one each, to the parts that lack most. By the Gale-Ryser theorem, that fills all.
    """
    counts = shares.copy()
    lacking = np.array(sizes) - counts.sum(0)
    for code, spare in enumerate(totals - counts.sum(1)):
        takers = np.argsort(-lacking, kind="stable")[:spare]
        counts[code, takers] += 1
        lacking[takers] -= 1
    return counts
