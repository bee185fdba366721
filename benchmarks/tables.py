"""Seeded synthetic tables for the benchmarks."""

import gzip
import shutil

import numpy as np
import polars as pl

SPECIES = np.array(["setosa", "versicolor", "virginica", "sibirica", "pumila"])


def tall(rows, seed=0, first=0):
    rng = np.random.default_rng(seed)
    columns = {"id": np.arange(first, first + rows), "patient": rng.integers(max(rows // 15, 10), size=rows)}
    columns |= {f"x{i}": rng.normal(100, 30, rows).round(4) for i in range(5)}
    columns |= {f"n{i}": rng.integers(10 ** (i + 3), size=rows) for i in range(2)}
    columns["city"] = pl.Series([f"city_{i}" for i in range(300)]).gather(rng.integers(300, size=rows))
    columns["species"] = pl.Series(SPECIES).gather(rng.choice(5, rows, p=[0.5, 0.25, 0.15, 0.08, 0.02]))
    columns["target"] = rng.choice(3, rows, p=[0.7, 0.25, 0.05])
    return pl.DataFrame(columns)


def wide(rows, seed=0):
    rng = np.random.default_rng(seed)
    values = pl.from_numpy(rng.normal(size=(rows, 1998)).round(4), [f"x{i}" for i in range(1998)])
    return values.with_columns(id=np.arange(rows), target=rng.integers(3, size=rows))


def text(rows, seed=0):
    """About 1.7 kB of prose a row, with commas, quotes and line breaks."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 9))) for _ in range(2000)])
    marks = [" ", ", ", ".\n", ' "so" ']
    sentences = pl.Series(
        "".join(
            w + m
            for w, m in zip(rng.choice(words, 35), rng.choice(marks, 35, p=[0.9, 0.08, 0.015, 0.005]), strict=True)
        )
        for _ in range(5000)
    )
    parts = [sentences.gather(rng.integers(5000, size=rows)) for _ in range(8)]
    body = pl.select(pl.concat_str(parts)).to_series()
    return pl.DataFrame({"id": np.arange(rows), "body": body, "target": rng.integers(3, size=rows)})


SHAPES = {"small": (tall, 1000), "tall": (tall, 3_000_000), "wide": (wide, 10_000), "text": (text, 100_000)}


def path_of(folder, name, scale=1.0):
    """The file `name`, such as tall.csv.gz, made on first use."""
    path, (shape, _, extension) = folder / name, name.partition(".")
    if not path.exists():
        make, rows = SHAPES[shape]
        if extension == "csv.gz":
            with path_of(folder, f"{shape}.csv", scale).open("rb") as source, gzip.open(path, "wb", 6) as packed:
                shutil.copyfileobj(source, packed)
        elif extension == "jsonl":
            make(max(int(rows * scale), 1000)).write_ndjson(path)
        else:
            frame = make(max(int(rows * scale), 1000))
            frame.write_csv(path) if extension == "csv" else frame.to_pandas().to_parquet(path, index=False)
    return path
