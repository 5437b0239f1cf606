"""What the commands make of broken clocks, odd tags, blanks and damage."""

import json
import re
from fractions import Fraction
from itertools import product
from random import Random

import av
import numpy as np
import pytest

import engine
from engine.reports.edit_lists import Timecode, format_edl
from engine.wiring.training_data import open_videos
from tests.media import (
    BATCHER,
    SIZE,
    edit,
    ffmpeg,
    read_pictures,
    read_records,
    read_rows,
    read_sound,
    read_times,
    scene_pictures,
    tone,
    write_video,
)
from trainer.detect.detection import Detection
from trainer.training.mix import RecentPieces, StoredSource
from trainer.training.recipe import Videos
from transitions.dataset.reader import Dataset
from transitions.labels import Segment, read_label_file
from transitions.picture import BLACK, WHITE, from_rgb, rgb, solid, to_rgb
from transitions.video import encoder
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.sound import sound_tracks


def joined(path, *options_of_second):
    """Four shots of 2 s in two MPEG-TS recordings, which part after 4 s. Each shot beeps after 1 s."""
    data, pictures = b"", edit(50, 50, 50, 50, seed="joined")[0]
    sound = tone(900, 4) * (np.arange(4 * 48000) % 96000 // 960 == 50)
    for part, options in ((pictures[:100], ()), (pictures[100:], options_of_second)):
        source = write_video(path.parent / ".source.mp4", part, sound=sound)
        ffmpeg("-i", source, "-crf", 10, "-g", 20, "-c:a", "aac", *options, path)
        data += path.read_bytes()
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("offset_seconds", [0, 600])
def test_a_clock_that_restarts_or_jumps(here, offset_seconds):
    video = joined(here / "v.ts", "-output_ts_offset", offset_seconds)
    result = engine.detect(video)
    assert (result.complete, result.videos["v"].duration) == (True, 8)
    clips = engine.split(video, out="clips").clips["v"]
    assert [(clip.start_seconds, clip.end_seconds) for clip in clips] == [(0, 2), (2, 4), (4, 6), (6, 8)]
    for clip in clips:
        loud = np.flatnonzero(np.abs(read_sound(here / clip.path, 96000)) > 0.1) / 48000
        assert (loud[0], loud[-1]) == pytest.approx((1, 1.02), abs=0.01)
    pictures = np.array([to_rgb(picture) for picture in read_pictures(video)])
    config = {"shots": {"min_source_seconds": 1, "single_shot_share": 1}}
    for made in engine.stream(range(12), shots=video, preset="paper", config=config, size=SIZE, cache_gb=0):
        first = round(made.record.shots[0].start_time * 25)
        assert first // 50 == (first + len(made.frames) - 1) // 50
        assert np.array_equal(made.frames, pictures[first : first + len(made.frames)])


@pytest.mark.parametrize(("change", "size"), [("crop=40:72,setsar=1", (40, 72)), ("setsar=3/4", (96, 72))])
def test_each_clip_keeps_its_shape(here, change, size):
    (here / "in").mkdir()
    video = joined(here / "in" / "v.ts", "-output_ts_offset", 4.08, "-vf", change)
    shapes = [read_pictures(here / clip.path)[0].shape for clip in engine.split(video, out="clips").clips["v"]]
    assert [(width, rows * 2 // 3) for rows, width in shapes] == [SIZE, SIZE, size, size]
    engine.relabel("in", out="r", crf=0)  # a lossy encode rings into the bars
    last = read_pictures(Dataset(here / "r").sample_at(0).mp4)[-1][:72]
    assert (last[:, : 60 - size[0] // 2] < 20).all()  # between bars, and not stretched


@pytest.mark.parametrize("time_base", [Fraction(1, 1000), Fraction(1, 120)])
def test_jittering_stamps_give_the_rate_that_the_frames_have(here, run, time_base):
    rng, video = Random(0), here / "in" / "v.mp4"
    video.parent.mkdir()
    with VideoWriter(video, SIZE, 1 / time_base, Encoding(), time_base=time_base) as writer:
        for number, picture in enumerate(edit(90, 90)[0]):
            writer.write(picture, (number + rng.uniform(-0.3, 0.3) * (0 < number < 179)) / 30)
    engine.relabel("in", out="r")
    assert [(record.fps, record.duration) for record in read_records(here / "r")] == [(30, 6)]
    run("detect", video, "--out", "v.edl")
    assert "00:00:03:00 00:00:06:00 00:00:03:00 00:00:06:00" in (here / "v.edl").read_text()
    videos = open_videos("v", Videos(videos=here / "in", labels=here / "r" / "relabelled" / "train.json"))
    assert StoredSource("s", videos, {1: 1}, RecentPieces(0)).draw(BATCHER, 500, 0.5, rng).fps == 30


def as_played(path):
    """The middle pixel, by the tag or else by the guess that players make."""
    with av.open(path) as container:
        frame = next(container.decode(video=0))
    is_709 = frame.colorspace == 1 or (frame.colorspace == 2 and frame.height >= 720)
    frame.colorspace = 1 if is_709 else 6
    return frame.to_ndarray(format="rgb24")[frame.height // 2, frame.width // 2].astype(int)


@pytest.mark.parametrize(("size", "matrix"), [("1280x720", "bt709"), ("320x180", "bt601")])
def test_an_untagged_video_plays_alike_in_every_clip(here, size, matrix):
    (here / "in").mkdir()
    graph = (
        f"color=0x20bf40:{size}:d=0.6,format=rgb24,drawgrid=w=50:h=50,scale=out_color_matrix={matrix},format=yuv420p"
    )
    ffmpeg("-f", "lavfi", "-i", f"{graph},setparams=colorspace=unknown", "-preset", "ultrafast", "in/v.mp4")
    engine.relabel("in", out="r", format="files")
    (clip,) = engine.split("in", out="clips").clips["v"]
    for path in (here / "in" / "v.mp4", here / clip.path, *here.glob("r/*.mp4")):
        assert as_played(path) == pytest.approx((32, 191, 64), abs=4), path


def test_every_colour_tag_is_read(here):
    source, tags = write_video(here / "v.mp4", edit(12, 12)[0]), []
    tags += [f"transfer_characteristics={value}" for value in (4, 8, 9, 10, 11, 12, 17)]
    tags += [f"matrix_coefficients={value}" for value in (0, 3, 4, 7, 8, 9, 10, 11, 12, 13, 14, 17)]
    tags += [f"colour_primaries={value}" for value in (3, 8, 9, 10, 12, 22)]
    (here / "in").mkdir()
    for tag in tags:
        ffmpeg("-i", source, "-c", "copy", "-bsf:v", f"h264_mp4toannexb,h264_metadata={tag}", f"in/{tag}.h264")
    result = engine.split("in", out="clips")
    assert (result.skipped, {len(clips) for clips in result.clips.values()}, len(result.clips)) == ([], {2}, len(tags))
    assert not engine.relabel("in", out="r").skipped


def test_ycgco_has_its_true_colours(here):
    red, green, blue = 200, 120, 40
    y, cg, co = (red + 2 * green + blue) / 4, (2 * green - red - blue) / 4, (red - blue) / 2
    picture = solid(SIZE, (round(16 + y * 219 / 255), round(128 + cg * 224 / 255), round(128 + co * 224 / 255)))
    tag = "h264_mp4toannexb,h264_metadata=matrix_coefficients=8"
    ffmpeg("-i", write_video(here / "v.mp4", [picture] * 2), "-c", "copy", "-bsf:v", tag, "v.h264")
    assert to_rgb(read_pictures(here / "v.h264")[0])[0, 0] == pytest.approx((red, green, blue), abs=3)


@pytest.mark.parametrize(
    ("fps", "timecode", "mode", "second_shot", "first_frame"),
    [
        (25, "10:00:00:00", "NON-DROP", "10:00:01:05 10:00:03:00", 900_000),
        (Fraction(30000, 1001), "01:00:59;15", "DROP", "01:01:00;17 01:01:02;02", 107_892 + 1785),
    ],
)
def test_edit_lists_use_the_sources_timecode(here, run, fps, timecode, mode, second_shot, first_frame):
    ffmpeg("-i", write_video(here / "v.mp4", edit(30, 45)[0], fps), "-c", "copy", "-timecode", timecode, "v.mov")
    for suffix in ("edl", "otio"):
        run("detect", "v.mov", "--out", f"v.{suffix}")
    assert all(
        text in (here / "v.edl").read_text() for text in (f"FCM: {mode} FRAME", f"C        {second_shot} 00:00:")
    )
    clips = json.loads((here / "v.otio").read_text())["tracks"]["children"][0]["children"]
    assert [clip["source_range"]["start_time"]["value"] for clip in clips] == [first_frame, first_frame + 30]
    assert clips[0]["media_reference"]["available_range"]["start_time"]["value"] == first_frame


@pytest.mark.parametrize("rate", [30, 60])
def test_drop_frame_timecode_skips_the_first_numbers_of_nine_minutes_in_ten(rate):
    rng = Random(rate)
    one_hour = [
        f"{minute:02d}:{second:02d};{number:02d}"
        for minute, second, number in product(range(60), range(60), range(rate))
        if second or number >= rate // 15 or minute % 10 == 0
    ]
    for frame in (*range(60 * rate - 5, 60 * rate + 5), *(rng.randrange(80_000 * rate) for _ in range(500))):
        hour, place = divmod(frame, len(one_hour))
        text = f"{hour:02d}:{one_hour[place]}"
        timecode = Timecode.of(Detection(segments=[], duration=1, frames=1, fps=rate / 1.001, timecode=text))
        assert (timecode.first_frame, timecode.format(frame)) == (frame, text)


def test_event_numbers_keep_to_three_digits(here):
    cuts = [Segment.at_rate(frame, frame + 1, 25) for frame in range(1, 2200, 2)]
    text = format_edl("t", {"v": Detection(segments=cuts, duration=88.08, frames=2202, fps=25)}, {"v": here / "v"})
    assert re.findall(r"^(\d+)  AX", text, re.MULTILINE) == [f"{n:03d}" for n in (*range(1, 1000), *range(1, 103))]


def test_an_edl_of_mixed_rates_is_refused_before_detection(here, run, monkeypatch):
    for fps in (25, 30):
        write_video(here / "in" / f"{fps}.mp4", edit(10)[0], fps)
    monkeypatch.setattr("engine.api.detect.run_over", lambda *_: pytest.fail("detected first"))
    assert "25.mp4 has 25 and in/30.mp4 has 30" in run("detect", "in", "--out", "v.edl", status=2).stderr


def test_clips_keep_every_sound_track(here):
    source = write_video(here / "source.mp4", edit(60, 60)[0], sound=tone(500, 4.8))
    tracks = ["-map", "0:v", "-map", "1:a", "-map", "0:a", "-metadata:s:a:1", "language=fra"]
    ffmpeg("-i", source, "-f", "lavfi", "-i", "anullsrc=d=4.8", *tracks, "-c:v", "copy", "v.mp4")
    for clip in engine.split("v.mp4", out="clips").clips["v"]:
        loudness = [np.abs(read_sound(here / clip.path, 48000, track)).max() for track in range(2)]
        assert (len(sound_tracks(here / clip.path)), loudness[0] < 0.01, loudness[1] > 0.2) == (2, True, True)
        with av.open(clip.path) as container:
            assert container.streams.audio[1].language == "fra"
    engine.synth(1, shots="v.mp4", out="d", size="64x36", audio=True, format="files")
    assert np.abs(read_sound(next(here.glob("d/*.mp4")), 48000)).max() > 0.2


def static(frames, repeats=1):
    rng = np.random.default_rng(0)
    grey = (rng.integers(0, 256, (72, 128, 1), np.uint8).repeat(3, 2) for _ in range(frames // repeats))
    return [picture for each in grey for picture in [from_rgb(each)] * repeats]


def signed(picture):
    picture[6:12, 8:30] = 235
    return picture


GAPS = {
    "black": [solid(SIZE, BLACK)] * 60,
    "white": [solid(SIZE, WHITE)] * 60,
    "green": [solid(SIZE, rgb(0, 160, 0))] * 60,
    "blue": [solid(SIZE, rgb(2, 6, 254))] * 60,
    "blue with a sign": [signed(solid(SIZE, rgb(0, 0, 200)))] * 60,
    "static": static(60),
    "static on threes": static(60, 3),
}


@pytest.mark.parametrize("gap", GAPS)
def test_a_blank_stretch_is_neither_a_clip_nor_a_shot(here, gap):
    video = write_video(here / "v.mp4", scene_pictures("one", 50) + GAPS[gap] + scene_pictures("two", 50), crf=20)
    clips = [(clip.start_seconds, clip.end_seconds) for clip in engine.split(video, out="clips").clips["v"]]
    for stretches in (clips, [shot[1:] for shot in engine.shots(video, min_seconds=0).shots]):
        (first_start, first_end), (second_start, second_end) = stretches
        assert (first_start, second_end) == (0, 6.4)
        assert 1.6 < first_end <= 2 < 4.4 <= second_start < 4.8


def test_a_white_flash_stays_in_its_clip(here):
    pictures = scene_pictures("one", 60)
    pictures[30] = solid(SIZE, WHITE)
    (clip,) = engine.split(write_video(here / "v.mp4", pictures), out="clips").clips["v"]
    assert (clip.first_frame, clip.last_frame) == (0, 59)


@pytest.fixture
def whole(here):
    """One shot of 6 s with a key frame every second, and the places of its packets."""
    source = write_video(here / "source.mp4", scene_pictures("one", 150))
    ffmpeg("-i", source, "-crf", 10, "-g", 25, "-movflags", "faststart", "whole.mp4")
    with av.open("whole.mp4") as container:
        return (here / "whole.mp4").read_bytes(), [(packet.pos, packet.size) for packet in container.demux()]


@pytest.mark.parametrize("suffix", ["csv", "json", "edl", "otio"])
def test_a_truncated_file_shows_in_every_output(here, run, whole, suffix):
    (here / "v.mp4").write_bytes(whole[0][: len(whole[0]) // 3])
    assert "header says 6.00 s" in run("detect", "v.mp4", "--out", f"v.{suffix}", status=1).stderr
    assert "header says 6.00 s" in (here / f"v.{suffix}").read_text()
    assert "header says 6.00 s" in run("detect", "v.mp4", status=1).stdout


def test_damage_is_never_clean(here, run, whole):
    data, (start, size) = whole[0], whole[1][60]
    (here / "v.mp4").write_bytes(data[:start] + bytes(size) + data[start + size :])
    run("shots", "v.mp4", "--out", "shots.csv", status=1)
    run("split", "v.mp4", "--out", "clips", status=1)
    for file, columns in (("shots.csv", ("start", "end")), ("clips/clips.csv", ("source_start", "source_end"))):
        rows = read_rows(here / file)
        times = [float(row[column]) for row in rows for column in columns]
        assert (times[0], 1.9 < times[1] <= 2.4, times[2:]) == (0, True, [3, 6])
        assert all("damaged data" in row["source_damage"] for row in rows)
    assert [read_times(path)[1] for path in here.glob("clips/*.mp4")] == [[], []]
    run("detect", "v.mp4", "--out", "v.json", status=1)
    assert (
        read_label_file(here / "v.json")["v"].damage == json.loads((here / "v.json").read_text())["v"]["damage"] != []
    )


@pytest.mark.parametrize("size", ["360x640", "64x36"])
def test_a_stock_preset_gives_the_same_bytes_with_any_number_of_workers(here, size):
    assert "cpu-independent=1" in encoder.Encoding(crf=20).x264_options(encoder.QUICK)["x264-params"]
    options = {"size": size, "x264_preset": "veryfast", "crf": 20, "config": {"shots": {"max_seconds": 0.6}}}
    one, two = (engine.synth(4, out=f"d{workers}", workers=workers, **options).folder for workers in (1, 2))
    assert [record.mp4_sha256 for record in read_records(one)] == [record.mp4_sha256 for record in read_records(two)]
