"""Whole-process timings of splitting a folder of files, beside split-folders."""

import shutil
import sys
from functools import partial

from files import FOLDMAKER
from measure import median_after_first, print_header, print_row, run, seconds
from tables import photos

PEER = "import splitfolders; splitfolders.ratio('photos', 'out', ratio=(0.8, 0.1, 0.1))"


def main(folder, scale, runs):
    files = len(list(photos(folder, scale).glob("*/*")))
    commands = {"split-folders": [sys.executable, "-c", PEER]}
    for how in ("copy", "hardlink", "symlink"):
        commands[how] = [*FOLDMAKER, "split", "photos", "-y", "folder", "-o", "out/", "--files", how]

    def timed_run(command):
        took = seconds(lambda: run(command, cwd=folder))
        assert len(list(folder.glob("out/*/*/*.jpg"))) == files
        shutil.rmtree(folder / "out")
        run(["sync"])
        return took

    times = {tool: median_after_first(partial(timed_run, command), runs) for tool, command in commands.items()}
    peer = times.pop("split-folders")
    print_header("Case", "foldmaker", "split-folders", "Ratio")
    for how, own in times.items():
        print_row(f"split photos, --files {how}", f"{own:.2f} s", f"{peer:.2f} s", f"{peer / own:.1f}x")
