"""Promise 2 for CSV, and files as people really have them."""

import bz2
import csv
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fuzz_scanner import scanned
from helpers import read, write
from hypothesis import example, given
from hypothesis import strategies as st

CLEAN = "id,x,y\n1,2,a\n2,3,b\n3,4,a\n4,5,b\n"
FOLDED = "id,x,y,kfold\n1,2,a,0\n2,3,b,0\n3,4,a,1\n4,5,b,1\n"


@pytest.fixture
def folded(run):
    def folded(data, options="-y y", name="in.csv"):
        run(f"make {write(name, data)} -k 2 --no-shuffle -o out.csv {options}")
        return Path("out.csv").read_bytes()

    return folded


_QUOTED = st.text('a,"\r\n \u00e9', max_size=6).map(lambda cell: '"' + cell.replace('"', '""') + '"')
_BARE = st.text('a" \u00e9', max_size=4).filter(lambda cell: not cell.startswith('"'))
_CELL = _QUOTED | _BARE | st.sampled_from(['"a"b', '"a" ', '""a"', '"a""b"c""'])
_RECORD = st.tuples(
    st.lists(_CELL, min_size=3, max_size=3).map(",".join), st.sampled_from(["\n", "\r\n", "\r", "\n\n"])
)


@given(st.lists(_RECORD.map("".join), min_size=1, max_size=8), st.integers(1, 24), st.booleans())
@example(['a,"b\r\n",c\r\n', '5" nail,"",""""\r\n'], 5, False)
def test_the_scanner_agrees_with_the_csv_module_at_any_block_size(records, step, cut_end):
    text = "".join(records).rstrip("\r\n") if cut_end else "".join(records)
    assert scanned(text.encode(), 3, step) == [row for row in csv.reader(io.StringIO(text, newline="")) if row]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_taking_the_fold_off_gives_back_each_records_bytes(run, tiny_blocks, monkeypatch, end):
    cells = ["007", '"two\r\nlines, ""quoted"""', '5" nail', " NA ", "1.10", "", "12E3"]
    records = [f"{row},{cells[row % 7]},{cells[row % 5]},{row % 3}" for row in range(500)]
    write("in.csv", "\ufeff" + end.join(["id,a,b,y", *records]))
    run("make in.csv -y y -o fits.csv")
    run("make in.csv -y y -o dealt.csv --replace")  # which does not read the file whole
    monkeypatch.setattr("foldmaker.util.memory.room", lambda: 4096)
    run("make in.csv -y y -o spilled.csv")
    rows = read("fits.csv")
    lines = ["id,a,b,y,kfold", *(f"{records[row]},{fold}" for row, fold in zip(rows.id, rows.kfold, strict=True)), ""]
    assert Path("fits.csv").read_bytes() == Path("spilled.csv").read_bytes() == ("\ufeff" + end.join(lines)).encode()
    assert Path("dealt.csv").read_bytes() == Path("fits.csv").read_bytes()
    assert sorted(rows.id) == list(range(500))


@pytest.mark.parametrize("name", ["in.csv", "in.TSV", "in.txt", "in.data", "in"])
@pytest.mark.parametrize("sep", ",;\t|")
def test_the_separator_is_found_and_kept(folded, sep, name):
    assert folded(CLEAN.replace(",", sep), name=name) == FOLDED.replace(",", sep).encode()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.rstrip(),
        "\n \n" + CLEAN.replace("a\n", "a\n\n \t\n") + ",,\n,,\n\n",
        "Sales export\n\n" + CLEAN,
        "Sales export\nMarch\n" + CLEAN,
        "Sales export,,\n,,\n" + CLEAN,
        "Sales, March\n\n" + CLEAN,
        "# made by a script, on Monday, at noon, twice\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "Details,,\n" + CLEAN,
        "# made by x, in May, 2020\n" + CLEAN,
        CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
        CLEAN.replace("y\n", "y,\n"),
    ],
)
def test_an_untidy_file_gives_the_clean_result(folded, tiny_blocks, text):
    assert folded(text) == FOLDED.encode()


@pytest.mark.parametrize(
    "text, options, expected",
    [
        ("y,x\r\na,1\nb,2\ra,3\r\nb,4", "-y y", "y,x,kfold\r\na,1,0\nb,2,0\ra,3,1\r\nb,4,1\r\n"),
        ("x , y \n1 , a\n2,b \n3,a\n4, b\n", "-y y", "x , y ,kfold\n1 , a,0\n2,b ,0\n3,a,1\n4, b,1\n"),
        ("y\na\n\na\n \n\n", "", "y,kfold\na,0\n,0\na,1\n"),
        ("tags\na;b\nb;c\na;b\nc\n", "", "tags,kfold\na;b,0\nb;c,0\na;b,1\nc,1\n"),
        ("x,y\n1,a\n,\n3,a\n", "", "x,y,kfold\n1,a,0\n,,0\n3,a,1\n"),
        ('"x","y"\n"1",0.5,"a"\n"2",0.6,"a"\n', "-y y", '"x","y",kfold\n"1",0.5,"a",0\n"2",0.6,"a",1\n'),
        ('"x","y"\n"1",0.5,"a"\n"2",0.6,"a"\n', "--only y", '"y",kfold\n"a",0\n"a",1\n'),
        ("price, EUR;y\n1,5;a\n2,5;a\n", "-y y", "price, EUR;y;kfold\n1,5;a;0\n2,5;a;1\n"),
        ("0.5,1\n0.7,1\n", "--no-header -y 1", "0.5,1,0\n0.7,1,1\n"),
        ("Who,,What,\na,b,c,d\np,q,1,2\nr,s,3,4\n", "", "a,b,c,d,kfold\np,q,1,2,0\nr,s,3,4,1\n"),
        (",,x\na,b,\nc,d,1\n", "", ",,x,kfold\na,b,,0\nc,d,1,1\n"),
        ("# x,y\n1,2\n3,4\n", "", "# x,y,kfold\n1,2,0\n3,4,1\n"),
        ("y,x\nsum,1\nsum,2\n", "", "y,x,kfold\nsum,1,0\nsum,2,1\n"),
        ("0,1\n5,6\n7,8\n", "", "0,1,kfold\n5,6,0\n7,8,1\n"),
        ("2023,2024\n5,6\n7,8\n", "--skip 0", "2023,2024,kfold\n5,6,0\n7,8,1\n"),
        ("a,b\nx,y\n5,6\n7,8\n", "--skip 1", "x,y,kfold\n5,6,0\n7,8,1\n"),
        ("x y\n1 2\n3 4\n", "--sep ' ' --column 'my fold'", 'x y "my fold"\n1 2 0\n3 4 1\n'),
        ('a,b,c\n1,"x,",007\n2,y,1.0\n', "--only c --only a", "c,a,kfold\n007,1,0\n1.0,2,1\n"),
        (
            "kfold,a,kfold_1,split_0,split_1,kfold_x\n9,1,9,train,x,1\n9,2,9,valid,y,1\n",
            "--replace",
            "a,split_1,kfold_x,kfold\n1,x,1,0\n2,y,1,1\n",
        ),
    ],
)
def test_odd_files(folded, text, options, expected):
    assert folded(text, options) == expected.encode()


@pytest.mark.parametrize(
    "data, words",
    [
        ("", ["empty"]),
        ("x,y\n\n", ["no rows"]),
        ('x,y\n1,"a\nb"\n2,b,c\n3,a\n', ["line 4", "3 fields"]),
        ("x,y\r\n1,a\r\n2\r\n3,a\r\n", ["line 3", "1 field,"]),
        ("x,y\n1,a,\n2,b,\n3,a,lost\n", ["line"]),
        ('x,y\n1,ok\n2,"oops\n3,ok\n', ["line 3", "never closed"]),
        ('x,y\n1,ok\n2,"oops\n3,"ok"\n4,ok\n', ["line 3", "never closed"]),
        ('x,y\n1,ok\n2,"oops\n3,5" nail\n4,ok\n', ["line 3", "never closed"]),
        ('x,y\n1,ok\n2,"oops\n3,""\n4,"ok"\n', ["line 3", "never closed"]),
        ('x,y\n1,ok\n2,"oops\n3,5"  nail\n', ["line 3", "never closed"]),
        ('x,y\n1,ok\n2,"oops\n3,5" "\n', ["line 3", "never closed"]),
        ('"x,y\n1,a\n', ["never closed"]),
        (CLEAN + "Total,14,\n", ["line 6", "totals", "--skip 0"]),
        ("tags\na;b\nc;d\ne;f\n", ["--skip 0", "--skip 1"]),
        ("name,\nann,cat\nbob,dog\n", ["--skip 0", "--skip 1"]),
        ("Report,,\ncountry,2019,2020\nFR,1,2\nDE,3,4\n", ["--skip 0", "--skip 1"]),
        ('id, name, y\n1, "Smith, J", a\n2, "Doe, K", b\n', ["line 2", "no space before the quote"]),
        ("0.3,1.7\n0.5,1.1\n", ["--no-header"]),
        ("Sales, March\n" + CLEAN, ["--skip 1"]),
        (CLEAN.encode("utf-16"), ["--encoding"]),
        (CLEAN.encode("utf-16-le"), ["--encoding"]),
        ('[{"x": 1}, {"x": 2}]', ["JSON"]),
        (b"PK\x03\x04\x14\x00", ["Excel"]),
        (gzip.compress(CLEAN.encode()), [".gz"]),
    ],
)
def test_bad_files_are_refused_with_the_cause(refused, data, words):
    refused(f"make {write('in.csv', data)} -k 2", *words)


@pytest.mark.parametrize(
    "name, word",
    [
        ("in.xlsx", "Excel"),
        ("in.json", "JSON"),
        ("in.parquet", "cannot be read as Parquet"),
        ("in.csv.gz", "not a whole .gz"),
        ("in.zip", "not a whole .zip"),
        ("in.zst", "not a whole .zst"),
    ],
)
def test_a_file_that_is_not_what_its_name_says_is_named(refused, name, word):
    refused(f"make {write(name, CLEAN)} -k 2", word)


def test_bytes_pass_through_and_only_decoding_needs_an_encoding(folded, run, refused):
    data = "city,y\nK\u00f6ln,a\nM\u00e1laga,a\nK\u00f6ln,b\nM\u00e1laga,b\n".encode("cp1252")
    assert folded(data, "-y city") == b"city,y,kfold\nK\xf6ln,a,0\nM\xe1laga,a,0\nK\xf6ln,b,1\nM\xe1laga,b,1\n"
    refused("make in.csv -k 2 -o out.parquet", "'city'", "--encoding")
    refused("make in.csv -k 2 --encoding ascii", "--encoding")
    run("make in.csv -k 2 -o out.parquet --encoding cp1252")
    assert set(read("out.parquet").city) == {"K\u00f6ln", "M\u00e1laga"}


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf16_is_written_back_as_it_came(folded, codec):
    assert folded(f"\ufeff{CLEAN}".encode(codec), "-y y --encoding utf-16") == f"\ufeff{FOLDED}".encode(codec)


def zipped(data, names=("train.csv", "__MACOSX/._train.csv")):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, data)
    return buffer.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        [name] = archive.namelist()
        return archive.read(name)


@pytest.mark.parametrize(
    "extension, pack, unpack",
    [
        (".gz", gzip.compress, gzip.decompress),
        (".GZ", gzip.compress, gzip.decompress),
        (".bz2", bz2.compress, bz2.decompress),
        (".xz", lzma.compress, lzma.decompress),
        (
            ".zst",
            lambda data: pa.compress(data, "zstd", True),
            lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read(),
        ),
        (".zip", zipped, unzipped),
    ],
)
def test_compressed_files_in_and_out(run, refused, tiny_blocks, extension, pack, unpack):
    packed = pack(Path("fraud.csv").read_bytes())
    run("make fraud.csv -y target")
    run(f"make {write('in.csv' + extension, packed)} -y target")
    assert unpack(Path("in_folds.csv" + extension).read_bytes()) == Path("fraud_folds.csv").read_bytes()
    refused(f"make {write('cut.csv' + extension, packed[:-40])}", "not a whole")


def test_a_zip_must_hold_one_table_which_may_be_parquet(run, refused):
    refused(f"make {write('two.zip', zipped(CLEAN, ['train.csv', 'test.csv']))}", "'train.csv', 'test.csv'")
    run(f"make {write('in.zip', zipped(read('iris.csv').to_parquet(), ['train.parquet']))}")
    assert pd.read_parquet(io.BytesIO(unzipped(Path("in_folds.parquet.zip").read_bytes()))).shape == (150, 6)


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["1", " -2 ", "", "NA"], [1, -2, None, None]),
        (["1", "1.10", "-0.0", "1e-05", "2.5E+10", "inf"], [1.0, 1.1, -0.0, 1e-05, 2.5e10, float("inf")]),
        (
            ["0.30000000000000004", "1.000000000000000056e-01", "0.00012345678901234567"],
            [0.1 + 0.2, 0.1, 0.00012345678901234567],
        ),
        (["9007199254740993", ""], [9007199254740993, None]),
        (["18446744073709551615", "1"], [2**64 - 1, 1]),
        (["TRUE", "false", ""], [True, False, None]),
        *(
            (cells, cells)
            for cells in (
                ["1", "007"],
                ["1", "0x1F"],
                ["1.5", "12E3"],
                ["1", "+4912345"],
                ["1.5", "00.5"],
                ["1.5", "1.0e+999"],
                ["1.5", "9007199254740993"],
                ["1", "123456789012345678901234567890"],
                ["1.5", "0.12345678901234567890123"],
                ["1", "None"],
                ["1", "True"],
                ["NA", "NA"],
                [" a ", "NA"],
                ["2024-01-01", "2024-01-02"],
            )
        ),
    ],
)
@pytest.mark.parametrize("lead", [0, 300])
def test_parquet_gets_a_type_that_fits_the_whole_column_and_damages_nothing(run, tiny_blocks, cells, expected, lead):
    write("in.csv", "i,c\n" + "".join(f"1,{cell}\n" for cell in cells[:1] * lead + cells))
    run("make in.csv -k 2 --keep-order -o out.parquet")
    assert repr(pq.read_table("out.parquet")["c"].to_pylist()[lead:]) == repr(expected)


def test_blank_and_repeated_names_get_pandas_names_in_parquet(run):
    run(f"make {write('in.csv', ';a;a' + chr(10) + '1;1,5;x' + chr(10) + '2;2;y')} -k 2 --keep-order -o out.parquet")
    assert read("out.parquet").iloc[0, :3].to_dict() == {"Unnamed: 0": 1, "a": 1.5, "a.1": "x"}


def test_typing_keeps_what_keys_and_thousands_mean(run):
    write("in.csv", "day;price;n;code;tags\n01.02.2020;1,5;950;1.1;1,2\n02.02.2020;2;1.200;1.10;1,20\n")
    run("make in.csv -k 2 --keep-order -g code --labels tags --as-number n -o out.parquet --report r.json")
    assert read("out.parquet").iloc[1, :5].tolist() == ["02.02.2020", 2.0, "1.200", "1.10", "1,20"]
    assert "1200" in Path("r.json").read_text()


def test_a_blank_cell_of_one_column_stays_a_row_in_a_hold_out(run):
    write("in.csv", "x,y\n1,a\n2,b\n3,\n4,c\n")
    run("make in.csv --only y --holdout 0.5 --no-folds --no-shuffle")
    assert len(read("in_train_holdout.csv")) == 2


def test_a_cell_longer_than_many_blocks_and_very_many_columns(folded):
    cell = '"' + 'line, ""one""\n' * 400_000 + '"'
    assert folded(f"x,y\n{cell},a\n2,a\n") == f"x,y,kfold\n{cell},a,0\n2,a,1\n".encode()
    names, row = ",".join(f"c{i}" for i in range(100_000)), ",".join("1" * 100_000)
    assert folded(f"{names}\n{row}\n{row}\n", "-y c99999") == f"{names},kfold\n{row},0\n{row},1\n".encode()


def test_limits_give_a_refusal(refused, tiny_blocks, monkeypatch):
    monkeypatch.setattr("foldmaker.formats.text.scan.MAX_RECORD", 1 << 20)
    write("long.csv", 'x,y\n1,a\n2,"oops\n' + "3,b\n" * 500_000)
    refused("make long.csv", "line 3", "1 MiB", "never closed")
    refused(f"make {write('wide.csv', 'a,' * 250_001)}", "250,000 columns")


def test_other_archives_get_the_right_advice(refused):
    with tarfile.open("in.tar.gz", "w:gz") as archive:
        archive.add("iris.csv")
    assert "--encoding" not in refused("make in.tar.gz", "tar archive")
    data = bytearray(zipped(CLEAN))
    data[-4] = 0x7F  # The directory's offset now lies beyond the end.
    refused(f"make {write('bad.zip', bytes(data))}", "bad.zip")
    long_window = b"\x28\xb5\x2f\xfd\x00\xa8" + (len(CLEAN) << 3 | 1).to_bytes(3, "little") + CLEAN.encode()
    refused(f"make {write('long.csv.zst', long_window)}", "zstd -d --long")


def test_repeated_names_are_numbered_in_one_pass(run):
    write("in.csv", "a,a,a.1,a,a\n" + "1,2,3,4,5\n" * 5)
    run("make in.csv -o out.parquet")
    assert list(read("out.parquet").columns) == ["a", "a.2", "a.1", "a.3", "a.4", "kfold"]
