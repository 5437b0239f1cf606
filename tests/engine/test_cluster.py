"""`--ray`, on a real head and a second node."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.media import command, edit, snapshot, write_video
from tests.servers import RAY_CLIENT, free_ports, kill_tree, listening_addresses, ray_node, wait_until
from tests.test_docs import ROOT, blocks_in

pytestmark = pytest.mark.xdist_group("ray")
SYNTH = ("synth", "--n", 60, "--size", "64x36", "--shard-size", 5, "--no-screen")


@pytest.fixture(scope="module")
def head():
    with ray_node() as (address, process):
        assert listening_addresses(process) == {"127.0.0.1"}
        yield address


def start(*arguments, **options):
    options = {"env": os.environ | RAY_CLIENT, "stderr": subprocess.PIPE, "text": True} | options
    return psutil.Popen(command(*arguments), **options)


def finish(process, status=0):
    message = process.communicate(timeout=240)[1]
    assert (process.returncode, "Traceback" in message) == (status, False), message
    return message


@pytest.fixture(scope="module")
def whole(shots, tmp_path_factory):
    finish(start(*SYNTH, "--shots", shots, "--out", out := tmp_path_factory.mktemp("whole")))
    return snapshot(out)


def test_losing_a_node_loses_and_doubles_nothing(head, shots, whole, tmp_path):
    with ray_node(head) as (_, second):
        assert listening_addresses(second) == {"127.0.0.1"}
        job = start(*SYNTH, "--shots", shots, "--out", tmp_path, "--ray", head)

        def is_at_work():
            with suppress(psutil.NoSuchProcess):
                names = (" ".join(child.cmdline()) for child in second.children(recursive=True))
                return (tmp_path / "train").exists() and any("LokyProcess" in name for name in names)

        wait_until(is_at_work, job)
        job.suspend()
        assert not (tmp_path / "train" / "train-000011.tar").exists()
        kill_tree(second)
        job.resume()
        finish(job)
    assert snapshot(tmp_path) == whole


def test_each_command_writes_the_bytes_of_a_local_run(head, tmp_path):
    for name in ("a", "sub/b"):
        write_video(tmp_path / "in" / f"{name}.mp4", edit(40, 50, (50, 15), seed=name)[0], crf=18)
    calls = [("shots", "shots.csv"), ("detect", "found.json"), ("split", "clips"), ("relabel", "relabelled")]
    for place, flags in (("local", ()), ("ray", ("--ray", head))):
        (tmp_path / place).mkdir()
        environment = os.environ | RAY_CLIENT | {"XDG_CACHE_HOME": str(tmp_path / f"{place}-cache")}
        for name, out in calls:
            finish(start(name, "../in", "--out", out, *flags, cwd=tmp_path / place, env=environment))
    assert len(snapshot(tmp_path / "local")) > 12
    assert snapshot(tmp_path / "ray") == snapshot(tmp_path / "local")


def test_a_crash_a_hang_and_an_unseen_folder_are_told_apart(head, tmp_path):
    program = f"""
import os, shutil, time
from pathlib import Path
from engine.jobs import run
from engine.jobs.ray import on_ray

def work(task):
    time.sleep(100 * (task == "hang"))
    return os._exit(1) if task == "crash" else task

def outcomes(names, **options):
    job = run.Job(work, [run.Task(name, name) for name in names], in_order=True, **options)
    return [str(outcome) for _, outcome in run.run(job, 3)]

with on_ray({head!r}, []):
    print(outcomes(["1", "crash", "2"], shared_paths=[Path("gone")]))
    print(outcomes(["hang"], slowness=3 / run.TIMEOUT_SECONDS))
    shutil.rmtree("gone")
    outcomes(["1"], shared_paths=[Path("gone")])
"""
    (tmp_path / "gone").mkdir()
    ran = subprocess.run(
        [command()[0], "-c", program], cwd=tmp_path, env=os.environ | RAY_CLIENT, capture_output=True, text=True
    )
    assert "['1', 'crash: the worker process died twice on it', '2']\n['hang: no result after 3 s']" in ran.stdout
    assert f"cannot see {tmp_path / 'gone'}" in ran.stderr


def test_a_local_instance_is_private_and_ends_with_the_job(shots, whole, tmp_path):
    job = start(*SYNTH, "--shots", shots, "--out", tmp_path, "--ray", "local", env=os.environ)
    wait_until((tmp_path / "train").exists, job)
    members = job.children(recursive=True)
    assert listening_addresses(job) == {"127.0.0.1"}
    finish(job)
    assert snapshot(tmp_path) == whole
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(members, timeout=20)[1])


def test_a_wrong_address_is_named_at_once(shots):
    assert "HOST:PORT" in finish(start("detect", shots, "--ray", "nowhere"), 2)
    assert "cannot join" in finish(start("detect", shots, "--ray", f"127.0.0.1:{free_ports(1)[0]}"), 1)


def test_the_docs_example_runs_in_ray_data(head, tmp_path):
    write_video(tmp_path / "footage" / "cut.mp4", edit(30, 30)[0], crf=18)
    write_video(tmp_path / "footage" / "plain.mp4", edit(30)[0], crf=18)
    (example,) = (block for block in blocks_in(ROOT / "docs" / "corpus.md", "python") if "import ray" in block)
    program = example + "print([row['score'] > 0.5 for row in sorted(scored, key=lambda row: row['path'])])"
    environment = os.environ | RAY_CLIENT | {"RAY_ADDRESS": head}
    with ray_node(head):  # one core to read, and one for the actor
        printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment, timeout=120)
    assert b"[True, False]" in printed
