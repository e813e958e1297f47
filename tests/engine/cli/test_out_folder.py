"""A run appears whole or not at all, and takes the place only of its command's own files."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import soundfile

import main
from engine.core.errors import Cancelled, InputError
from engine.core.progress import SILENT, Progress
from engine.writers.folder import write_run

ROOT = Path(__file__).parents[3]
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")


def contents(folder, pattern="*"):
    found = sorted(folder.rglob(pattern))
    return {str(each.relative_to(folder)): each.is_dir() or each.read_bytes() for each in found}


def shown(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


def texts(text, *names):
    def write(path, progress):
        progress(0)
        path.write_text(text)

    return dict.fromkeys(names, write)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(tmp_path, out, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for name, n in ("a", 4), ("b", 3):
        values = random.laplace(size=(8000, n)) @ random.uniform(0.2, 1, (n, n)) / 40
        soundfile.write(f"{name}.wav", values, 8000, "FLOAT")
        np.savetxt(f"{name}.csv", values[:200], delimiter=",")
        np.save(f"{name}.npy", values[:240].reshape(8, 30, n))

    def run(line, status=0, folder=out):
        assert main.main([*line.split(), "--json", "--out", str(folder)]) == status
        said = capsys.readouterr()
        return said.err if status else json.loads(said.out)

    return run


PAIRS = [
    ("reduce a.csv --rebuild --report --project a.csv", "reduce b.csv"),
    ("reduce a.csv --method ica --max-iterations 1", "reduce b.csv --method kmeans"),
    ("stability a.csv --replicates 20", "stability b.csv --replicates 20"),
    ("separate a.wav --method fastica --remove 1", "separate b.wav --method fastica"),
    ("trajectories a.npy -k 2", "trajectories b.npy -k 2"),
]


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_only_the_second_run_is_left(run, out, tmp_path, first, second, recorded):
    run(first)
    before = shown(out)
    if not recorded:
        next(out.glob(".*")).unlink()
    (out / "source_9.wav").write_text("mine")
    files = run(second)["files"]
    run(second, folder=tmp_path / "fresh")
    assert shown(out).keys() == {"source_9.wav", *shown(tmp_path / "fresh")}
    assert shown(out).keys() == {"source_9.wav", *(Path(each).name for each in files)}
    for name in shown(tmp_path / "fresh"):
        if name.endswith(".csv"):  # a WAV holds the time at which it was written
            assert (out / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes()
    assert run(second)["files"] == files
    assert shown(out / "earlier_run") == ({} if recorded else before)
    assert len(list(out.glob(".*"))) == 1


def test_an_unrecorded_run_is_known_without_its_scores_but_not_by_a_lone_report(run, out):
    run("reduce a.csv --report")
    report = shown(out)["report.html"]
    for name in ".eigenlens-reduce.json", "scores.csv":
        (out / name).unlink()
    run("reduce b.csv")
    assert shown(out / "earlier_run")["report.html"] == report
    shutil.rmtree(out)
    out.mkdir()
    (out / "report.html").write_bytes(report)
    run("reduce b.csv")
    assert shown(out)["report.html"] == report


def test_commands_share_a_folder(run, out):
    run("reduce a.csv")
    before = shown(out)
    run("stability a.csv --replicates 20")
    assert before.items() < shown(out).items()
    before = shown(out)
    run("reduce b.csv")
    assert shown(out)["stability.csv"] == before["stability.csv"]
    assert shown(out)["scores.csv"] != before["scores.csv"]


def test_two_commands_that_both_write_notes_keep_their_own(out):
    for text in "12":
        for command in "ab":
            write_run(out, command, texts(command + text, "notes.txt"), SILENT)
    assert shown(out) == {"notes.txt": b"a2", "notes_2.txt": b"b2"}


def test_a_users_notes_stay_and_do_not_stop_the_run(run, out):
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    for _ in range(2):
        report = run("separate b.wav --method fastica")
        assert str(out / "notes_2.txt") in report["files"]
    assert (out / "notes.txt").read_text() == "mine"
    assert sorted(path.name for path in out.glob("notes*")) == ["notes.txt", "notes_2.txt"]


@pytest.mark.parametrize("kind", ["own", "edited", "folder"])
def test_a_table_that_is_not_ours_stops_the_run(run, out, kind):
    path = out / "scores.csv"
    if kind == "edited":
        run("reduce a.csv")
        stamp = path.stat()
        path.write_bytes(path.read_bytes().replace(b"3", b"4"))
        os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    elif kind == "own":
        out.mkdir()
        path.write_text('"row","pupil","mark"\n1,"Ann",3\n')
    else:
        path.mkdir(parents=True)
    before = contents(out)
    assert f"{path} was not written by this command" in run("reduce b.csv", 2)
    assert contents(out) == before


def test_earlier_files_stay_for_good_once_edited_or_read(run, out):
    run("reduce a.csv --rebuild --report")
    (out / "report.html").write_text("mine")
    rebuilt = shown(out)["rebuilt.csv"]
    assert "Left rebuilt.csv and report.html" in " ".join(run("reduce out/rebuilt.csv")["notes"])
    run("reduce b.csv")
    assert (shown(out)["rebuilt.csv"], shown(out)["report.html"]) == (rebuilt, b"mine")


def test_a_record_cannot_reach_outside_its_folder(out, tmp_path):
    write_run(out, "x", texts("old", "a.csv"), SILENT)
    shutil.copy(out / "a.csv", tmp_path)
    record = out / ".eigenlens-x.json"
    record.write_text(record.read_text().replace("a.csv", "../a.csv"))
    write_run(out, "x", texts("new", "b.csv"), SILENT)
    assert (tmp_path / "a.csv").read_text() == "old"


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("error", [PermissionError(errno.EACCES, "In use"), KeyboardInterrupt()])
def test_a_failure_at_any_rename_changes_nothing(run, out, monkeypatch, error, recorded):
    run("reduce a.csv --rebuild")
    if not recorded:
        next(out.glob(".*")).unlink()
    before, rename = contents(out), Path.rename
    for failing in count():
        calls = count()

        def flaky(path, target, calls=calls, failing=failing):
            if next(calls) == failing:
                raise error
            return rename(path, target)

        monkeypatch.setattr(Path, "rename", flaky)
        try:
            write_run(out, "reduce", texts("new", "scores.csv", "axes.csv"), SILENT)
            break
        except (InputError, KeyboardInterrupt):
            assert contents(out) == before
    assert failing >= 9


def test_a_cancelled_run_leaves_no_folder(out, tmp_path):
    def cancel(fraction, *_):
        if fraction > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        write_run(out, "x", texts("new", "a.csv", "b.csv"), Progress(cancel))
    assert not contents(tmp_path)


def test_runs_at_the_same_time_do_not_mix(out):
    def write(order):
        write_run(out, "x", texts(str(order), "a.csv", "b.csv", f"{order}.csv"), SILENT)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(12)))
    assert len(contents(out)) == 4 and len(set(shown(out).values())) == 1


def in_a_process(prelude, out):
    code = f"import main, os, sys, pathlib\n{prelude}\nsys.exit(main.main(sys.argv[1:]))"
    line = [sys.executable, "-c", code, "reduce", out.with_name("b.csv"), "--out", out]
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True)


@posix
def test_a_write_that_runs_out_of_room_changes_nothing(run, out):
    run("reduce a.csv")
    before = contents(out)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    done = in_a_process(f"sys.dont_write_bytecode = True; {limit}", out)
    assert done.returncode == 2 and f"Cannot write {out / 'scores.csv'}" in done.stderr
    assert contents(out) == before


@posix
@pytest.mark.parametrize(("name", "at"), [("SIGTERM", 8), ("SIGKILL", 2), ("SIGKILL", 8)])
def test_a_kill_among_the_renames_leaves_no_mix(run, out, name, at):
    run("reduce a.csv")
    before, old = contents(out), shown(out)
    prelude = f"""
calls, rename = iter(range(99)), pathlib.Path.rename
def dying(path, target):
    rename(path, target)
    if next(calls) == {at}:
        os.kill(os.getpid(), {getattr(signal, name).value})
pathlib.Path.rename = dying"""
    assert in_a_process(prelude, out).returncode in (143, -9)
    assert name == "SIGKILL" or contents(out) == before
    left = shown(out)
    run("reduce b.csv")
    assert left.items() <= old.items() or left.items() <= shown(out).items()
    assert contents(out).keys() == before.keys()
