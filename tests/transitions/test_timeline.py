"""One clock: over containers and broken clocks, frames, times, sound, duration and rate agree, however one reads."""

from fractions import Fraction
from functools import cache
from itertools import pairwise
from random import Random

import av
import numpy as np
import pytest

from tests.media import ffmpeg, read_sound, read_times, write_video
from transitions.picture import Size, solid
from transitions.video import reader as reader_module
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.reader import VideoReader
from transitions.video.sound import SoundReader, sound_tracks

SIZE = Size(64, 96)
H264 = "-c:v libx264 -crf 12"
KINDS = {
    "h264.ts": f"{H264} -c:a aac",
    "open-gop.ts": f"{H264} -x264-params open-gop=1:b-adapt=0 -c:a mp2",
    "hevc.ts": "-c:v libx265 -crf 12 -x265-params log-level=none:pools=none -c:a aac",
    "mpeg2.ts": "-c:v mpeg2video -q:v 2 -bf 2 -c:a ac3",
    "mpeg2.mpg": "-c:v mpeg2video -q:v 2 -bf 2 -c:a mp2",
    "h264.mkv": f"{H264} -c:a aac",
    "live.webm": "-c:v libvpx -b:v 500k -live 1 -c:a libopus",
    "raw.h264": f"{H264} -an",
    "open-gop.hevc": "-c:v libx265 -crf 12 -x265-params log-level=none:pools=none -an",
    "raw.m2v": "-c:v mpeg2video -q:v 2 -bf 2 -an",
    "h264.mp4": f"{H264} -c:a aac",
    "fragments.mp4": f"{H264} -an -movflags frag_keyframe+empty_moov+default_base_moof",
    "h264.flv": f"{H264} -c:a aac",
    "h264.avi": f"{H264} -an",
    "mpeg4.avi": "-c:v mpeg4 -q:v 2 -bf 2 -an",
    "theora.ogv": "-c:v libtheora -q:v 10 -c:a libvorbis",
    "wmv.wmv": "-c:v wmv2 -q:v 2 -an",
}
JOINABLE = list(KINDS)[:10]


def numbered(number):
    """A picture whose two halves spell a number, above noise that gives its packet a usual size."""
    picture = solid(SIZE, (0, 128, 128))
    picture[:48, :32], picture[:48, 32:] = 20 + 10 * (number // 20), 20 + 10 * (number % 20)
    picture[56:96] = np.random.default_rng(number).integers(60, 200, (40, 64))
    return picture


def number_of(frame):
    luma = frame.raw.to_ndarray(format="yuv420p")[:48]
    high, low = (round((half.mean() - 20) / 10) for half in (luma[:, 4:28], luma[:, 36:60]))
    return 20 * high + low


def recording(folder, kind, numbers, gop, offset_seconds):
    """At 25 fps, with a beep at its frame 10."""
    sound = np.zeros((2, len(numbers) * 1920), "f4")
    sound[:, 19200:20160] = 0.5 * np.sin(np.arange(960) / 8)
    source = write_video(folder / "source.mp4", [numbered(number) for number in numbers], sound=sound)
    ffmpeg("-i", source, *KINDS[kind].split(), "-g", gop, "-output_ts_offset", offset_seconds, folder / kind)
    return (folder / kind).read_bytes()


def assert_seeks_agree(path, rng):
    """Returns each frame's number and time."""
    with VideoReader(path) as reader:
        whole = [(number_of(frame), frame.seconds) for frame in reader.frames()]
        assert not reader.damage
    with VideoReader(path, strict=True) as reused:
        for _ in range(6):
            seconds = rng.choice((rng.choice(whole)[1], rng.uniform(0, whole[-1][1])))
            reader_module._timelines.clear()
            with VideoReader(path, strict=True) as fresh:
                for reader in (fresh, reused):
                    sought = [(number_of(frame), frame.seconds) for frame in reader.frames(seconds)]
                    assert sought == whole[-len(sought) :]
                    assert sought[0][1] <= seconds
    return whole


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_any_seek_gives_the_frames_and_times_of_reading_from_the_start(tmp_path, monkeypatch, kind, seed):
    rng = Random(f"{kind}/{seed}")
    if seed == 1:  # as a large file is read
        monkeypatch.setattr(reader_module, "_ALWAYS_SCANNED_BYTES", 0)
    lengths = [rng.randint(20, 70) for _ in range(rng.randint(2, 4) if kind in JOINABLE else 1)]
    edges = np.cumsum([0, *lengths]).tolist()
    offsets = [0, 0, 0.3, 600, 20000] if kind.endswith((".ts", ".mpg")) else [0]
    # A gap of up to 10 s is a pause, and stays; these all restart or jump further.
    parts = [
        recording(tmp_path, kind, range(*pair), rng.choice((5, 12, 30)), rng.choice(offsets))
        for pair in pairwise(edges)
    ]
    (path := tmp_path / f"joined-{kind}").write_bytes(b"".join(parts))

    times, damage = read_times(path)
    if kind == "h264.mkv" and len(times) < edges[-1]:  # FFmpeg does not always find the next Matroska file
        assert "can be read" in damage[0]
        return
    numbers, times = zip(*assert_seeks_agree(path, rng))
    assert numbers == tuple(range(edges[-1]))
    assert times == pytest.approx([number / 25 for number in numbers], abs=2e-3)
    with VideoReader(path) as reader:
        assert (reader.fps, reader.duration_seconds) == (25, pytest.approx(edges[-1] / 25, abs=2e-3))
    for first, stop in pairwise(edges) if sound_tracks(path) else ():
        with SoundReader(path, sound_tracks(path)[0]) as sought:
            own = sought.read(first * 1920, (stop - first) * 1920)[0]
        for sound in (own, read_sound(path, edges[-1] * 1920)[first * 1920 : stop * 1920]):
            loud = np.flatnonzero(np.abs(sound) > 0.2) / 48000
            assert (loud[0], loud[-1]) == pytest.approx((0.4, 0.42), abs=0.025)


@cache
def jittered(fps, seed):
    rng = Random(seed)
    return [0, *(round((number + rng.uniform(-0.35, 0.35)) / fps, 3) for number in range(1, 150))]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("fps", [15, 25, 30, 60])
def test_jitter_changes_neither_the_rate_nor_the_times(tmp_path, monkeypatch, fps, suffix):
    monkeypatch.setattr(reader_module, "_ALWAYS_SCANNED_BYTES", 0)
    times = jittered(fps, suffix)
    options = {"time_base": Fraction(1, 1000)}
    with VideoWriter(tmp_path / "source.mp4", SIZE, Fraction(1000), Encoding(crf=5), **options) as writer:
        for number, seconds in enumerate(times):
            writer.write(numbered(number), seconds)
    ffmpeg("-i", tmp_path / "source.mp4", "-c", "copy", path := tmp_path / f"v.{suffix}")
    assert assert_seeks_agree(path, Random(fps)) == list(enumerate(times))
    with VideoReader(path) as reader:
        assert float(reader.fps) == pytest.approx(fps, rel=0.002)
        assert reader.duration_seconds == pytest.approx(150 / fps, abs=0.7 / fps)


def test_a_long_pause_in_an_mp4_is_no_jump(tmp_path):
    times = [0, 0.04, 0.08, 600, 600.04]
    with VideoWriter(tmp_path / "v.mp4", SIZE, Fraction(25), Encoding()) as writer:
        for number, seconds in enumerate(times):
            writer.write(numbered(number), seconds)
    assert read_times(tmp_path / "v.mp4") == (times, [])


def test_stamps_that_ignore_the_b_frames_are_put_in_order(tmp_path):
    recording(tmp_path, "raw.h264", range(60), 20, 0)
    with av.open(tmp_path / "raw.h264") as raw, av.open(tmp_path / "v.mp4", "w") as copy:
        stream = copy.add_stream_from_template(raw.streams.video[0])
        for number, packet in enumerate(packet for packet in raw.demux() if packet.size):
            packet.pts = packet.dts = number * packet.duration
            packet.stream = stream
            copy.mux(packet)
    assert assert_seeks_agree(tmp_path / "v.mp4", Random(0)) == [(number, number / 25) for number in range(60)]


def test_a_recording_with_other_stream_numbers_is_read_and_one_that_cannot_be_is_reported(tmp_path):
    first = recording(tmp_path, "h264.ts", range(30), 10, 0)
    ffmpeg("-i", tmp_path / "h264.ts", "-c", "copy", "-mpegts_start_pid", 500, tmp_path / "other.ts")
    (tmp_path / "v.ts").write_bytes(first + (tmp_path / "other.ts").read_bytes())
    with VideoReader(tmp_path / "v.ts") as reader:
        numbers = list(map(number_of, reader.frames()))
    assert numbers[:28] == numbers[numbers.index(0, 1) :][:28] == list(range(28))
    (tmp_path / "v.mp4").write_bytes(recording(tmp_path, "fragments.mp4", range(30), 10, 0) * 2)
    assert "fragments overlap" in read_times(tmp_path / "v.mp4")[1][0]
    ffmpeg("-f", "lavfi", "-i", "testsrc=320x180:25:d=1", "-q:v", 1, tmp_path / "v.flv")
    (tmp_path / "v.flv").write_bytes((tmp_path / "v.flv").read_bytes() * 2)
    times, damage = read_times(tmp_path / "v.flv")
    assert len(times) == 50 or damage == ["only its first 50% can be read"]


def test_a_broadcast_that_starts_between_key_frames_is_not_damaged(tmp_path):
    data = recording(tmp_path, "open-gop.ts", range(100), 12, 0)
    (path := tmp_path / "v.ts").write_bytes(data[len(data) // 188 // 3 * 188 :])
    numbers, times = zip(*assert_seeks_agree(path, Random(0)))
    assert numbers == tuple(range(numbers[0], 100))
    assert times == pytest.approx([number / 25 for number in range(len(times))])


@pytest.mark.parametrize("kind", ["h264.mp4", "h264.mkv", "h264.ts", "mpeg4.avi", "mpeg2.mov", "hevc.mp4"])
def test_a_zeroed_packet_and_a_lost_end_are_damage_in_any_container(tmp_path, monkeypatch, kind):
    monkeypatch.setitem(KINDS, "mpeg2.mov", "-c:v mpeg2video -q:v 2 -movflags faststart")
    monkeypatch.setitem(KINDS, "hevc.mp4", f"{KINDS['hevc.ts']} -movflags faststart")
    monkeypatch.setitem(KINDS, "h264.mp4", f"{H264} -movflags faststart")
    data, path = recording(tmp_path, kind, range(75), 25, 0), tmp_path / kind
    with av.open(path) as container:
        packet = [packet for packet in container.demux(video=0) if packet.size][30]
    start = packet.pos + {"h264.mkv": 4, "h264.ts": 30}.get(kind, 0)
    path.write_bytes(data[:start] + bytes(packet.size) + data[start + packet.size :])
    with VideoReader(path) as reader:
        trusted = [(number_of(frame), frame.seconds) for frame in reader.frames() if not frame.is_damaged]
        assert len(reader.damage) == 1
    assert 45 <= len(trusted) < 74
    assert all(seconds == pytest.approx(number / 25) for number, seconds in trusted)
    path.write_bytes(data[: len(data) // 3 | 1])
    assert read_times(path)[1]
