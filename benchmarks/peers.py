"""The scripts that people would write instead. Usage: peers.py PEER JOB INPUT OUTPUT KEY [keep]

Each imports only what it needs, since start-up is part of what is timed.
"""

import sys

K, SEED = 5, 42
PARTS = ("train", "valid", "test")


def with_pandas(job, source, target, key, keep):
    import pandas as pd

    def write(frame, path):
        if path.endswith(".parquet"):
            frame.to_parquet(path, index=False)
        elif path.endswith(".jsonl"):
            frame.to_json(path, orient="records", lines=True)
        else:
            frame.to_csv(
                path, index=False, compression={"method": "infer", "compresslevel": 1} if ".gz" in path else None
            )

    if source.endswith(".jsonl"):
        df = pd.read_json(source, lines=True)
    else:
        df = pd.read_parquet(source) if source.endswith(".parquet") else pd.read_csv(source)
    if job == "make":
        from sklearn.model_selection import StratifiedKFold

        if not keep:
            df = df.sample(frac=1, random_state=SEED).reset_index(drop=True)
        df["kfold"] = -1
        splitter = StratifiedKFold(K, shuffle=keep, random_state=SEED if keep else None)
        for fold, (_, valid) in enumerate(splitter.split(df, df[key])):
            df.loc[valid, "kfold"] = fold
        write(df, target)
    elif job == "split":
        from sklearn.model_selection import train_test_split

        train, rest = train_test_split(df, test_size=0.2, stratify=df[key], random_state=SEED)
        valid, test = train_test_split(rest, test_size=0.5, stratify=rest[key], random_state=SEED)
        for name, part in zip(PARTS, (train, valid, test), strict=True):
            write(part, f"{target}/{name}.csv")
    elif job == "check":
        print((df.groupby("patient").kfold.nunique() > 1).sum(), pd.crosstab(df.kfold, df[key]))
    elif job == "export":
        for fold in range(K):
            for side, rows in (("train", df.kfold != fold), ("valid", df.kfold == fold)):
                write(df[rows].drop(columns="kfold"), f"{target}/{side}_{fold}.{source.partition('.')[2]}")
    else:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from sklearn.model_selection import PredefinedSplit, cross_val_score

        features = pd.get_dummies(df.drop(columns=["id", "kfold", "city", key]))
        model = HistGradientBoostingClassifier(random_state=SEED)
        print(cross_val_score(model, features, df[key], cv=PredefinedSplit(df.kfold)))


def with_polars(job, source, target, key, keep, as_text=False):
    import polars as pl

    def write(frame, path):
        if path.endswith(".parquet"):
            frame.write_parquet(path, compression="snappy")
        elif path.endswith(".jsonl"):
            frame.write_ndjson(path)
        elif path.endswith(".gz"):
            frame.write_csv(path, compression="gzip", compression_level=1)
        else:
            frame.write_csv(path)

    if source.endswith(".jsonl"):
        scan = pl.scan_ndjson(source)
    else:
        scan = pl.scan_parquet(source) if source.endswith(".parquet") else pl.scan_csv(source, infer_schema=not as_text)
    if job == "make":
        rank = pl.int_range(pl.len())
        if keep:
            write(scan.collect().with_columns(kfold=rank.shuffle(SEED).over(key) % K), target)
        else:
            write(
                scan.collect().sample(fraction=1, shuffle=True, seed=SEED).with_columns(kfold=rank.over(key) % K),
                target,
            )
    elif job == "split":
        df = scan.collect().sample(fraction=1, shuffle=True, seed=SEED)
        tenth = df.select(pl.int_range(pl.len()).over(key) % 10).to_series()
        for name, rows in zip(PARTS, (tenth < 8, tenth == 8, tenth == 9), strict=True):
            write(df.filter(rows), f"{target}/{name}.csv")
    elif job == "check":
        df = scan.select("patient", "kfold", key).collect()
        print(
            (df.group_by("patient").agg(pl.col("kfold").n_unique())["kfold"] > 1).sum(), df.group_by("kfold", key).len()
        )
    else:
        df = scan.collect()
        folds = df.drop_in_place("kfold").cast(pl.Int64)
        for fold in range(K):
            for side, rows in (("train", folds != fold), ("valid", folds == fold)):
                write(df.filter(rows), f"{target}/{side}_{fold}.{source.partition('.')[2]}")


def with_polars_text(*arguments):
    """Reads every cell as text, which saves parsing and formatting numbers."""
    with_polars(*arguments, as_text=True)


def with_duckdb(job, source, target, key, keep):
    import duckdb

    duckdb.sql("SET enable_progress_bar = false")
    if job == "make":
        numbered = f"SELECT *, row_number() OVER () AS i, hash(i + {SEED}) AS r FROM '{source}'"
        folded = f"SELECT * EXCLUDE (i, r), row_number() OVER (PARTITION BY {key} ORDER BY r) % {K} AS kfold"
        duckdb.sql(f"COPY ({folded} FROM ({numbered}) ORDER BY {'i' if keep else 'r'}) TO '{target}'")
    elif job == "check":
        duckdb.sql(f"CREATE TABLE t AS SELECT patient, kfold, {key} FROM '{source}'")
        print(
            duckdb.sql(
                "SELECT count(*) FROM (SELECT 1 FROM t GROUP BY patient HAVING min(kfold) < max(kfold))"
            ).fetchall()
        )
        print(duckdb.sql(f"SELECT kfold, {key}, count(*) FROM t GROUP BY ALL").fetchall())
    else:
        duckdb.sql(f"CREATE TABLE t AS FROM '{source}'")
        for fold in range(K):
            for side, test in (("train", "<>"), ("valid", "=")):
                path = f"{target}/{side}_{fold}.{source.partition('.')[2]}"
                duckdb.sql(f"COPY (SELECT * EXCLUDE kfold FROM t WHERE kfold {test} {fold}) TO '{path}'")


if __name__ == "__main__":
    globals()[f"with_{sys.argv[1]}"](*sys.argv[2:6], sys.argv[6:] == ["keep"])
