"""The one job contract."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count, islice

import pytest

import engine
from engine.jobs import run as runner
from engine.jobs.run import Job, Stopper, Task, WithFiles, gather, run
from engine.jobs.state import State
from tests.media import edit, write_video
from transitions.errors import InputError
from transitions.io.files import scratch_in


def tasks_for(folder, *names):
    for name in names:
        if not (folder / name).exists():
            (folder / name).write_text(name)
    return [Task(name, name, folder / name) for name in names]


@pytest.mark.parametrize("names", [("good", "error", "crash", "hang", "last"), ("error",), ("crash",), ("hang",)])
def test_an_error_a_crash_or_a_hang_fails_that_file_alone_even_if_it_is_the_only_one(tmp_path, monkeypatch, names):
    def work(name):
        class Unsendable(Exception):
            pass

        if name == "error":
            raise Unsendable("odd")
        if name == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        time.sleep(100 * (name == "hang"))
        return name

    monkeypatch.setattr(runner, "TIMEOUT_SECONDS", 6)
    reasons = {
        "error": "Unsendable: odd",
        "crash": "the worker process died twice on it",
        "hang": "no result after 6 s",
    }
    outcome = gather(Job(work, tasks_for(tmp_path, *names)), 2)
    assert outcome.results == {name: name for name in names if name not in reasons}
    assert [str(error) for error in outcome.failures.values()] == [
        f"{tmp_path / name}: {reasons[name]}" for name in names if name in reasons
    ]


def test_a_single_video_is_not_opened_in_the_callers_process(tmp_path, monkeypatch):
    video = write_video(tmp_path / "v.mp4", edit(30, 30)[0])
    monkeypatch.setattr("av.open", lambda *_, **__: pytest.fail("a crash here would end the program"))
    assert len(engine.detect(video).videos["v"].segments) == 1
    assert len(engine.shots(video).shots) == len(engine.split(video, out=tmp_path / "clips").clips["v"]) == 2


def test_tasks_are_a_lazy_stream():
    numbers = count()
    outcomes = run(Job(abs, (Task(str(number), -number) for number in numbers), in_order=True), 2)
    assert [result for _, result in islice(outcomes, 5)] == [0, 1, 2, 3, 4]
    outcomes.close()
    assert next(numbers) < 20


def test_results_behind_a_slow_task_survive_a_kill(tmp_path):
    program = """
import threading
import time
from contextlib import suppress
from pathlib import Path
from engine.jobs.run import Job, Stopper, Task, gather
from engine.jobs.state import State

gather(Job(lambda n: time.sleep(100 * (n == 0)) or n, (Task(str(n), n) for n in range(300))), 2, State(Path("state")))
"""
    process, deadline = subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path), time.monotonic() + 60
    with State(tmp_path / "state") as state:
        while len(list(state)) < 299 and time.monotonic() < deadline:
            time.sleep(0.1)
        process.kill()
        process.wait()
        assert sorted(entry.result for _, entry in state) == list(range(1, 300))


def test_a_result_is_reused_only_while_all_that_it_depends_on_is_unchanged(tmp_path, monkeypatch):
    calls, output = [], tmp_path / "sub" / "output"

    def work(name):
        calls.append(name)
        (scratch := scratch_in(tmp_path)).write_text(f"made {len(calls)}")
        return WithFiles(len(calls), {"sub/output": scratch})

    def result(job_identity=0, task_identity=0, overwrite=False):
        task = Task("a", "a", tasks_for(tmp_path, "a")[0].file, task_identity)
        with State(tmp_path / "state", overwrite=overwrite) as state:
            return next(run(Job(work, [task], job_identity, in_threads=True), 1, state))[1]

    def change_in_disguise():
        before = (tmp_path / "a").stat()
        time.sleep(0.02)
        (tmp_path / "a").write_text("b")
        os.utime(tmp_path / "a", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert [result(), result(), result(1), result(1, 1), result()] == [1, 1, 2, 3, 4]
    changes = [change_in_disguise, output.unlink, lambda: os.truncate(output, 0), lambda: os.truncate(output, 3)]
    for expected, change in enumerate([*changes, lambda: monkeypatch.setattr(runner, "code_version", str)], 5):
        change()
        assert (result(), result(), output.read_text()) == (expected, expected, f"made {expected}")
    output.write_text("mine")
    assert isinstance(result(), InputError)
    assert output.read_text() == "mine"
    assert result(overwrite=True) == 11


def test_a_program_can_silence_every_message(tmp_path, capfd, caplog):
    write_video(tmp_path / "v.mp4", edit(30, 30)[0])
    (tmp_path / "bad.mp4").write_text("no")
    engine.detect(tmp_path)
    assert [(record.name, "bad.mp4" in record.message) for record in caplog.records] == [("engine", True)]
    caplog.clear()
    with caplog.at_level(logging.ERROR, "engine"):
        engine.synth(20, shots=tmp_path, out=tmp_path / "d", size="64x36")
    assert (caplog.records, capfd.readouterr()) == ([], ("", ""))


def test_a_forked_daemon_runs_jobs_even_as_an_idle_worker_retires(monkeypatch):
    def job():
        assert gather(Job(abs, [Task("a", -1)]), 1).results == {"a": 1}

    monkeypatch.setattr("engine.jobs.local._SPARE_SECONDS", 0.05)
    job()
    time.sleep(0.07)
    child = multiprocessing.get_context("fork").Process(target=job, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_another_thread_stops_a_job_at_once():
    stopper, outcomes = Stopper(), []

    def work_through():
        with suppress(RuntimeError):
            outcomes.extend(run(Job(time.sleep, [Task("short", 0), Task("endless", 3600)]), 1, None, stopper))

    (thread := threading.Thread(target=work_through, daemon=True)).start()
    while not outcomes:
        time.sleep(0.01)
    stopper.stop()
    thread.join(60)
    assert not thread.is_alive() and outcomes[0][1] is None
    assert all(isinstance(outcome, InputError) for _, outcome in outcomes[1:])
