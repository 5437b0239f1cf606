"""Datasets in S3, on a real server."""

import json
import os
import shutil
import subprocess

import pytest

import engine
from tests.media import SMALL_NETWORK, command, edit, snapshot, without_exporting, write_video
from tests.servers import free_ports, seaweed, wait_until
from transitions.io.storage import locate

pytestmark = pytest.mark.xdist_group("s3")
OPTIONS = {"size": "64x36", "shard_size": 4, "workers": 1}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not (program := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on the PATH")
    with seaweed(program, tmp_path_factory.mktemp("weed")):
        yield


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_corpus_in_the_store_is_read(server, tmp_path):
    engine.synth(3, out="s3://bucket/corpus-dataset", **OPTIONS)
    assert len(engine.detect("s3://bucket/corpus-dataset").videos) == 3
    write_video(tmp_path / "in" / "a" / "v.mp4", edit(30, 30)[0])
    (tmp_path / "in" / "m.csv").write_text("path\na/v.mp4\n")
    locate("s3://bucket/corpus").fs.put(str(tmp_path / "in"), "bucket/corpus", recursive=True)
    for address in ("s3://bucket/corpus", "s3://bucket/corpus/m.csv"):
        assert [segment.frames for segment in engine.detect(address).videos["a/v"].segments] == [(29, 30)]


def stored(address):
    folder = locate(address)
    files = folder.fs.cat(folder.fs.find(folder.path))
    return {name[len(folder.path) + 1 :]: data for name, data in files.items() if "/." not in name}


@pytest.mark.parametrize("format", ["shards", "files"])
def test_a_killed_and_extended_job_gives_the_local_bytes(server, tmp_path, run, format):
    address = f"s3://bucket/{format}"
    engine.synth(3, out=address, format=format, **OPTIONS)
    flags = ("--size", "64x36", "--shard-size", 4, "--format", format, "--workers", 1)
    process = subprocess.Popen(command("synth", "--n", 20, "--out", address, *flags))
    wait_until((locate(address) / ".work" / "train-000001.parquet").exists, process)
    process.kill()
    process.wait()
    assert "has not finished" in run("inspect", address, "--verify", status=1).stdout
    for part in ("1/2", "2/2"):
        engine.synth(20, out=address, format=format, part=part, **OPTIONS)
    assert not list(tmp_path.iterdir())
    assert stored(address) == snapshot(engine.synth(20, out="local", format=format, **OPTIONS).folder)
    assert "All 20 samples are whole" in run("inspect", address, "--verify").stdout
    assert "seed was 0" in run("synth", "--n", 20, "--out", address, "--seed", 1, *flags, status=2).stderr


def test_relabel_mix_inspect_and_train(server, tmp_path, run):
    write_video(tmp_path / "public" / "v.mp4", edit(40, 40)[0])
    engine.synth(5, out="s3://bucket/synth", **OPTIONS)
    for out in ("s3://bucket/relabel", "local"):
        run("relabel", "public", "--out", out)
    assert stored("s3://bucket/relabel") == snapshot(tmp_path / "local")
    sources = {name: {"dataset": f"s3://bucket/{name}"} for name in ("synth", "relabel")}
    recipe = {
        "model": {"row_frames": 32, "architecture": SMALL_NETWORK},
        "data": {"sources": sources},
        "training": {"steps": 2, "batch_size": 2},
    }
    (tmp_path / "r.yaml").write_text(json.dumps(recipe))
    assert "6 train videos in s3://bucket/mixed" in run("mix", "r.yaml", "--out", "s3://bucket/mixed", "--chat").stdout
    assert "data:image/jpeg" in engine.inspect("s3://bucket/mixed", samples=2, workers=1).read_text()
    with without_exporting():
        assert (engine.train("r.yaml").model / "model.onnx").exists()


@pytest.mark.parametrize(
    ("bucket", "change", "cause"),
    [
        ("absent", {}, "no such bucket"),
        ("bucket", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "refused"),
        ("bucket", {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_ports(1)[0]}", "AWS_MAX_ATTEMPTS": "1"}, "connect"),
    ],
    ids=["bucket", "key", "server"],
)
def test_a_store_that_cannot_be_used_says_why(server, tmp_path, bucket, change, cause):
    call = command("synth", "--n", 1, "--out", f"s3://{bucket}/d")
    ran = subprocess.run(call, env=os.environ | change, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1), ran.stderr
    assert f"s3://{bucket}/d: " in ran.stderr
    assert cause in ran.stderr
    assert not list(tmp_path.iterdir())


def test_an_address_never_becomes_a_local_folder(shots, tmp_path, run):
    for name, out in (("split", "s3://b/clips"), ("detect", "s3://b/found.json"), ("shots", "gs://b/shots.csv")):
        assert "only datasets" in run(name, shots, "--out", out, status=2).stderr
    assert "an address is" in run("synth", "--n", 1, "--out", "hdfs://b/d", status=2).stderr
    assert not list(tmp_path.iterdir())
