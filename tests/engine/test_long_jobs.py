"""Repeatable bytes, interruptions, and folders that must not be mixed."""

import os
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest

import engine
from tests.media import command, snapshot
from transitions.errors import EngineError, UsageError

N = 40


def make(shots, out, n=N, **changes):
    options = {"size": "64x36", "shard_size": 8, "val_fraction": 0.2, "screen": False, "workers": 1} | changes
    return engine.synth(n, shots=shots, out=out, **options)


def start(shots, out, *more, workers=2, **options):
    flags = ("--size", "64x36", "--shard-size", 8, "--val-fraction", 0.2, "--no-screen", "--workers", workers)
    call = command("synth", "--n", N, "--shots", shots, "--out", out, *flags, *more)
    return psutil.Popen(call, stderr=subprocess.PIPE, text=True, start_new_session=True, **options)


@pytest.fixture(scope="module")
def whole(shots, tmp_path_factory):
    return snapshot(make(shots, tmp_path_factory.mktemp("whole")).folder)


def test_workers_and_cache_do_not_change_the_bytes(shots, whole, tmp_path):
    assert snapshot(make(shots, tmp_path, workers=3, cache_gb=0).folder) == whole


@pytest.mark.parametrize("format", ["shards", "files"])
def test_a_larger_n_extends(shots, whole, tmp_path, format):
    make(shots, tmp_path / "a", 13, format=format)
    expected = whole if format == "shards" else snapshot(make(shots, tmp_path / "b", format=format).folder)
    assert snapshot(make(shots, tmp_path / "a", format=format).folder) == expected


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_job_resumes_to_the_same_bytes(shots, whole, tmp_path, how):
    process = start(shots, tmp_path)
    while not (tmp_path / "train" / "train-000000.tar").exists():
        assert process.poll() is None
        time.sleep(0.002)
    process.suspend()
    workers = process.children(recursive=True)
    with pytest.raises(UsageError, match="in use by another run"):
        make(shots, tmp_path)
    os.killpg(process.pid, how) if how == signal.SIGINT else process.kill()
    process.resume()
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    psutil.wait_procs(workers, timeout=5)
    assert all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers)
    assert snapshot(make(shots, tmp_path).folder) == whole


@pytest.mark.parametrize("parts", [("0/3", "1/3", "2/3"), ("1/2", "2/2", "1/3")])
def test_parts_share_a_folder_even_if_they_overlap_by_mistake(shots, whole, tmp_path, parts):
    processes = [start(shots, tmp_path, "--part", part, workers=1) for part in parts]
    messages = "".join(process.communicate(timeout=120)[1] for process in processes)
    assert "Traceback" not in messages
    assert [process.returncode for process in processes].count(0) >= (3 if parts[0] == "0/3" else 1), messages
    assert snapshot(tmp_path) == whole


def test_only_the_last_part_publishes(shots, whole, tmp_path):
    first = make(shots, tmp_path, part="1/2")
    assert 0 < first.videos < N
    with pytest.raises(EngineError, match="its job has not finished"):
        engine.verify(tmp_path)
    with pytest.raises(UsageError, match="seed was 0"):
        make(shots, tmp_path, part="2/2", seed=2)
    with pytest.raises(UsageError, match="a part is I/N"):
        make(shots, tmp_path, part="3/2")
    assert make(shots, tmp_path, part="2/2").videos == N
    assert snapshot(tmp_path) == whole
    assert not (tmp_path / ".work").exists()


def test_a_failed_write_resumes_to_the_same_bytes(shots, whole, tmp_path):
    process = start(shots, tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    message = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in message) == (1, False)
    assert snapshot(make(shots, tmp_path).folder) == whole


def test_a_truncated_shard_is_named_and_remade(shots, whole, tmp_path, run):
    make(shots, tmp_path)
    assert f"All {N} samples are whole" in run("inspect", tmp_path, "--verify").stdout
    os.truncate(tmp_path / "train" / "train-000001.tar", 50_000)
    (tmp_path / "val" / "val-000000.tar").unlink()
    report = run("inspect", tmp_path, "--verify", status=1).stdout
    assert "train-000001.tar: 50,000 bytes" in report
    assert "val-000000.tar: missing" in report
    assert snapshot(make(shots, tmp_path).folder) == whole


@pytest.mark.parametrize(
    ("offset", "fault"), [(100, "the tar is damaged"), (600, ".json is damaged"), (12_000, ".mp4 is damaged")]
)
def test_one_wrong_byte_is_found(shots, tmp_path, offset, fault):
    make(shots, tmp_path, 2, val_fraction=0)
    data = bytearray((shard := tmp_path / "train" / "train-000000.tar").read_bytes())
    data[offset] ^= 1
    shard.write_bytes(data)
    (damage,) = engine.verify(tmp_path, workers=1).damage
    assert fault in damage
    assert "train-s0-00000000" in damage


def test_other_settings_inputs_or_files_are_refused(shots, tmp_path):
    shutil.copytree(shots, tmp_path / "in")
    before = snapshot(make(tmp_path / "in", out := tmp_path / "out", 3).folder)
    for change, message in (
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"effects": "wipe"}, "effects"),
        ({"n": 1}, "cannot be lower"),
    ):
        with pytest.raises(UsageError, match=message):
            make(tmp_path / "in", out, **change)
    shutil.copy(shots / "0.mp4", tmp_path / "in" / "1.mp4")
    with pytest.raises(UsageError, match="footage was"):
        make(tmp_path / "in", out)
    with pytest.raises(UsageError, match="already holds other files"):
        make(shots, tmp_path / "in")
    assert snapshot(out) == before
    assert not engine.verify(out, workers=1).damage


def test_a_job_that_cannot_fit_is_refused(shots, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=10**5))
    with pytest.raises(EngineError, match="does not fit"):
        make(shots, tmp_path)
    assert not snapshot(tmp_path)
