"""The balance of grouped parts and hold-outs, beside a minute of simulated annealing."""

import math
import time
import warnings

import numpy as np
import pandas as pd
from measure import print_header, print_row

import foldmaker as fm

ANNEALING_SECONDS = 60
COOLING = 300  # The first temperature is this many times the last.
BATCH = 10_000  # Proposals are drawn this many at a time.


def speakers(groups):
    """Speakers with very different numbers of clips. Each has one gender, and a usual length of clip."""
    rng = np.random.RandomState(groups)
    group = np.repeat(np.arange(groups), 1 + rng.lognormal(3.5, 0.7, groups).astype(int))
    duration = np.exp(rng.normal(0, 0.4, groups)[group] + rng.normal(0, 0.4, len(group)))
    return pd.DataFrame({"group": group, "gender": (rng.rand(groups) < 0.45)[group], "duration": duration})


def sites(groups):
    """Sites of 10 to 200 rows, each with its own mix of six classes."""
    rng = np.random.RandomState(groups)
    group = np.repeat(np.arange(groups), rng.randint(10, 200, groups))
    thresholds = rng.dirichlet([0.6] * 6, groups).cumsum(axis=1)
    return pd.DataFrame({"group": group, "label": (rng.rand(len(group), 1) > thresholds[group]).sum(axis=1)})


def group_counts(table):
    """For each group, its rows of each class and each decile, and last all its rows."""
    targets = [pd.qcut(column, 10) if column.dtype == float else column for _, column in table.iloc[:, 1:].items()]
    return np.column_stack([*(pd.crosstab(table.group, target) for target in targets), np.bincount(table.group)])


def misses(counts, parts, shares):
    """For each part and column, the count's excess over its share, and that share."""
    expected = np.outer(shares, counts.sum(axis=0))
    return np.array([counts[parts == part].sum(axis=0) for part in range(len(shares))]) - expected, expected


def chi_square(counts, parts, shares):
    excess, expected = misses(counts, parts, shares)
    return (excess**2 / expected)[:, :-1].sum()


def anneal(counts, shares, seconds):
    """Return each group's part in the best layout seen whose sizes are within 1%, and the number of proposals.

    The cost is the chi-square, with the rows as one more column. A proposal is a swap or, one time in five, a move.
    It is priced from products of the groups' counts, without a pass over the columns.
    """
    rng = np.random.RandomState(0)
    groups, k = len(counts), len(shares)
    parts = rng.choice(k, groups, p=shares)
    excess, expected = misses(counts, parts, shares)
    counts = np.vstack([counts, np.zeros(counts.shape[1])])  # A move is a swap with this last, empty group.
    weighted = counts / counts.sum(axis=0)
    products, slopes = weighted @ counts.T, list(excess @ weighted.T)
    norms = products.diagonal()
    distances = (norms[:, None] + norms - 2 * products).tolist()
    sizes, excess_rows, slack = counts[:, -1].tolist(), excess[:, -1].tolist(), (expected[:, -1] / 100).tolist()
    parts, weights = parts.tolist(), (1 / shares).tolist()

    cost, best_cost, best_parts, proposals = 0.0, math.inf, None, 0
    first_temperature = norms.mean() * max(weights) / 3
    start = time.process_time()
    while (progress := (time.process_time() - start) / seconds) < 1:
        proposals += BATCH
        partners = np.where(rng.rand(BATCH) < 0.2, groups, rng.randint(groups, size=BATCH))
        allowances = rng.exponential(first_temperature / COOLING**progress, BATCH)
        draws = (rng.randint(groups, size=BATCH), partners, rng.randint(k, size=BATCH), allowances)
        for i, j, target, allowance in zip(*(draw.tolist() for draw in draws), strict=True):
            a, b = parts[i], target if j == groups else parts[j]
            if a == b:
                continue
            change = weights[a] * (distances[i][j] + 2 * (slopes[a].item(j) - slopes[a].item(i)))
            change += weights[b] * (distances[i][j] + 2 * (slopes[b].item(i) - slopes[b].item(j)))
            if change > allowance:
                continue
            cost += change
            for part, arriving, leaving in ((a, j, i), (b, i, j)):
                slopes[part] += products[arriving] - products[leaving]
                excess_rows[part] += sizes[arriving] - sizes[leaving]
                if arriving < groups:
                    parts[arriving] = part
            if cost < best_cost and all(abs(rows) <= most for rows, most in zip(excess_rows, slack, strict=True)):
                best_cost, best_parts = cost, np.array(parts)
    return best_parts, proposals


def own_parts(table, sizes, seed):
    """Each group's part. Two sizes are a hold-out."""
    options = {"group": "group", "stratify": list(table.columns[1:]), "seed": seed}
    if len(sizes) == 2:
        frames = fm.split_holdout(table, sizes[1] / 100, **options)
    else:
        frames = fm.split_parts(table, sizes, **options)
    parts = np.zeros(table.group.nunique(), int)
    for part, frame in enumerate(frames):
        parts[frame.group] = part
    return parts


def main(runs, match):
    warnings.simplefilter("ignore")
    print_header("Case", "foldmaker", "Worst seed", "Time", "Annealing", "Proposals", "Ratio")
    cases = [(speakers, (80, 10, 10), groups) for groups in (30, 100, 300, 1000)]
    cases += [(sites, (70, 15, 15), groups) for groups in (30, 100, 300, 1000)]
    cases += [(speakers, (80, 20), groups) for groups in (50, 200)]
    for make_table, sizes, groups in cases:
        title = f"{groups:,} {make_table.__name__}, {'/'.join(map(str, sizes))}"
        if not match.search(title):
            continue
        table, shares = make_table(groups), np.array(sizes) / 100
        counts = group_counts(table)
        start = time.process_time()
        ours = [chi_square(counts, own_parts(table, sizes, seed), shares) for seed in range(runs)]
        seconds = (time.process_time() - start) / runs
        annealed, proposals = anneal(counts, shares, ANNEALING_SECONDS)
        theirs = chi_square(counts, annealed, shares)
        median = np.median(ours)
        figures = [f"{median:.3g}", f"{max(ours):.3g}", f"{seconds:.2f} s", f"{theirs:.3g}"]
        print_row(title, *figures, f"{proposals / 1e6:.0f} million", f"{median / theirs:.2f}")
