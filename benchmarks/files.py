"""Whole-process timings of each command, beside the scripts in peers.py."""

import shutil
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from measure import imbalance, median_after_first, one_hot, peak_private_mb, print_header, print_row, run, seconds
from tables import path_of

KEEP = "--keep-order"


class Case(NamedTuple):
    job: str
    source: str
    options: str = ""  # for foldmaker. The peers keep the order if it does, and otherwise only stratify.
    to: str | None = None  # the output's format, if it is not the input's
    key: str = "target"

    @property
    def title(self):
        words = [f"{self.job} {self.source}" + (f" to {self.to}" if self.to else "")]
        if self.key == "species":
            words.append("text key")
        return ", ".join(filter(None, [*words, self.options]))

    @property
    def output(self):
        return f"out.{self.to or self.source.partition('.')[2]}" if self.job == "make" else "out"


CASES = [
    Case("make", "small.csv"),
    Case("make", "small.parquet"),
    Case("make", "tall.csv"),
    Case("make", "tall.csv", key="species"),
    Case("make", "tall.csv", KEEP),
    Case("make", "tall.csv.gz"),
    Case("make", "wide.csv"),
    Case("make", "text.csv"),
    Case("make", "text.csv", KEEP),
    *(
        Case("make", f"{shape}.parquet", order)
        for order in (KEEP, "")
        for shape in ("tall", "wide", "vectors", "images", "text")
    ),
    Case("make", "records.jsonl"),
    Case("make", "text.jsonl"),
    Case("make", "tall.csv", to="parquet"),
    Case("make", "wide.csv", to="parquet"),
    Case("make", "records.jsonl", to="parquet"),
    Case("make", "tall.parquet", to="csv"),
    Case("make", "wide.parquet", to="csv"),
    Case("make", "tall.parquet", to="jsonl"),
    Case("make", "keyed.csv", "-g patient"),
    Case("make", "keyed.csv", "--labels tags"),
    Case("make", "keyed.csv", "--duplicates"),
    Case("make", "keyed.csv", "--id uid"),
    Case("make", "keyed.csv", "-g file --group-pattern ^(p\\d+)_"),
    Case("make", "keyed.csv", "-g patient --labels tags"),
    Case("make", "keyed.csv", "-g patient --duplicates --id uid"),
    Case("split", "tall.csv"),
    Case("check", "tall.csv"),
    Case("check", "tall.parquet"),
    Case("export", "tall.csv"),
    Case("export", "tall.parquet"),
    Case("score", "small.csv"),
]
FOLDMAKER = [sys.executable, "-m", "foldmaker"]
SLOW = 4  # seconds; a peer slower than this is timed once


def _read(path, columns):
    if path.suffix == ".jsonl":
        return pl.scan_ndjson(path).select(columns).collect()
    return (pl.read_parquet if path.suffix == ".parquet" else pl.read_csv)(path, columns=columns)


def _commands(job, source, target, key, options):
    keep = options == KEEP
    own = {
        "make": ["-y", key, "-o", target, *options.split()],
        "split": ["-y", key, "-o", target],
        "check": ["-y", key, "-g", "patient"],
        "export": ["-o", target],
        "score": ["-y", key, "--drop", "city"],
    }[job]
    peers = ["pandas"] + ["polars"] * (job != "score") + ["duckdb"] * (job not in ("score", "split"))
    peers += ["polars_text"] * (job != "score" and ".csv" in source.name and not target.name.endswith(".parquet"))
    script = [sys.executable, Path(__file__).with_name("peers.py")]
    commands = {peer: [*script, peer, job, source.name, target.name, key, *["keep"] * keep] for peer in peers}
    return {"foldmaker": [*FOLDMAKER, job, source.name, "-q", *own], **commands}


def _checked(job, source, target, key, keep):
    """Stop if the output is wrong. Returns its imbalance."""
    ids = _read(source, ["id"])["id"]
    if job == "export":
        parts = [_read(path, ["id"])["id"] for path in target.glob("[!.]*")]
        assert len(parts) == 10 and (pl.concat(parts).value_counts()["count"] == 5).sum() == len(ids)
    if job == "split":
        parts = [_read(target / f"{name}.csv", ["id"])["id"] for name in ("train", "valid", "test")]
        assert pl.concat(parts).sort().equals(ids) and abs(len(parts[2]) / len(ids) - 0.1) < 0.01
    if job != "make":
        return None
    found = _read(target, ["id", key, "kfold"])
    assert found["id"].sort().equals(ids) and found["id"].equals(ids) == keep
    return imbalance(found["kfold"].to_numpy(), one_hot(found[key].to_physical().rank("dense")))


def _clear(target, job):
    shutil.rmtree(target) if target.is_dir() else target.unlink(missing_ok=True)
    if job in ("export", "split"):
        target.mkdir()


def _timed_run(command, target, job):
    _clear(target, job)
    return seconds(lambda: run(command, cwd=target.parent))


def main(folder, scale, runs, match, without):
    print_header("Case", "foldmaker", "pandas script", "Best peer", "Over pandas", "Over best", "Peak MB", "Imbalance")
    for case in CASES:
        if not match.search(case.title):
            continue
        job, name, options, _, key = case
        source, target = path_of(folder, name, scale), folder / case.output
        if job not in ("make", "split"):
            source, plain = folder / f"folded_{name}", source
            run([*FOLDMAKER, "make", plain, "-y", key, "-g", "patient", "-o", source])
        commands = {
            tool: line for tool, line in _commands(job, source, target, key, options).items() if tool not in without
        }
        if len(commands) == 1:
            continue
        balance, took = {}, {}
        for tool, command in commands.items():
            slow = None if tool == "foldmaker" else SLOW
            took[tool] = median_after_first(partial(_timed_run, command, target, job), runs, slow)
            balance[tool] = _checked(job, source, target, key, options == KEEP)
        own, script = took.pop("foldmaker"), took.get("pandas", float("nan"))
        best, peaks = min(took, key=took.get), {}
        for tool in ("foldmaker", best):
            _clear(target, job)
            peaks[tool] = peak_private_mb(commands[tool], cwd=folder)
        _clear(target, "")
        print_row(
            case.title,
            f"{own:.2f} s",
            f"{script:.2f} s",
            f"{took[best]:.2f} s ({best.replace('_', ', ')})",
            f"{script / own:.1f}x",
            f"{took[best] / own:.2f}x",
            f"{peaks['foldmaker']:.0f} vs {peaks[best]:.0f}",
            "" if balance[best] is None else f"{balance['foldmaker']:.2g} vs {balance[best]:.2g}",
        )
