"""Runs the benchmarks and prints Markdown tables. docs/benchmarks.md gives the method."""

import argparse
import re
import tempfile
from importlib import import_module
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "suites",
    nargs="*",
    default=["files", "folders", "coco", "functions", "parts"],
    help="files, folders, coco, functions, parts, scale, suggestions",
)
parser.add_argument("--match", type=re.compile, default="", help="only the cases whose title matches this pattern")
parser.add_argument("--runs", type=int, default=5)
parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows of the large tables")
parser.add_argument("--without", action="append", default=[], help="leave out this peer of the file cases")
parser.add_argument("--folder", type=Path, help="keep the tables here, to use them again at the same --scale")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as temporary:
    folder = (options.folder or Path(temporary)).resolve()
    folder.mkdir(exist_ok=True)
    if "files" in options.suites:
        import_module("files").main(folder, options.scale, options.runs, options.match, options.without)
    if "folders" in options.suites:
        import_module("folders").main(folder, options.scale, options.runs)
    if "coco" in options.suites:
        import_module("coco").main(folder, options.scale, options.runs)
    if "functions" in options.suites:
        import_module("functions").main(options.scale, options.runs, options.match)
    if "parts" in options.suites:
        import_module("parts").main(options.runs, options.match)
    if "scale" in options.suites:
        import_module("scale").main(folder, options.scale)
    if "suggestions" in options.suites:
        import_module("suggestions").main(options.runs)
