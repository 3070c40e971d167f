"""Outputs that appear whole or not at all."""

import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from autoseq import AutoSeqError
from autoseq._core.atomic import atomic_file, atomic_folder, check_writable
from autoseq._tables.snapshot import take_snapshot


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def write():
        with atomic_file(tmp_path / "t.csv") as draft:
            draft.write_text("new")
            raise KeyboardInterrupt

    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("t.csv", "old")]


def test_the_loser_of_a_race_says_so_and_spares_the_winner(tmp_path, monkeypatch):
    target, rename = tmp_path / "model", Path.rename

    def overtaken(source, destination):
        if destination == target:
            target.mkdir()
            (target / "weights").write_text("theirs")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", overtaken)
    with (
        pytest.raises(AutoSeqError, match="another run wrote it"),
        atomic_folder(target, []) as new,
    ):
        (new / "weights").write_text("ours")
    assert (target / "weights").read_text() == "theirs"


def test_drafts_are_made_in_an_ordinary_folder(tmp_path):
    (tmp_path / "plain").mkdir()
    with atomic_file(tmp_path / "t.csv") as draft:
        draft.touch()
        assert draft.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode


def refuse(*_):
    raise PermissionError(errno.EACCES, "Access is denied")


def test_a_folder_that_only_looks_writable_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(AutoSeqError, match="not a writable folder"):
        check_writable(tmp_path / "t.csv")


def test_a_file_that_is_open_elsewhere_gets_that_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(AutoSeqError, match="Close any"), atomic_file(tmp_path / "t.csv") as draft:
        draft.touch()


WRITER = """
import sys
from pathlib import Path
from autoseq._core.atomic import atomic_file

with atomic_file(Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def test_the_next_run_removes_a_killed_runs_draft_and_spares_a_running_ones(tmp_path):
    def write():
        with atomic_file(tmp_path / "t.csv") as draft:
            draft.write_text("whole")

    command = [sys.executable, "-c", WRITER, tmp_path / "other.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        write()
        assert len(list(tmp_path.glob(".autoseq-partial-*/other.csv"))) == 1
        running.kill()
    write()
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


READER = """
import sys
from pathlib import Path
from autoseq._tables.snapshot import take_snapshot

snapshot = take_snapshot(Path(sys.argv[1]))
print(snapshot.copy, flush=True)
sys.stdin.read()
"""


def test_the_next_run_removes_a_killed_runs_copy_of_a_table(tmp_path, monkeypatch):
    table, temporary = tmp_path / "t.csv", tmp_path / "temporary"
    table.write_text("text")
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    command, pipe = [sys.executable, "-c", READER, table], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as running:
        theirs = Path(running.stdout.readline().strip())
        ours = take_snapshot(table)
        assert theirs.exists()
        running.kill()
    take_snapshot(table)
    assert list(temporary.iterdir()) == [ours.copy.parent]


def test_the_only_copy_of_a_replaced_folder_is_never_removed(tmp_path):
    for name in ("new", "previous"):
        (tmp_path / ".autoseq-partial-0" / name).mkdir(parents=True)
    check_writable(tmp_path / "model")
    assert (tmp_path / ".autoseq-partial-0" / "previous").exists()
