"""Promise 6: each undeclared leak is named with its cure, and ordinary tables get no hint."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import notes, read, save

import foldmaker as fm
from foldmaker.table.sampling import SampleSize

ROWS = 1200
rng = np.random.RandomState(0)
WHO = rng.randint(150, size=ROWS)
COIN = rng.randint(2, size=ROWS)
ILL = rng.randint(2, size=150)[WHO]
NOISE = rng.normal(size=ROWS)
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(ROWS) // 2, unit="D")
TREND = np.arange(ROWS) / 600 + NOISE
CODES = rng.permutation(10**6)[:150][WHO]
SERIAL = np.arange(ROWS)
SHUFFLED = rng.permutation(ROWS)
TRAITS = rng.normal(size=(4, 150))
WALKS = rng.normal(size=(3, ROWS)).cumsum(1)
AGES = rng.normal(45, 12, ROWS).astype(int)


def table(**columns):
    return pd.DataFrame({"x": rng.normal(size=ROWS), **columns})


def recordings(who):
    """Measurements that give away whose they are."""
    return {f"f{place}": trait[who] + rng.normal(size=ROWS) / 20 for place, trait in enumerate(TRAITS)}


def spell(form, *columns):
    return [form.format(*values) for values in zip(*columns, strict=True)]


LEAKY = {
    "an id, unrelated to the target": (table(patientId=WHO, y=COIN), "-g patientId"),
    "a few speakers": (table(k=WHO % 9, **recordings(WHO % 9), y=COIN), "-g k"),
    "a panel of states": (table(state=spell("{:c}", 0x100 + SHUFFLED // 12), t=SHUFFLED % 12, y=NOISE), "-g state"),
    "a panel of pigs": (table(week=SHUFFLED % 12, Pig=SHUFFLED // 12, y=SHUFFLED % 12 + NOISE), "-g Pig"),
    "rows in blocks": (table(k=SERIAL // 8, y=COIN), "-g k"),
    "a card with its holder's traits": (
        table(k=CODES, height=TRAITS[0][WHO], sex=TRAITS[1][WHO] > 0, y=TRAITS[2][WHO] / 2 + NOISE),
        "-g k",
    ),
    "the middle of a file name": (table(f=spell("{}_{}_{}.png", SERIAL, CODES, SERIAL), y=ILL), "-g f --group-pattern"),
    "a name in a file name": (table(f=spell("{}-n{}-{}.wav", COIN, WHO, SERIAL), y=COIN), "-g f --group-pattern"),
    "a recording": (table(x=WALKS[0], b=WALKS[1], c=WALKS[2], y=COIN[SERIAL // 100]), "--no-shuffle"),
    "a series alone": (pd.DataFrame({"y": WALKS[0]}), "--no-shuffle"),
    "years and months, shuffled": (
        table(a=2015 + SHUFFLED // 300, b=SHUFFLED // 25 % 12 + 1, y=SHUFFLED / 600 + NOISE),
        "--time a -k 3",
    ),
    "a passage with several questions": (table(c=spell("A passage of some length, number {}.", WHO), y=COIN), "-g c"),
    "the end of a file name": (table(f=spell("frame{}_video{}.jpg", SERIAL, WHO), y=ILL), "-g f --group-pattern"),
    "two eyes": (table(f=spell("{}_{}", WHO, SERIAL), y=WHO % 4 + (NOISE > 0)), "-g f --group-pattern"),
    "years of two digits": (table(d=DAYS.strftime("%d-%b-%y"), y=TREND), "--time d --time-format %d-%b-%y"),
    "hashes": (table(k=spell("{:032x}", CODES**3), y=COIN), "-g k"),
    "one image, several boxes": (table(src=spell("img{}.jpg", WHO), y=COIN), "-g src"),
    "a nameless number that fixes a class": (table(k=CODES, y=ILL), "-g k"),
    "a word that fixes a number": (table(k=spell("w{}", WHO), y=np.sin(CODES) + NOISE / 9), "-g k"),
    "the start of a file name": (table(f=spell("a_{}_{}.png", CODES, SERIAL), y=ILL), "-g f --group-pattern"),
    "a folder": (table(f=spell("data/{}/{}.wav", CODES, SERIAL), y=ILL), "-g f --group-pattern"),
    "a subject's word inside an id": (table(f=spell("x-case{}_d{}", WHO, SERIAL), y=COIN), "-g f --group-pattern"),
    "a patient, her visits and her age": (
        table(visit_id=WHO * 2 + COIN, age=CODES % 997, patient=WHO, y=ILL),
        "-g patient",
    ),
    "patients who each come on one day": (table(day=DAYS[WHO], subject_no=WHO, y=ILL), "-g subject_no"),
    "a trend": (table(when=DAYS, y=TREND), "--time when"),
    "a trend, shuffled, in American dates": (
        table(d=DAYS.strftime("%m/%d/%Y"), y=TREND).sample(frac=1, random_state=0),
        "--time d",
    ),
    "months that could be days": (
        table(d=pd.date_range("2000", periods=240, freq="MS").repeat(5).strftime("%d/%m/%Y"), y=TREND),
        "--time d --time-format %d/%m/%Y",
    ),
    "streaks": (table(ts=1.6e9 + SERIAL * 0.5, y=COIN[SERIAL // 20]), "--time ts"),
    "a rare class that grows": (table(date=DAYS, y=rng.rand(ROWS) < 0.005 + 0.1 * (SERIAL > 800)), "--time date"),
    "years, country after country": (table(year=1990 + SERIAL % 30, y=SERIAL % 30 / 9 + NOISE), "--time year"),
    "copies": (table(y=COIN).iloc[SERIAL % 1100], "--duplicates"),
    "copies of the rare class": (table(y=SERIAL < 50).iloc[np.append(SERIAL, SERIAL[:50])], "--duplicates"),
    "copies under new ids": (table(y=COIN).iloc[SERIAL % 1100].assign(id=SERIAL), "--duplicates --id id"),
    "copied texts": (
        pd.DataFrame({"text": spell("sentence number {} here", SERIAL % 1150), "y": COIN[SERIAL % 1150]}),
        "--duplicates",
    ),
}
CLEAN = {
    "ids that never repeat": table(user_id=SERIAL, f=spell("train_{}.jpg", SERIAL), y=COIN),
    "a placeholder id": table(user_id=np.where(COIN, -1, SERIAL), y=NOISE),
    "categories called ids": table(category_id=WHO, country_id=WHO % 40, store_id=WHO % 4, y=COIN),
    "facts about patients": table(patient_age=WHO % 70, num_users=WHO, age_group=WHO % 13, valid=WHO, y=COIN),
    "a school subject": table(subject=np.array(["art", "law", "maths", "music", "sport", "Latin"])[WHO % 6], y=COIN),
    "the label again": table(ref_id=WHO, k=spell("c{}", WHO), f=spell("c{}_{}.jpg", WHO, SERIAL), y=spell("n{}", WHO)),
    "years of school": table(school=AGES // 4, y=AGES // 4 + NOISE),
    "a quantity with the name of an id": table(patient_id=AGES, y=COIN),
    "sorted by a feature": table(age=AGES, square=AGES**2, y=AGES / 9 + NOISE).sort_values("age"),
    "sorted by the target": table(near=NOISE + rng.normal(size=ROWS) / 9, y=NOISE).sort_values("y"),
    "sorted by class": table(z=NOISE + 3 * (WHO % 3), y=WHO % 3).sort_values("y"),
    "whole numbers that pandas wrote as fractions": table(tail=AGES * 1.0, y=AGES > 45),
    "folders that number their files alike": table(f=spell("{}/img{}.jpg", SERIAL % 2, SERIAL // 2), y=COIN).iloc[
        SHUFFLED
    ],
    "sorted by a category, with ids": pd.DataFrame({"id": SERIAL, "kind": SERIAL // 100, "y": COIN}),
    "sorted by a duration": table(time=SERIAL, y=TREND),
    "a few copies": table(y=COIN).iloc[SERIAL % 1198],
    "equal rows with other targets": table().iloc[SERIAL % 600].assign(y=NOISE),
    "bands of the target": table(band=pd.qcut(NOISE, 25).astype(str), rounded=(NOISE * 20).astype(int), y=NOISE),
    "a whole-number feature that decides": table(score=WHO, y=(WHO > 40) & (WHO < 100)),
    "categories that only help": table(city=spell("city {}", WHO % 50), y=np.sin(WHO % 50) + NOISE),
    "dates without drift": table(date=DAYS, y=COIN),
    "dates, sorted by class within each": table(date=DAYS[SERIAL // 100], y=SERIAL % 100 > 50),
    "ages and model years": table(year=1990 + WHO % 30, time=WHO, y=NOISE + WHO % 30),
    "durations": table(days_since_last_date=WHO, y=WHO / 50 + NOISE),
    "rows of zeros": pd.DataFrame({**{name: rng.rand(ROWS).round(2) * COIN for name in "abcde"}, "y": NOISE}),
    "seasons": table(month=WHO % 12 + 1, y=WHO % 12 + NOISE),
    "equal rows by nature": pd.DataFrame({"a": WHO % 7, "b": rng.randint(9, size=ROWS), "y": COIN}),
    "equal rows by nature, with ids": pd.DataFrame({"id": SERIAL, "a": NOISE.round(2), "y": COIN}),
}


def hints(run, line):
    return json.loads(run(f"{line} --json"))["hints"]


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("name", LEAKY)
def test_a_leak_gets_one_hint_and_none_once_it_is_cured(run, name, source):
    frame, cure = LEAKY[name]
    [hint] = hints(run, f"make {save(frame, source)} -y y --keep-order -o out.csv")
    assert hint["options"].startswith(cure) and hint["count"] > 0
    assert [other["options"] for other in hints(run, "check out.csv -y y")] == [hint["options"]]
    target = "" if hint["kind"] in ("time", "order") else "-y y --keep-order"
    assert hints(run, f"make {source} {target} {hint['options']} -o out.csv") == []
    assert hints(run, "check out.csv -y y") == []
    if "--group-pattern" in shlex.split(hint["options"]):
        assert read("out.csv").groupby(WHO).kfold.nunique().max() == 1


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("name", CLEAN)
def test_an_ordinary_table_gets_no_hint(run, name, source):
    assert hints(run, f"make {save(CLEAN[name], source)} -y y") == []


@pytest.mark.parametrize("line", ["fraud.csv -y target", "prices.csv -y price", "tags.csv --labels tags"])
def test_the_plain_samples_get_no_hint(run, line):
    assert hints(run, f"make {line}") == []


def test_a_hint_counts_the_values_that_cross(run):
    [hint] = hints(run, "make patients.csv -y target")
    assert hint["count"] == (read("patients_folds.csv").groupby("patient_id").kfold.nunique() > 1).sum()


def test_a_subject_that_fixes_the_labels(run):
    frame = table(k=CODES, tags=np.array(["a", "a b", "c", "b c"])[CODES % 4])
    assert [hint["options"] for hint in hints(run, f"make {save(frame, 'in.csv')} --labels tags")] == ["-g k"]


def test_a_hold_out_alone_can_leak(run):
    assert [hint["column"] for hint in hints(run, "make patients.csv --holdout 0.2 --no-folds")] == ["patient_id"]


def test_groups_that_are_too_narrow_and_a_second_kind_of_group(run):
    save(table(visit_id=WHO * 2 + COIN, patient_id=WHO), "in.csv")
    assert [hint["options"] for hint in hints(run, "make in.csv -g visit_id")] == ["-g patient_id"]
    save(table(user_id=SERIAL // 2, device_id=(SERIAL + 1) // 2 + SERIAL // 4), "in.csv")
    assert [hint["options"] for hint in hints(run, "make in.csv -g user_id")] == ["-g user_id -g device_id"]


def test_no_cure_is_offered_that_would_chain_all_rows_together(run):
    save(table(user_id=WHO, item_id=rng.randint(90, size=ROWS), y=COIN), "in.csv")
    assert hints(run, "make in.csv -y y -g user_id") == []


@pytest.mark.parametrize(
    "names, form, expected",
    [("ab", "s{}", ["-g 'a|b'"]), (["q1", "q2"], "{}", ["-g 'q1|q2'"])],
)
def test_two_group_columns_that_share_values(run, names, form, expected):
    save(table(**{names[0]: spell(form, SERIAL), names[1]: spell(form, SERIAL ^ 1)}), "in.csv")
    assert [hint["options"] for hint in hints(run, f"make in.csv -g {names[0]} -g {names[1]}")] == expected
    assert hints(run, f"make in.csv -g '{names[0]}|{names[1]}'") == []


def test_two_lists_that_are_each_numbered_share_nothing(run):
    save(table(shop=SERIAL // 2, item=SERIAL // 4), "in.csv")
    assert hints(run, "make in.csv -g shop -g item") == []


def test_python_warns_once_in_its_own_words_but_not_from_fold_ids():
    frame = read("patients.csv")
    calls = [
        lambda: fm.make_folds(frame, stratify="target", repeats=2),
        lambda: fm.split_holdout(frame, 0.2, stratify="target"),
        lambda: fm.make_file("patients.csv", stratify="target", holdout=0.2),
        lambda: fm.score("patients_folds.csv", "target", model="tree"),
    ]
    for call in calls:
        with notes() as told:
            call()
        assert sum(note.endswith("group='patient_id'") for note in told) == 1
    with notes() as told:
        fm.fold_ids(frame, stratify="target")
    assert told == []


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
def test_a_large_table_is_judged_on_a_sample(run, tiny_blocks, monkeypatch, source):
    monkeypatch.setattr("foldmaker.formats.parquet.table.QUICK_TO_DECODE", 0)
    monkeypatch.setattr("foldmaker.audit.hints.sample.QUICK", SampleSize(3000, 1 << 20, 500))
    save(table(k=np.sort(CODES), y=ILL[np.argsort(CODES)]), source)
    [hint] = hints(run, f"make {source} -y y")
    assert hint["column"] == "k" and "in a sample of" in hint["message"]


def test_an_id_is_found_among_thousands_of_columns(run):
    frame = pd.DataFrame(rng.normal(size=(64, 2000)).round(2)).add_prefix("gene")
    frame.insert(900, "donor", np.arange(64) // 4)
    assert [hint["column"] for hint in hints(run, f"make {save(frame, 'in.csv')}")] == ["donor"]


def test_a_cure_runs_for_a_name_with_a_line_break(run):
    save(table(**{"who\nit is": CODES}, y=ILL), "in.csv")
    [hint] = hints(run, "make in.csv -y y")
    assert hints(run, f"make in.csv -y y {hint['options']}") == []
