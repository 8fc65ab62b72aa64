"""A file holds the old arrays or the new ones, and nothing else is read as one."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import metacurl as mc
from metacurl.online import store
from metacurl.online.store import locked, read_arrays, write_arrays

ARRAYS = {"a/b": np.arange(6.0).reshape(2, 3).T, "file": np.array("ø"), "none": np.zeros((0, 2))}


@pytest.fixture
def path(tmp_path):
    write_arrays(tmp_path / "state", ARRAYS, kind="test")
    return tmp_path / "state"


def assert_intact(path):
    np.testing.assert_equal(read_arrays(path, kind="test"), ARRAYS)


def assert_refused(path, message):
    before = path.read_bytes()
    with pytest.raises(mc.InputError, match=message):
        read_arrays(path, kind="test")
    assert path.read_bytes() == before


def test_a_truncated_file_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        assert_refused(path, "cut short")


def test_a_changed_byte_is_refused_or_harmless(path):
    whole = path.read_bytes()
    for place in range(0, len(whole), 5):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x21]) + whole[place + 1 :])
        try:
            assert_intact(path)
        except mc.InputError as error:
            assert "damaged" in str(error)


def test_foreign_and_newer_files_are_refused(path, monkeypatch):
    with pytest.raises(mc.InputError, match="a metacurl test file, not a learner file"):
        mc.load(path)
    with pytest.raises(mc.InputError, match="cannot read"):
        mc.load(path.with_name("absent"))
    with monkeypatch.context() as newer:
        newer.setattr(store, "FORMAT", 99)
        write_arrays(path, ARRAYS, kind="test")
    assert_refused(path, "format 99, from a newer")
    with path.open("wb") as stream:
        np.savez(stream, format=1, pickled=np.array([{}]))
    assert_refused(path, "not a metacurl test file")


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), mc.InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_no_draft(path, monkeypatch, fault, raised):
    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_arrays(path, {"new": np.ones(3)}, kind="test")
    assert_intact(path)
    assert not list(path.parent.glob("*.tmp"))


def test_what_a_killed_run_left_is_cleared(path):
    path.with_name(".state.tmp").write_bytes(b"half")
    write_arrays(path, ARRAYS, kind="test")
    assert_intact(path)
    assert not list(path.parent.glob("*.tmp"))


def test_objects_and_impossible_places_are_refused(path):
    with pytest.raises(mc.InputError, match="Python objects"):
        write_arrays(path, {"bad": np.array([{}])}, kind="test")
    with pytest.raises(mc.InputError, match="cannot write"):
        write_arrays(path / "below a file", ARRAYS, kind="test")
    assert_intact(path)


def test_the_lock_lets_its_holder_in_and_keeps_others_out(path):
    def enter():
        with locked(path, wait=0.01):
            pass

    with ThreadPoolExecutor(1) as other:
        with locked(path):
            write_arrays(path, ARRAYS, kind="test")
            with pytest.raises(mc.InputError, match="in use by another run"):
                other.submit(enter).result()
        other.submit(enter).result()
