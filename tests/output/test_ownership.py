"""An output directory: whatever foldmaker did not write is still there after any run."""

import json
import os
import random
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import tree, write_tree

import foldmaker as fm
from foldmaker.output.directory import Directory

pytestmark = pytest.mark.filterwarnings("ignore::foldmaker.FoldWarning")
needs_links = pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
NAMES = [f"{kind}/{number}.jpg" for kind in ("cat", "dog") for number in range(10)]
TREE = "split p -y folder -o b/"
TABLES = "split iris.csv -o b/"


@pytest.fixture(autouse=True)
def photos(here):
    write_tree("p", NAMES)


def a_sample():
    return min(Path("b/train/cat").iterdir())


class User:
    """Does things in b/, and remembers what is then the user's own."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files = {}
        self.folders = set()
        self.links = {}

    def run(self):
        seed = self.random.randrange(3)
        files = self.random.choice(["copy", "hardlink", "symlink" if os.name == "posix" else "copy"])
        runs = [
            lambda: fm.split_file("p", "b/", stratify="folder", seed=seed, files=files),
            lambda: fm.split_file("p", "b/", stratify="folder", seed=seed, sizes="3/1"),
            lambda: fm.make_file("p", "b/", stratify="folder", seed=seed, k=2, files=files),
            lambda: fm.split_file("iris.csv", "b/", seed=seed),
            lambda: fm.split_file("iris.csv", "b/", seed=seed, sizes="3/1"),
            lambda: fm.make_file("iris.csv", "b/", seed=seed, k=2),
            lambda: fm.export("iris_folds.csv", "b/", split=seed),
        ]
        with suppress(fm.FoldError):
            self.random.choice(runs)()

    def pick(self, is_meant):
        found = sorted(path for path in Path("b").rglob("[!.]*") if is_meant(path) and path not in self.files)
        return self.random.choice(found) if found else None

    def own(self, path, data):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        self.files[path] = data

    def act(self):
        folder = self.pick(lambda path: path.is_dir()) or Path("b")
        file = self.pick(lambda path: path.is_file() and not path.is_symlink())
        action = self.random.choice(["add", "hide", "folder", "edit", "move", "link", "tidy", "tidy"])
        fresh = self.random.randbytes(file.stat().st_size if file else 9)
        if action == "add":
            place = folder / self.random.choice(["3.jpg", "valid.csv", "train_1.csv", "raw/cat/1.jpg"])
            if not os.path.lexists(place):
                self.own(place, fresh)
        elif action == "hide":
            self.own(folder / self.random.choice([".git/objects/a", "labels.cache", ".DS_Store"]), fresh)
        elif action == "folder":
            (folder / "empty").mkdir(parents=True, exist_ok=True)
            self.folders.add(folder / "empty")
        elif action == "edit" and file:
            self.own(file, fresh)
        elif action == "move" and file:
            Path("older").write_bytes(fresh)
            os.utime("older", (1e9, 1e9))
            Path("older").replace(file)
            self.files[file] = fresh
        elif action == "link" and file and os.name == "posix":
            file.unlink()
            file.symlink_to(Path("fraud.csv").resolve())
            self.links[file] = os.readlink(file)  # noqa: PTH115
        elif action == "tidy":  # The user takes away what stops a run.
            for path in [*self.links, *(path for path in self.files if path.suffix in (".jpg", ".csv", ".yaml"))]:
                path.unlink(missing_ok=True)
                self.files.pop(path, None)
            self.links = {}


@pytest.mark.parametrize("seed", range(25))
def test_no_mix_of_runs_and_edits_loses_anything_of_the_users(seed):
    fm.make_file("iris.csv")
    user = User(seed)
    for _ in range(10):
        user.run()
        assert {path: path.read_bytes() for path in user.files} == user.files
        assert {path: os.readlink(path) for path in user.links} == user.links  # noqa: PTH115
        assert all(folder.is_dir() for folder in user.folders)
        assert not [*Path("b").glob(".*.old"), *Path("b").glob(".*.tmp")]
        user.act()
        # An edit to a hard link is one to the input, and so to each other link.
        user.files = {path: path.read_bytes() for path in user.files}


def test_a_folder_moved_into_a_side_stops_a_rerun(run, refused):
    write_tree("raw", NAMES)
    run(TREE)
    Path("raw").rename("b/train/raw")
    refused(TREE, "raw", "was not written by foldmaker")


def test_an_edited_sample_with_a_second_link_stops_a_rerun(run, refused):
    run(TREE)
    os.link(a_sample(), "backup")
    a_sample().write_text("edited")
    refused(TREE, a_sample().name, "has changed since")


def test_a_file_of_the_same_size_and_time_is_not_taken_for_our_hard_link(run, refused):
    run(f"{TREE} --files hardlink")
    Path("mine").write_bytes(a_sample().read_bytes().upper())
    shutil.copystat(a_sample(), "mine")
    Path("mine").replace(a_sample())
    refused(TREE, "has changed since")


def test_a_repository_and_empty_folders_in_a_side_stay_as_they_are(run):
    run(TREE)
    write_tree("b/valid/.git", ["HEAD"])
    for folder in ("b/valid/.git/refs/tags", "b/train/owl"):
        Path(folder).mkdir(parents=True)
    inode = Path("b/valid/.git/HEAD").stat().st_ino
    run(f"{TREE} --seed 1")
    run(f"{TREE} --sizes 3/1")
    assert Path("b/valid/.git/HEAD").stat().st_ino == inode and Path("b/valid/.git/refs/tags").is_dir()
    assert Path("b/train/owl").is_dir() and os.listdir("b/valid") == [".git"]  # noqa: PTH208


@pytest.mark.parametrize(("line", "name"), [(TREE, "train/new.jpg"), (TABLES, "train.csv")])
def test_a_file_that_is_saved_during_a_run_stops_it(run, monkeypatch, line, name):
    run(line)
    before = tree("b")
    prepare = Directory.prepare
    monkeypatch.setattr(Directory, "prepare", lambda self: (prepare(self), write_tree("b", {name: "mine"})))
    assert "No such" not in run(f"{line} --seed 1", status=2)
    assert tree("b") == before | {name: b"mine"}


def test_an_edit_in_the_middle_of_a_large_table_stops_a_rerun(run, refused):
    Path("t.csv").write_text("id,y\n" + "".join(f"{row},a\n" for row in range(60_000)))
    run("split t.csv -o b/")
    data = Path("b/train.csv").read_bytes()
    middle = data.index(b"a", len(data) // 2)
    Path("b/train.csv").write_bytes(data[:middle] + b"b" + data[middle + 1 :])
    refused("split t.csv -o b/", "train.csv", "has changed since")


def test_tables_are_still_ours_after_a_copy_has_changed_their_times(run):
    run(TABLES)
    shutil.copytree("b", "c", copy_function=shutil.copyfile)
    run("split iris.csv -o c/ --sizes 3/1")
    assert sorted(tree("c")) == ["test.csv", "train.csv"]


def test_export_replaces_no_file_that_is_not_listed(run, refused):
    write_tree("b", ["train_0.csv"])
    run("make iris.csv")
    refused("export iris_folds.csv -o b", "not written by foldmaker")


def test_an_edited_part_stays_and_check_finds_its_rows_in_the_new_parts(run):
    run("split patients.csv -o b/")
    with Path("b/valid.csv").open("a") as file:
        file.write("\n")
    assert "also holds 'valid.csv'" in run("split patients.csv --sizes 1/1 -o b/")
    assert "55 sets of equal rows are on both sides" in run("check b", status=1)


@pytest.mark.parametrize("source", ["iris.csv", "p"])
def test_of_two_runs_at_once_only_the_later_one_is_left(monkeypatch, source):
    options = {"stratify": "folder"} if source == "p" else {}
    finish = Directory.finish

    def let_another_run_finish(self, *arguments, **keywords):
        finish(self, *arguments, **keywords)
        monkeypatch.setattr(Directory, "finish", finish)
        other = threading.Thread(target=fm.split_file, args=(source, "b/"), kwargs=options)
        other.start()
        other.join()
        assert len(list(Path("b").glob("valid*"))) == 1

    monkeypatch.setattr(Directory, "finish", let_another_run_finish)
    fm.split_file(source, "b/", sizes="80/20", **options)
    assert sorted(path.stem for path in Path("b").glob("[!.]*")) == ["test", "train"]


@needs_links
@pytest.mark.parametrize("steps", [1, 2])
def test_an_input_of_links_into_the_tree_is_refused(run, refused, steps):
    run(f"{TREE} --files symlink")
    targets = sorted(Path("b/train/cat").iterdir())
    for step in range(steps):
        Path(f"links{step}").mkdir()
        for target in targets:
            Path(f"links{step}", target.name).symlink_to(".." / target)
        targets = sorted(Path(f"links{step}").iterdir())
    refused(f"split links{steps - 1} -o b/ --files symlink", "is a link into", "never replaced")


def test_a_report_cannot_lie_in_a_side(run, refused):
    refused(f"{TREE} --report b/train/r.html", "lies inside", "Put it beside")
    run(TREE)
    refused(f"{TREE} --report b/train/r.html", "lies inside", "Put it beside")
    refused(f"{TREE} --sizes 3/1 --report b/valid/r.html", "lies inside", "Put it beside")
    run(f"{TREE} --report b/r.html")


def as_version_1():
    """Rewrite the list of b/ as 0.2 wrote it."""
    names = json.loads(Path("b/.foldmaker.json").read_text())["files"]
    status = {name: Path("b", name).lstat() for name in names if "/" not in name}
    files = {name: f"{found.st_size}:0123456789abcdef@{found.st_mtime_ns}" for name, found in status.items()}
    trees = {name.split("/")[0]: time.time_ns() for name in names if "/" in name}
    entries = {"version": 1, "files": files} | ({"trees": trees, "paths": NAMES} if trees else {})
    Path("b/.foldmaker.json").write_text(json.dumps(entries))
    time.sleep(0.03)


@pytest.mark.parametrize(
    "line", [TABLES, TREE, f"{TREE} --files hardlink", "make p -y folder -k 2 -o b/", f"{TREE} --format txt"]
)
def test_a_list_of_version_1_is_read(run, line):
    run(line)
    as_version_1()
    assert "Fault" not in run("check b")
    run(f"{TREE} --sizes a=1,c=1 --files hardlink")
    assert sorted(path.name for path in Path("b").glob("[!.]*")) == ["a", "c"] and len(tree("b")) == len(NAMES)


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps no time of a file's last move")
def test_a_list_of_version_1_does_not_cover_an_older_file_that_was_moved_in(run, refused):
    write_tree(".", ["older"])
    run(TREE)
    as_version_1()
    Path("older").replace(a_sample())
    refused(TREE, "has changed since")


def test_two_labels_for_one_image_are_named(refused):
    write_tree("y", [f"images/{number}.jpg" for number in range(10)])
    write_tree("y", {f"labels/{number}.txt": "0 .5 .5 .1 .1" for number in range(10)})
    write_tree("y", {"images/3.txt": "0 .4 .4 .1 .1"})
    refused("split y -o b/", "'images/3.txt', 'labels/3.txt' would both become")


@pytest.mark.parametrize("line", [TREE, "make p -y folder -k 2 -o b/"])
def test_the_last_copy_of_a_hard_linked_sample_stops_a_rerun(run, refused, line):
    run(f"{line} --files hardlink")
    run(f"{line} --files hardlink --seed 1")
    Path("p/cat/3.jpg").unlink()
    refused(line, "cat/3.jpg", "would be lost")


def test_a_class_folder_that_only_a_hidden_file_keeps_is_named(run):
    write_tree("p", [f"owl/{number}.jpg" for number in range(10)])
    run(TREE)
    write_tree("b/train/owl", [".DS_Store"])
    shutil.rmtree("p/owl")
    assert "No sample is left in 'train/owl'" in run(TREE)
