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


def vectors(rows, seed=0):
    rng = np.random.default_rng(seed)
    embedding = pl.Series(rng.standard_normal((rows, 384), np.float32)).arr.to_list()
    return pl.DataFrame({"id": np.arange(rows), "embedding": embedding, "target": rng.integers(3, size=rows)})


def images(rows, seed=0):
    """Bytes that do not compress, as those of a JPEG do not."""
    rng = np.random.default_rng(seed)
    image = pl.Series([rng.bytes(size) for size in rng.integers(5000, 25_000, rows)])
    return pl.DataFrame({"id": np.arange(rows), "image": image, "target": rng.integers(3, size=rows)})


def _hashes(rng, count):
    digits = rng.bytes(16 * count).hex().encode()
    return pl.Series(np.frombuffer(digits, "S32")).cast(pl.String)


def keyed(rows, seed=0):
    """The tall table with what options need: ids of 32 characters, a file name that holds the patient, and tags."""
    rng = np.random.default_rng(seed)
    frame = tall(rows, seed).drop("x2", "x3", "x4", "n1", "species")
    names = pl.Series([f"tag{number}" for number in range(20)])
    shares = 1 / np.arange(1, 21)
    tags = [names.gather(rng.choice(20, rows, p=shares / shares.sum())) for _ in range(2)]
    return frame.with_columns(
        patient=_hashes(rng, rows // 15 + 10).gather(frame["patient"]),
        uid=_hashes(rng, rows),
        file=pl.format("p{}_{}.jpg", "patient", "id"),
        tags=pl.concat_str(tags, separator=" "),
    )


SHAPES = {
    "small": (tall, 1000),
    "tall": (tall, 3_000_000),
    "records": (tall, 2_000_000),
    "wide": (wide, 10_000),
    "text": (text, 100_000),
    "vectors": (vectors, 150_000),
    "images": (images, 20_000),
    "keyed": (keyed, 2_000_000),
}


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


def photos(folder, scale=1.0):
    """Ten class folders of files that are all 16 kB, so that each has to be compared with the others."""
    path = folder / "photos"
    rng = np.random.default_rng(0)
    for number in range(0 if path.exists() else max(int(30_000 * scale), 100)):
        (path / f"class{number % 10}").mkdir(parents=True, exist_ok=True)
        (path / f"class{number % 10}" / f"{number}.jpg").write_bytes(rng.bytes(16_384))
    return path
