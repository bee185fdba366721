"""Messages, exit status and promises 4 and 5."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from helpers import read, write

import foldmaker as fm
from foldmaker.cli import cli


@pytest.mark.parametrize(
    "line, words",
    [
        ("make iriss.csv", ["no file iriss.csv", "'iris.csv'"]),
        ("make iris.csv -k 1", ["-k", "at least 2", "'1'"]),
        ("make iris.csv -k 151", ["151 folds", "150 rows"]),
        ("make iris.csv -k 3 -k 4", ["-k", "one value"]),
        ("make iris.csv --seed -1", ["--seed", "'-1'"]),
        ("make iris.csv -o iris.csv", ["never replaced"]),
        ("make iris.csv -o out.xlsx", [".xlsx", ".parquet"]),
        ("make iris.csv -o missing/out.csv", ["no directory missing"]),
        ("make iris.csv --holdout 0.2 --holdout-output .", ["is a directory"]),
        ("make iris.csv --column species", ["already has folds", "--replace"]),
        ("make iris.csv -y species --column species --replace", ["--replace", "'species'"]),
        ("make iris.csv --holdout 20", ["--holdout", "'20'"]),
        ("make iris.csv --holdout nan", ["--holdout", "fraction"]),
        ("make iris.csv --holdout 0.999", ["--holdout", "nothing to train on"]),
        ("make iris.csv --holdout 0.2 -o -", ["--holdout-output"]),
        ("make iris.csv --holdout 0.2 -o o.csv --holdout-output o.csv", ["same file"]),
        ("make iris.csv -o - --json", ["--json", "-o"]),
        ("make iris.csv --report r.pdf", ["--report", ".html"]),
        ("make iris.csv --encoding klingon", ["--encoding", "klingon"]),
        ("make iris.csv --sep '\"'", ["--sep", "whitespace"]),
        ("make iris.csv --quoting all", ["--quoting", "standard, none or backslash"]),
        ("make iris.csv -g species --group-pattern '('", ["--group-pattern", "regular expression"]),
        ("make iris.csv --id species", ["--id", "repeats 'setosa'"]),
        ("make iris.csv --as-class petal_width --as-number petal_width", ["--as-class", "--as-number"]),
        ("make iris.csv --no-shuffle -y petal_length", ["--no-shuffle", "-y"]),
        ("make fraud.csv --no-shuffle -y target -y channel", ["--no-shuffle", "-y"]),
        ("make fraud.csv --id id --links nowhere.txt", ["nowhere.txt"]),
        ("make iris.csv --splitter KFlod", ["'KFold'"]),
        ("make iris.csv --splitter GroupKFold", ["GroupKFold", "-g"]),
        ("make iris.csv --splitter KFold -y species", ["-y", "KFold"]),
        ("make patients.csv --splitter KFold -g patient_id", ["break -g", "patient_id"]),
        ("check iris.csv", ["no fold column", "--column"]),
        ("score iris.csv", ["-y"]),
        ("export iris.csv -o fraud.csv", ["directory"]),
    ],
)
def test_bad_input_is_refused_with_the_next_step(refused, line, words):
    refused(line, *words)


@pytest.mark.parametrize(
    "first, second",
    [
        *(
            ("--time date", other)
            for other in (
                "-y store",
                "--repeats 2",
                "--seed 1",
                "--keep-order",
                "--leave-out 1",
                "--column f",
            )
        ),
        *(
            ("--no-shuffle", other)
            for other in ("--seed 1", "-g store", "--labels store", "--repeats 2", "--shuffle-split 0.2")
        ),
        *(("--leave-out 1", other) for other in ("-k 3", "-y store", "--splitter KFold", "--shuffle-split 0.2")),
        ("--no-folds --holdout 0.2", "-k 3"),
        ("--no-folds --holdout 0.2", "--repeats 3"),
    ],
)
def test_clashing_options_are_both_named(refused, first, second):
    refused(f"make sales.csv {first} {second}", first.split()[0], second.split()[0], "cannot be used with")


@pytest.mark.parametrize(
    "option, needed",
    [
        ("--gap 1d", "--time"),
        ("--window 1d", "--time"),
        ("--no-folds", "--holdout"),
        ("--links iris.csv", "--id"),
        ("--group-pattern x", "-g"),
        ("--extend iris.csv", "--id"),
    ],
)
def test_an_option_that_would_do_nothing_is_an_error(refused, option, needed):
    refused(f"make sales.csv {option}", option.split()[0], needed)


def test_a_wrong_column_lists_the_real_ones(refused):
    assert refused("make fraud.csv -y traget") == (
        "Error: fraud.csv has no column 'traget'. Did you mean 'target'?\nColumns: id, amount, channel, target\n"
    )


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda df: fm.make_folds(df, stratfy="species"), "Did you mean 'stratify'"),
        (lambda df: fm.make_folds(df, k=2.5), "whole number"),
        (lambda df: fm.make_folds(df, labels=df.species), "labels= must be column names, not a Series"),
        (lambda df: fm.make_folds(df, holdout=0.2), "split_holdout"),
        (lambda df: fm.make_folds("iris.csv"), "make_file"),
        (lambda df: fm.make_folds(df[:0]), "no rows"),
        (lambda df: fm.fold_ids(df, repeats=2), "one kfold column"),
        (lambda df: fm.make_folds(df, time="species", time_format=5), "must be text"),
        (lambda df: fm.make_folds(df, group="species", group_pattern=b"x"), "regular expression"),
        (lambda df: fm.check(df, sep=";"), "sep= would do nothing"),
    ],
)
def test_python_gets_the_same_validation(call, message):
    with pytest.raises(ValueError, match=message) as caught:
        call(read("iris.csv"))
    assert caught.type is fm.FoldError


def test_the_summary_says_what_was_done(run):
    summary = run("make iris.csv -y species -k 3 -o out.csv")
    assert summary.startswith("3 folds, on 150 rows, balanced on 'species', seed 42.\n")
    assert "Read 'species' as 3 classes." in summary and "Fingerprint: " in summary
    assert "The rows are shuffled" in summary and "are shuffled" not in run("make iris.csv --keep-order")
    assert run("make iris.csv -y petal_length -g species -k 3 -q") == ""


def train_and_valid(summary):
    space = {}
    exec(summary.partition("To train:\n")[2], space)
    return space["train"], space["valid"]


@pytest.mark.parametrize("extension", [".csv", ".parquet", ".tsv", ".feather"])
@pytest.mark.parametrize("packing", ["", ".gz", ".bz2", ".xz", ".zst", ".zip"])
def test_the_training_code_reads_every_output(run, extension, packing):
    train, valid = train_and_valid(run(f"make iris.csv -k 3 -o out{extension}{packing}"))
    assert (train.shape, valid.shape) == ((100, 6), (50, 6))


def test_the_training_code_reads_cp1252_and_decimal_commas(run):
    write("in.csv", "city;x\nK\u00f6ln;1,5\nM\u00e1laga;1,5\n".encode("cp1252"))
    train, valid = train_and_valid(run("make in.csv -k 2"))
    assert train.x.tolist() == valid.x.tolist() == [1.5]


def test_the_training_code_of_a_time_split_leaves_out_the_future(run):
    train, valid = train_and_valid(run("make sales.csv --time date"))
    assert train.date.max() < valid.date.min() and (len(train), len(valid)) == (450, 90)


def test_advice_on_earlier_folds_works(run, refused):
    run("make sales.csv --time date -o roles.csv")
    refused("make roles.csv", "--replace", "--column")
    run("make roles.csv --column cv")
    assert list(read("roles_folds.csv").columns[-2:]) == ["split_4", "cv"]
    assert "--column" not in refused("make roles.csv --time date", "--replace")


def test_a_seed_may_serve_the_hold_out_of_a_splitter(run):
    held = []
    for seed in (1, 2):
        run(f"make fraud.csv --splitter TimeSeriesSplit --holdout 0.2 --seed {seed}")
        held.append(set(read("fraud_folds_holdout.csv").id))
    assert held[0] != held[1]


@pytest.mark.parametrize(
    "line", ["make iris.csv \x1b[31m", "make iris.csv --\x1b[31m", "a\x1b[31m", "make iris.csv -k \x1b"]
)
def test_clicks_own_errors_cannot_drive_the_terminal(line):
    result = CliRunner().invoke(cli, line.split(), color=True)
    assert result.exit_code == 2 and "\x1b" not in result.output and "x1b" in result.output


def test_the_summary_stays_short_with_many_folds_and_classes(run):
    assert len(run("make fraud.csv --as-class amount -k 150").splitlines()) < 40


def test_version():
    result = subprocess.run([sys.executable, "-m", "foldmaker", "--version"], capture_output=True, text=True)
    assert result.stdout == f"foldmaker {fm.__version__}\n"


PINNED = {
    "iris.csv": "93b48060b64c",
    "fraud.csv -y target": "7f05fbc0c999",
    "prices.csv -y price": "de29f17295ac",
    "prices.csv -y price -g district": "1637b5eba962",
    "fraud.csv -y target -y channel -y amount -k 12": "5b70c37161ae",
    "tags.csv --labels tags": "6ebe1e523710",
    "patients.csv -y target -y sex -g patient_id": "0174961fb2ee",
    "sales.csv -g weekday -k 3": "7966eccf2652",
    "iris.csv -y species --duplicates": "2da700d30bdb",
    "fraud.csv -y target --holdout 0.2": "f36bb2fcd2e7",
    "patients.csv -y target -g patient_id --holdout 0.2 --repeats 2": "b482ca2bffd9",
    "tags.csv --labels tags --shuffle-split 0.25": "8d48f41d12cd",
    "fraud.csv -y target --shuffle-split 0.25": "9740ac7b4211",
    "patients.csv -y target -g patient_id --shuffle-split 0.25": "c189e3c63f2b",
    "patients.csv -g patient_id --leave-out 1": "ae4596445777",
    "sales.csv -g weekday --leave-out 2": "0ffce669f201",
    "sales.csv --time date --gap 2d --window 30d": "f3cec1ff36c1",
    "fraud.csv -y target --id id --extend old.csv": "5048630c0e4f",
}


@pytest.mark.parametrize("line", PINNED)
def test_folds_are_the_same_on_every_machine_and_library_version(run, line):
    fm.make_file(read("fraud.csv")[:700], "old.csv")
    assert json.loads(run(f"make {line} --json"))["fingerprint"] == PINNED[line]


@pytest.mark.parametrize("number", ["1e999999999", "1e-9_999_999_99", "1e400", "9" * 5000], ids=lambda text: text[:12])
@pytest.mark.parametrize(
    "line",
    [
        "split prices.csv --sizes train={},test=1",
        "split prices.csv --time price --at {}",
        "make prices.csv --time price --gap {}",
        "make prices.csv --time price --window {}",
        "make prices.csv --time price --horizon {}",
        "make prices.csv --time price --holdout {}",
        "make prices.csv --memory {}GB",
    ],
)
def test_extreme_numbers_are_refused(refused, line, number):
    refused(line.format(number), "under 40 digits")


def test_long_option_values_are_refused_without_being_worked_through(refused):
    refused(f"make sales.csv --time date --gap '{'1d ' * 60}!'", "give a duration")
    refused("make iris.csv -k 4000000000 --pin 0:species=setosa", "a fold would be empty")
