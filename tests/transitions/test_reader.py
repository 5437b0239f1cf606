from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest

from tests.media import SIZE, ffmpeg, read_pictures, read_times, scene_pictures, write_video
from transitions.errors import InputError
from transitions.picture import Size, mean_difference, to_rgb
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.normalise import Normaliser
from transitions.video.reader import TimedFrame, VideoReader, at_constant_rate


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("reader") / "clean.mp4", scene_pictures("reader", 75))


def test_times_follow_the_time_stamps(tmp_path):
    times = [n / 10 for n in range(10)] + [1 + n / 60 for n in range(60)]
    with VideoWriter(tmp_path / "v.mp4", SIZE, Fraction(60), Encoding(), time_base=Fraction(1, 600)) as writer:
        for picture, seconds in zip(scene_pictures("v", 70), times):
            writer.write(picture, seconds)
    assert read_times(tmp_path / "v.mp4")[0] == pytest.approx(times)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("late.mp4", ["-output_ts_offset", 10]),
        ("stream.ts", ["-g", 12]),
        ("b-frames.avi", ["-c:v", "mpeg4", "-bf", 2, "-q:v", 2]),
        ("live.mkv", ["-live", 1, "-g", 12]),
        ("raw.h264", []),
        ("-we ird's 動画 %d.v1.mp4", ["-metadata", "title=\udcff\udcfe"]),
    ],
)
def test_every_frame_is_read_and_seeking_gives_the_same_frames(clean, tmp_path, name, options):
    ffmpeg("-i", clean, *options, tmp_path / name)
    times, damage = read_times(tmp_path / name)
    assert times == pytest.approx([n / 25 for n in range(75)], abs=1e-3)
    assert not damage
    with VideoReader(tmp_path / name, strict=True) as reader:
        assert reader.duration_seconds == pytest.approx(3, abs=0.01)
        sought = next(at_constant_rate(reader.frames(1.6), Fraction(25), 1.6))
    assert np.array_equal(sought.raw.to_ndarray(), read_pictures(tmp_path / name)[40])


@pytest.mark.parametrize(
    "options",
    [
        ["-pix_fmt", "yuv420p10le"],
        ["-vf", "scale=out_range=pc", "-color_range", "pc"],
        ["-vf", "colorspace=iall=smpte170m:all=bt709:fast=1", "-colorspace", "bt709"],
        ["-vf", "scale=64:72,setsar=2"],
        ["-vf", "scale=flags=accurate_rnd+full_chroma_int,format=rgb24", "-c:v", "png"],
    ],
)
def test_the_picture_is_as_a_player_shows_it(clean, tmp_path, options):
    ffmpeg("-i", clean, "-frames:v", 2, "-crf", 0, *options, tmp_path / "v.mov")
    assert mean_difference(read_pictures(tmp_path / "v.mov")[0], read_pictures(clean)[0]) < 1


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [[], ["-display_hflip"]])
def test_rotation_matches_ffmpeg(clean, tmp_path, degrees, flip):
    ffmpeg("-display_rotation", degrees, *flip, "-i", clean, "-c", "copy", tmp_path / "tagged.mp4")
    ffmpeg("-i", tmp_path / "tagged.mp4", "-frames:v", 1, "-crf", 0, tmp_path / "upright.mp4")
    assert np.array_equal(read_pictures(tmp_path / "tagged.mp4")[0], read_pictures(tmp_path / "upright.mp4")[0])


def test_interlaced_video_shows_no_combing(tmp_path):
    moving = "color=black:128x72:50,geq=lum='if(lt(X,N*8),235,16)':cb=128:cr=128,interlace=lowpass=0"
    ffmpeg("-f", "lavfi", "-i", moving, "-frames:v", 4, "-flags", "+ildct", "-crf", 1, tmp_path / "v.mp4")
    assert np.abs(np.diff(read_pictures(tmp_path / "v.mp4")[2][:72].astype(int), axis=0)).max() < 20


def test_another_shape_is_cropped_not_squeezed(clean):
    with VideoReader(clean) as reader:
        square = Normaliser(Size(72, 72))(next(reader.frames()))
    assert np.array_equal(to_rgb(square), to_rgb(read_pictures(clean)[0])[:, 28:100])


def test_cover_art_is_not_the_video(clean, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=red:640x640", "-frames:v", 1, tmp_path / "art.png")
    art_first = ["-map", 0, "-map", 1, "-c", "copy", "-disposition:0", "attached_pic"]
    ffmpeg("-i", tmp_path / "art.png", "-i", clean, *art_first, tmp_path / "v.mp4")
    assert len(read_pictures(tmp_path / "v.mp4")) == 75


def test_empty_theora_packets_repeat_a_frame(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=gray:64x48:25:d=2", "-c:v", "libtheora", "-q:v", 10, tmp_path / "v.ogv")
    assert read_times(tmp_path / "v.ogv")[0] == pytest.approx([n / 25 for n in range(50)])


def test_a_damaged_packet_is_reported_and_later_frames_keep_their_times(clean, tmp_path):
    with av.open(clean) as container:
        packet = next(islice(container.demux(), 30, None))
    data = bytearray(clean.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    (tmp_path / "v.mp4").write_bytes(data)
    times, damage = read_times(tmp_path / "v.mp4")
    assert times[-1] == pytest.approx(74 / 25)
    assert damage == ["damaged data near 1.20 s"]


def test_a_truncated_download_is_read_as_far_as_it_goes(clean, tmp_path):
    ffmpeg("-i", clean, "-c", "copy", "-movflags", "faststart", path := tmp_path / "v.mp4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    times, damage = read_times(path)
    assert 20 < len(times) < 50
    assert "header says 3.00 s" in damage[-1]


def test_ninety_minutes_at_film_rate_do_not_drift():
    fps = Fraction(24000, 1001)
    frames = (TimedFrame(n * 1001 / 24000, (n + 1) * 1001 / 24000, n) for n in range(130_000))
    assert [frame.raw for frame in at_constant_rate(frames, fps)] == list(range(130_000))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"not a video", "not a readable video"),
        (b"ffconcat version 1.0\nfile other.mp4\n", "not a readable video"),
        (b"YUV4MPEG2 W8200 H4400 F25:1 C420\nFRAME\n", "8K"),
    ],
)
def test_unusable_files_are_refused_by_name(tmp_path, content, reason):
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.mp4.*{reason}"):
        read_times(tmp_path / "bad.mp4")
