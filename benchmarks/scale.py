"""Tables larger than memory, and the balancer at its largest. Needs Linux and about 35 GB of disk."""

import filecmp
import resource
import shutil

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from files import FOLDMAKER
from measure import peak_private_mb, print_header, print_row, run, seconds
from tables import SHAPES, path_of, tall

CAP = 1_500_000_000
PIECE = 1_000_000
# Each is run with --memory 500MB. A table whose name is a number has that many million rows of the tall shape.
WITHIN_BUDGET = [
    "make 2.csv -y target -o out.parquet",
    "make 1.csv --shuffle-split 0.2 -k 100 -o splits.csv",
    "check splits.csv -y target",
    "export splits.csv --split 0 -o parts",
    "make text.csv -y target --duplicates --id id -o out.csv",
    "make keyed.csv -y target -g patient -o out.csv",
    "make wide.parquet -y target -o out.parquet",
    "make images.parquet -y target -o out.parquet",
]


def _capped():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def _write(folder, pieces):
    csv, parquet = folder / f"big{pieces}.csv", folder / f"big{pieces}.parquet"
    if not parquet.exists():
        with csv.open("wb") as text, pq.ParquetWriter(parquet, tall(10).to_arrow().schema) as writer:
            for piece in range(pieces):
                frame = tall(PIECE, piece, piece * PIECE)
                frame.write_csv(text, include_header=not piece)
                writer.write_table(frame.to_arrow())
    return csv, parquet


def _measured(command, output):
    def clear():
        shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
        run(["sync"])

    clear()
    peak = peak_private_mb([*FOLDMAKER, *command, "-q"], preexec_fn=_capped)
    clear()
    return seconds(lambda: run([*FOLDMAKER, *command], preexec_fn=_capped)), peak


def _large_files(folder, scale):
    pieces = max(round(6 * scale), 1)
    print_header("Command", "A tenth", "Whole", "Ratio", "Peak MB, a tenth", "Peak MB, whole")
    for sources in zip(_write(folder, pieces), _write(folder, 10 * pieces), strict=True):
        results = {}
        for source in sources:
            out, parts = folder / f"out{source.suffix}", folder / "parts"
            for title, command, output in (
                ("make --keep-order", ["make", source, "-y", "target", "-o", out, "--keep-order"], out),
                ("make", ["make", source, "-y", "target", "-o", out], out),
                ("check", ["check", out, "-y", "target"], parts),
                ("export --split 0", ["export", out, "--split", "0", "-o", parts], parts),
            ):
                results.setdefault(title, []).append(_measured(command, output))
            shutil.rmtree(parts)
            whole = folder / f"unspilled{source.suffix}"
            if source.suffix == ".csv":
                run([*FOLDMAKER, "make", source, "-y", "target", "-o", whole])
                assert filecmp.cmp(out, whole, shallow=False), "a shuffle that spills gave other bytes"
                whole.unlink()
            out.unlink()
        for title, ((tenth, low), (full, high)) in results.items():
            name = f"{title}, {sources[1].stat().st_size / 1e9:.1f} GB {sources[1].suffix[1:]}"
            print_row(
                name,
                f"{tenth:.1f} s",
                f"{full:.1f} s",
                f"{full / tenth:.1f}",
                f"{low:.0f}",
                f"{high:.0f}",
            )


def _large_problems(folder):
    rng, rows = np.random.default_rng(0), 1_000_000
    shares = 1 / np.arange(1, 5001)
    tags = [pl.Series(rng.choice(5000, rows, p=shares / shares.sum())) for _ in range(3)]
    frame = pl.DataFrame({"g": np.arange(rows) % 500_000, "y": rng.integers(10_000, size=rows)})
    frame.with_columns(tags=pl.concat_str(tags, separator=" ")).write_csv(source := folder / "problems.csv")
    print_header("1,000,000 rows", "Time", "Peak MB")
    for title, options in (
        ("500,000 groups, 10,000 classes", ["-y", "y", "-g", "g"]),
        ("5,000 tags", ["--labels", "tags"]),
    ):
        took, peak = _measured(["make", source, "-o", folder / "out.csv", *options], folder / "out.csv")
        print_row(title, f"{took:.1f} s", f"{peak:.0f}")


def _within_budget(folder):
    for millions in (1, 2):
        tall(millions * PIECE).write_csv(folder / f"{millions}.csv")
    print_header("With --memory 500MB", "Peak MB")
    for line in WITHIN_BUDGET:
        name = line.split()[1]
        if name.partition(".")[0] in SHAPES:
            path_of(folder, name)
        peak = peak_private_mb([*FOLDMAKER, *line.split(), "--memory", "500MB", "-q"], cwd=folder)
        print_row(f"`{line}`", f"{peak:.0f}")
    shutil.rmtree(folder / "parts")


def main(folder, scale):
    _within_budget(folder)
    _large_problems(folder)
    _large_files(folder, scale)
