"""The warning of names that Hugging Face's loader takes for splits."""

from pathlib import Path

import pytest
from helpers import write_tree


@pytest.mark.parametrize(
    ("form", "sizes", "is_misread"),
    [
        ("train/{}.png", "", True),
        ("toy train/{}.png", "", True),
        ("pets/dev2/{}.png", "", True),
        ("test_tube/{}.png", "--sizes train=3,valid=1", True),
        ("Train/{}.png", "", False),
        ("trains/{}.png", "", False),
        ("oval/{}.png", "", False),
        ("ship/test_{}.png", "", False),
        ("ship/test_{}.png", "--sizes a=1,b=1", True),
    ],
)
def test_there_is_a_warning_just_where_the_loader_misreads(run, form, sizes, is_misread):
    data_files = pytest.importorskip("datasets.data_files")
    write_tree("in", [name.format(number) for name in ("bus/{}.png", "car/{}.png", form) for number in range(10)])
    assert ("imagefolder goes by" in run(f"split in -y folder -o out/ {sizes}")) == is_misread
    out = str(Path("out").resolve())
    found = data_files.DataFilesDict.from_patterns(data_files.get_data_patterns(out), out)
    assert (sum(len(set(files)) for files in found.values()) != 30) == is_misread
