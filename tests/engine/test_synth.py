import json
import re
import shutil
import subprocess
import sys
from itertools import islice

import av
import cv2
import numpy as np
import pytest

import engine
from engine.cli import main
from engine.reports.forecast import decoding_seconds
from tests.media import ffmpeg, read_pictures, read_records, read_sound, scene_pictures, write_video
from transitions.dataset.reader import Dataset, iterate
from transitions.labels import read_label_file
from transitions.picture import to_rgb
from transitions.sources.library import Reading

SMALL = {"size": "64x36", "workers": 1, "screen": False}


def test_frames_outside_labels_are_the_sources_own(shots, tmp_path, run):
    run(
        "synth",
        "--n",
        8,
        "--shots",
        shots,
        "--preset",
        "paper",
        "--size",
        "128x72",
        "--crf",
        0,
        "--format",
        "files",
        "--no-screen",
        "--out",
        tmp_path,
    )
    labels = read_label_file(tmp_path / "labels.json")
    assert len(labels) == 8
    for key, entry in labels.items():
        record, pictures = json.loads((tmp_path / f"{key}.json").read_text()), read_pictures(tmp_path / f"{key}.mp4")
        edges = [0, *(frame for segment in entry.segments for frame in segment.frames), len(pictures) - 1]
        assert entry.duration == len(pictures) / 25
        for shot, first, last in zip(record["shots"], edges[::2], edges[1::2], strict=True):
            shift = round(shot["start_time"] * 25) - shot["start_frame"]
            assert np.array_equal(
                pictures[first : last + 1], read_pictures(shots / shot["file"])[first + shift : last + shift + 1]
            )


def test_webdataset_and_hugging_face_load_it_even_when_it_starts_without_transitions(tmp_path):
    import datasets
    import webdataset

    config = {"shots": {"single_shot_share": 0.8}, "transitions": {"edge_shares": {"fade_in": 0, "fade_out": 0}}}
    engine.synth(30, out=tmp_path / "d", config=config, val_fraction=0.2, seed=12, **SMALL)
    everything = read_records(tmp_path / "d")
    assert not any(record.segments for record in [r for r in everything if r.split == "val"][:5])
    assert any(record.segments for record in everything)
    samples = list(webdataset.WebDataset(sorted(map(str, tmp_path.glob("d/*/*.tar"))), shardshuffle=False))
    assert [json.loads(sample["json"])["frames"] for sample in samples] == [record.frames for record in everything]
    loaded = datasets.load_dataset(str(tmp_path / "d"), cache_dir=str(tmp_path / "cache"))
    rows = [*loaded["train"], *loaded["validation"]]
    assert [len(row["json"]["segments"]) for row in rows] == [len(record.segments) for record in everything]
    assert rows[0]["mp4"]["bytes"] == samples[0]["mp4"]


def test_a_browser_plays_it(shots, tmp_path, page):
    engine.synth(1, shots=shots, out=tmp_path, format="files", audio=True, **SMALL)
    page.goto((video := next(tmp_path.glob("*.mp4"))).as_uri())
    page.wait_for_function("document.querySelector('video').readyState >= 2")
    assert page.evaluate("document.querySelector('video').videoWidth") == 64
    with av.open(video) as container:
        assert container.streams.video[0].codec_context.format.name == "yuv420p"


def test_sound_follows_the_picture(shots, tmp_path):
    engine.synth(6, shots=shots, out=tmp_path, format="files", preset="paper", audio=True, **SMALL)
    for row, record in zip(iterate(Dataset(tmp_path).index), read_records(tmp_path)):
        sound = read_sound(tmp_path / f"{row['key']}.mp4", record.frames * 1920)
        joins = [event for event in record.events if event.kind == "join"]
        firsts, lasts = [0, *(join.end_frame for join in joins)], [*(join.start_frame for join in joins), record.frames]
        for shot, first, last in zip(record.shots, firsts, lasts):
            for frame in (first + 1, last - 2):
                part, number = sound[frame * 1920 :][:1920], int(shot.file[0])
                if number == 5:
                    assert np.abs(part).max() < 0.02
                else:
                    assert np.abs(np.fft.rfft(part)).argmax() * 25 == 300 + 200 * number


def test_mixed_footage_stills_and_bad_files(shots, tmp_path, run):
    (folder := tmp_path / "in" / "deep").mkdir(parents=True)
    ffmpeg("-i", shots / "0.mp4", "-r", 60, "-s", "90x160", "-pix_fmt", "yuvj420p", folder / "-a b.c.MOV")
    cv2.imwrite(str(folder / "still.png"), to_rgb(scene_pictures("still", 1)[0]))
    shutil.copy(shots / "1.mp4", folder)
    write_video(folder / "short.mp4", scene_pictures("short", 20))
    (folder / "empty.mp4").touch()
    data = bytearray((shots / "5.mp4").read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    (folder / "rotten.mp4").write_bytes(data)
    run(
        "synth",
        "--n",
        12,
        "--shots",
        tmp_path / "in",
        "--size",
        "64x36",
        "--preset",
        "paper",
        "--no-screen",
        "--out",
        tmp_path / "d",
    )
    assert len(made := read_records(tmp_path / "d")) == 12
    assert {shot.file for record in made for shot in record.shots} == {"-a b.c.MOV", "still.png", "1.mp4"}
    skipped = (tmp_path / "d" / "skipped.csv").read_text()
    assert all(text in skipped for text in ("empty.mp4,the file is empty", "short.mp4", "rotten.mp4,damaged"))


def test_what_has_no_times_is_screened_and_listed_times_are_trusted(shots, tmp_path):
    write_video(tmp_path / "in" / "two.mp4", scene_pictures("one", 75) + scene_pictures("two", 75))
    shutil.copy(shots / "0.mp4", tmp_path / "in")
    (tmp_path / "list.csv").write_text("path,start,end\nin/two.mp4,0,6\nin/0.mp4,,\n")
    (tmp_path / "bare.csv").write_text("path,start,end,score\nin/two.mp4,,,3\nin/0.mp4,0,4,5\n")

    def crosses_the_cut(given):
        uses = [use for video in engine.stream(range(8), shots=given, preset="paper") for use in video.record.shots]
        return {use.start_time < 3 < use.end_time for use in uses if use.file == "two.mp4"}

    assert crosses_the_cut(tmp_path / "in") == crosses_the_cut(tmp_path / "bare.csv") == {False}
    assert crosses_the_cut(tmp_path / "list.csv") == {True}


def test_the_stream_yields_what_synth_writes(shots, tmp_path):
    engine.synth(4, shots=shots, out=tmp_path, crf=0, **SMALL)
    dataset = Dataset(tmp_path)
    for row, video in zip(iterate(dataset.index), islice(engine.stream(shots=shots, screen=False), 4), strict=True):
        sample = dataset.sample(row)
        assert video.segments == sample.record.segments
        assert np.array_equal(video.frames, [to_rgb(picture) for picture in read_pictures(sample.mp4)])


def test_a_users_effect_from_the_docs_works(tmp_path, run, pytestconfig):
    source = (pytestconfig.rootpath / "docs" / "effects.md").read_text().split("```python\n")[1].split("```")[0]
    (plugin := tmp_path / "mine.py").write_text(source)
    call = ("synth", "--n", 3, "--size", "64x36", "--plugin", plugin, "--effects", "checkers", "--out", tmp_path / "d")
    run(*call)
    assert {segment.transition_type for record in read_records(tmp_path / "d") for segment in record.segments} == {
        "checkers"
    }
    plugin.write_text(source.replace("randint(4,", "randint(5,"))
    assert "custom_effects.checkers" in run(*call, status=2).stderr


def test_a_dry_run_reports_and_writes_nothing(tmp_path, run):
    result = run("synth", "--n", 590, "--preset", "paper", "--size", "64x36", "--dry-run", "--out", tmp_path / "d")
    assert all(text in result.stdout for text in ("590 videos to make", "of disk", "gradual effect", "circleopen"))
    assert "built-in procedural scenes" in result.stderr
    assert not (tmp_path / "d").exists()


@pytest.mark.parametrize(
    "wrong", [("--size", "65x36"), ("--fps", "0"), ("--crf", 99), ("--effects", "wype"), ("--n", 0), ("--preset", "x")]
)
def test_a_wrong_call_exits_with_2(tmp_path, run, wrong):
    count = () if "--n" in wrong else ("--n", 1)
    assert str(wrong[1]) in run("synth", *count, "--out", tmp_path / "d", *wrong, status=2).stderr
    assert not (tmp_path / "d").exists()


def test_the_gallery_draws_every_effect(tmp_path, run):
    rows = len(run("effects", "--gallery", tmp_path / "g.png").stdout.splitlines()) - 1
    assert rows >= 59 + 15
    assert cv2.imread(str(tmp_path / "g.png")).shape[0] >= rows / 4 * 54


def test_help_loads_no_heavy_library_and_has_examples(run):
    code = "import sys, engine.cli; print(sorted({'numpy', 'av', 'cv2', 'pydantic', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
    assert all(f"  engine {name} " in run(name, "--help").stdout for name in main.commands)


def test_the_stream_works_inside_a_data_loaders_workers(shots):
    import torch

    class Videos(torch.utils.data.IterableDataset):
        def __iter__(self):
            return (
                len(video.frames)
                for video in engine.stream([torch.utils.data.get_worker_info().id], shots=shots, screen=False)
            )

    expected = [len(video.frames) for video in engine.stream(range(2), shots=shots, screen=False)]
    assert (
        list(
            torch.utils.data.DataLoader(
                Videos(), batch_size=None, num_workers=2, timeout=120, multiprocessing_context="fork"
            )
        )
        == expected
    )


def test_the_realistic_preset_varies_the_quality_unless_told_otherwise(tmp_path):
    def qualities(name, n, **options):
        config = {"shots": {"per_video": [2, 2], "max_seconds": 0.2}} | options.pop("config", {})
        engine.synth(n, out=tmp_path / name, size="360x360", format="files", config=config, workers=1, **options)
        return sorted(re.search(rb" (qp|crf)=\d+", file.read_bytes())[0] for file in (tmp_path / name).glob("*.mp4"))

    drawn = qualities("drawn", 8)
    assert len(set(drawn)) >= 5 and b" qp=24" <= drawn[0] < drawn[-1] <= b" qp=32"
    assert qualities("fixed", 1, config={"quantiser": None}) == [b" qp=20"]
    assert qualities("given", 1, crf=30) == [b" crf=30"]


def test_the_forecast_counts_cached_footage_once():
    trial = [Reading(frames=100, decoded_frames=100, decoding_seconds=1)]
    assert decoding_seconds(trial, 1000, footage_frames=500, cached_share=1) == pytest.approx(5)
    assert decoding_seconds(trial, 1000, footage_frames=500, cached_share=0) == pytest.approx(1000)
    assert decoding_seconds(trial, 10, footage_frames=10**7, cached_share=1) == pytest.approx(10, rel=0.01)
    assert decoding_seconds([Reading()], 10, footage_frames=0, cached_share=1) == 0
