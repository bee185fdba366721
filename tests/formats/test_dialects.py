"""Text files that are not standard CSV: no quoting, other escapes, other separators, and odd first lines."""

from pathlib import Path

import pandas as pd
import pytest


def table(rows, sep="\t", header=("id", "text", "label")):
    return "".join(sep.join(map(str, row)) + "\n" for row in [header, *rows] if row)


def texts_in(path):
    return pd.read_parquet(path).text.tolist()


def quoted_rows(texts):
    return [(f"r{n}", texts.get(n, f"line {n}"), n % 2) for n in range(20)]


@pytest.mark.parametrize("texts", [{3: '"never closed'}, {3: '"Hello" she said'}, {3: '"open', 9: '"Hi" there'}])
def test_a_tsv_that_fits_only_without_quoting_is_read_so(run, texts):
    rows = quoted_rows(texts)
    Path("in.tsv").write_text(table(rows))
    assert "without quoting" in run("make in.tsv -y label --keep-order -o out.parquet")
    assert texts_in("out.parquet") == [row[1] for row in rows]


def test_a_tsv_that_fits_both_ways_needs_the_option(run, refused):
    Path("in.tsv").write_text(table(quoted_rows({3: '"opens', 7: 'closes"'})))
    refused("make in.tsv", "16 rows", "20", "--quoting")
    assert "on 20 rows" in run("make in.tsv --quoting none")
    assert "on 16 rows" in run("make in.tsv --quoting standard")


def test_backslash_escapes_need_the_option(run, refused):
    Path("in.csv").write_text('id,text\n1,"say \\"hi\\" now"\n2,"a, \\"b\\", c"\n3,"C:\\\\"\n4,plain\n')
    refused("make in.csv -k 2", "--quoting backslash")
    run("make in.csv -k 2 --quoting backslash --keep-order -o out.parquet")
    assert texts_in("out.parquet") == ['say "hi" now', 'a, "b", c', "C:\\", "plain"]


def test_a_standard_cell_may_end_with_a_backslash(run):
    Path("in.csv").write_text('id,text\n1,"C:\\"\n2,"a,b"\n')
    run("make in.csv -k 2 --keep-order -o out.parquet")
    assert texts_in("out.parquet") == ["C:\\", "a,b"]


@pytest.mark.parametrize(("sep", "option"), [("::", ""), ("|||", ""), (" <> ", "--sep ' <> '"), ("§", "--sep §")])
def test_the_fold_follows_a_long_separator(run, tiny_blocks, sep, option):
    Path("in.dat").write_text(table([(n, "ab"[n % 2], n * 3) for n in range(200)], sep, None), encoding="utf-8")
    run(f"make in.dat --no-header -y 1 --keep-order {option}")
    rows = [line.split(sep) for line in Path("in_folds.dat").read_text(encoding="utf-8").splitlines()]
    assert [row[:3] for row in rows] == [[str(n), "ab"[n % 2], str(n * 3)] for n in range(200)]
    assert set(pd.DataFrame(rows).groupby([1, 3]).size()) == {20}


def test_aligned_columns_are_found(run, tiny_blocks):
    lines = [f"{n / 8:8.3f}{n:5d}   {n % 2}" for n in range(200)]
    Path("in.data").write_text("\n".join(lines) + "\n")
    run("make in.data --no-header -y 2 --keep-order")
    assert [line[:-2] for line in Path("in_folds.data").read_text().splitlines()] == lines
    assert set(pd.read_csv("in_folds.data", sep=r"\s+", header=None).groupby([2, 3]).size()) == {20}


def test_lines_of_equally_many_words_could_be_one_column(run, refused):
    Path("in.txt").write_text("full name\n" + "".join(f"first{n} last{n}\n" for n in range(10)))
    refused("make in.txt", "--sep whitespace")
    run("make in.txt --sep , -g 'full name'")


def test_a_first_line_with_the_columns_own_numbers_is_no_header(run, refused):
    Path("in.csv").write_text(table([(n + 0.5, "M", n * 7 + 1) for n in range(20)], ",", None))
    refused("make in.csv", "--no-header")
    assert "on 20 rows" in run("make in.csv --no-header")


def test_years_may_name_columns(run):
    Path("in.csv").write_text(table([(f"c{n}", n + 0.5, n * 1.5) for n in range(20)], ",", ("country", 2019, 2020)))
    assert "on 20 rows" in run("make in.csv")


@pytest.mark.parametrize("header", ["# id,size,kind", "id,size,kind"])
def test_leading_comments_are_a_title(run, header):
    rows = [(n, n * 3, "ab"[n % 2]) for n in range(20)]
    Path("in.csv").write_text(f"# Measured in May, June, July\n# by hand\n{header}\n" + table(rows, ",", None))
    assert "on 20 rows" in run("make in.csv -y kind -g id")


def test_a_second_header_is_refused(run, refused):
    rows = [("size", "weight", "outcome"), *((n, n * 1.5, n % 2) for n in range(20))]
    Path("in.csv").write_text(table(rows, ",", ("X1", "X2", "Y")))
    refused("make in.csv -y Y", "--skip 1")
    assert "on 20 rows" in run("make in.csv -y outcome --skip 1")


@pytest.mark.parametrize("units", [("", "cm", "kg"), ("", "-", "-"), ("", "-", "kg")])
def test_a_line_of_units_is_refused(refused, units):
    Path("in.csv").write_text(table([units, *((f"r{n}", n, n * 1.5) for n in range(20))], ",", ("id", "size", "mass")))
    refused("make in.csv", "Line 2", "units")


def test_rs_write_table_is_read_with_its_row_names(run):
    Path("in.txt").write_text('"x" "text"\n' + "".join(f'"{n}" {n}.5 "a b"\n' for n in range(1, 11)))
    run("make in.txt --keep-order -o out.parquet")
    assert pd.read_parquet("out.parquet")[["x", "text"]].values.tolist()[0] == [1.5, "a b"]


def test_a_hash_header_over_a_hashtag_is_doubtful(refused):
    Path("in.csv").write_text(table([("#a", 7, 1), *((f"p{n}", n, 0) for n in range(10))], ",", ("#tag", "t", "y")))
    refused("make in.csv", "--skip 0")


@pytest.mark.parametrize(("header", "row"), [("full name", "Ann Lee{}"), ("id,1,2,5", "r{0},{0},3,4")])
def test_ordinary_csv_files_with_odd_headers_are_read(run, header, row):
    Path("in.csv").write_text("\n".join([header, *map(row.format, range(10))]))
    assert "on 10 rows" in run("make in.csv")
