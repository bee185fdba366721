"""Direct allocations, for when every row is free and at most one column is balanced.

Each function takes rows in their shuffled order. `plain` and `by_class` are KFold and StratifiedKFold,
which tests hold them equal to: importing scikit-learn takes longer than a small job.
"""

from __future__ import annotations

import numpy as np
from numpy.random import RandomState

from foldmaker.arrays import Array, narrow, renumber, run_positions, stable_order, tally


def shuffled(rng: RandomState, rows: int) -> Array:
    """The order that `DataFrame.sample(frac=1)` gives."""
    order = np.arange(rows, dtype=np.int32 if 1 << 20 < rows < 1 << 31 else np.intp)  # narrow, if cache is short
    rng.shuffle(order)
    return order


def lanes(starts: Array, lengths: Array, k: int) -> tuple[Array, Array, Array]:
    """Deal positions 0, 1, 2... round the folds. Gives (run, fold, positions) for runs of them, sorted."""
    shared = np.minimum(lengths, k)
    run, step = np.repeat(np.arange(len(lengths)), shared), run_positions(shared)
    folds = (starts[run] + step) % k
    order = np.argsort(run * k + folds, kind="stable")
    return run, folds[order].astype(narrow(k)), ((lengths[run] - step + k - 1) // k)[order]


def plain(rows: int, k: int) -> Array:
    return np.repeat(np.arange(k, dtype=narrow(k)), (rows - np.arange(k) + k - 1) // k)


def _hand_out(classes: Array, totals: Array, values: Array) -> Array:
    """`values` lists each class's share in turn; give them to that class's rows, first to last."""
    given, following = np.empty_like(values), np.cumsum(totals) - totals
    step = max(1 << 15, 4 * len(totals))  # sorting in slices stays in cache
    for start in range(0, len(classes), step):
        part = classes[start : start + step]
        counts = tally(part, len(totals))
        places = np.repeat(following - np.cumsum(counts) + counts, counts) + np.arange(len(part))
        given[start : start + step][stable_order(part)] = values.take(places)
        following += counts
    return given


def by_class(classes: Array, count: int, k: int) -> Array:
    classes, seen = renumber(classes, count)
    totals = tally(classes, len(seen))
    return _hand_out(classes, totals, np.repeat(*lanes(np.cumsum(totals) - totals, totals, k)[1:]))


def pick_by_class(classes: Array, count: int, size: int) -> Array:
    """A mask of `size` rows: the first of each class, in proportion, by largest remainder."""
    classes, seen = renumber(classes, count)
    totals = tally(classes, len(seen))
    quotas, remainders = np.divmod(totals * size, len(classes))
    quotas[np.argsort(-remainders, kind="stable")[: size - quotas.sum()]] += 1
    runs = np.column_stack([quotas, totals - quotas]).ravel()
    return _hand_out(classes, totals, np.repeat(np.tile([True, False], len(totals)), runs))


def by_number(codes: Array, centred: Array, k: int, rng: RandomState) -> Array:
    """Deal sorted rows round the folds, in stretches that each take the folds in an order of their own.

    A stretch is whole rounds and whole ties. So the folds' counts of any value are within one, and their counts
    below any threshold within two. The orders are random, and then those of the widest stretches even the sums.
    """
    rows, missing = len(codes), len(centred) - 1
    if centred[0] + centred[-2] > 0:  # the last round is short, so let it fall on the milder extreme
        codes = np.where(codes == missing, codes, missing - 1 - codes)
        centred = np.append(centred[-2::-1], 0)
    order = stable_order(codes)
    ordered = codes[order]
    values = np.zeros(-(-rows // k) * k, np.int64)
    values[:rows] = centred[ordered]
    begins = np.append(True, ordered[k::k] != ordered[k - 1 : -1 : k])
    hands = np.add.reduceat(values.reshape(-1, k), np.flatnonzero(begins))
    hand_of = _random_orders(len(hands), k, rng)  # by stretch and fold
    sums = np.take_along_axis(hands, hand_of, 1).sum(0)
    spread = np.ptp(hands, axis=1)
    widest = np.flatnonzero(spread >= np.sort(spread)[-min(len(spread), 256)])
    widest = widest[np.argsort(-spread[widest], kind="stable")][: min(max(len(hands) // 4, 8), 256)]
    near_enough = np.abs(values).sum() // (16 * rows)
    for stretch in np.tile(widest, 3):
        if np.ptp(sums) <= near_enough:
            break
        sums -= hands[stretch, hand_of[stretch]]
        hand_of[stretch, np.argsort(sums, kind="stable")] = np.argsort(-hands[stretch], kind="stable")
        sums += hands[stretch, hand_of[stretch]]
    fold_of = np.empty(hands.shape, narrow(k))
    np.put_along_axis(fold_of, hand_of, np.arange(k, dtype=fold_of.dtype)[None], 1)
    folds = np.empty(rows, narrow(k))
    folds[order] = fold_of[np.cumsum(begins) - 1].ravel()[:rows]
    return folds


def _random_orders(count: int, k: int, rng: RandomState) -> Array:
    """`count` permutations of the folds, drawn from a stock so that millions cost little."""
    stock = rng.randint(1 << 31, size=(min(count, 4096), k), dtype=np.int64).argsort(1, kind="stable").astype(narrow(k))
    return stock if count == len(stock) else stock[rng.randint(len(stock), size=count, dtype=np.int64)]
