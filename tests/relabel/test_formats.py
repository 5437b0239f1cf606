import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relabel.audit import audit, frame_pairs
from relabel.formats import read_dataset
from relabel.formats.std import std_id
from relabel.public import Folder, PublicVideo
from transitions.errors import InputError, UsageError
from transitions.sources.inputs import footage_below

TIMES = np.arange(101) / 25
IN_SECONDS = {"duration": 4, "segments": [{"start_time": 1.96, "end_time": 2.0}]}
ONE_CUT = {
    "ClipShots": (
        "videos/train/-v.mp4",
        "annotations/train.json",
        '{"-v.mp4": {"transitions": [[49, 50]], "frame_num": 100.0}}',
    ),
    "AutoShot": ("original_videos/7.mp4", "kuaishou_v2.txt", "7.mp4 100\r\n49,50\r\n"),
    "BBC original": ("bbc_01.mp4", "annotations/shots/01_From_Pole_to_Pole.txt", "0\t48\n49\t98\n"),
    "BBC Zenodo": ("videos/bbc_01.mp4", "fixed/01-scenes.txt", "0\t49\n50\t99\n"),
    "RAI": ("1.mp4", "labels/1_gt.txt", "0 49\n\n50 99"),
    "STD": ("videos/v.mp4", "labels/clipshots_test/ground_truth.json", json.dumps({std_id("v"): IN_SECONDS})),
    "PySceneDetect": (
        "v.mp4",
        "v-Scenes.csv",
        "Timecode List:,00:00:02.000\nScene Number,Start Frame,End Frame\n1,1,50\n2,51,100\n",
    ),
    "TransNetV2": ("v.mp4", "v.mp4.scenes.txt", "0 49\n50 99\n"),
    "CSV frames": ("v.mp4", "cuts.csv", "video,start_frame,end_frame\nv,49,50\n"),
    "CSV seconds": ("a/v.mp4", "Cuts.CSV", "\ufeffMy cuts\r\nVideo;Start;End\r\n;;\r\na\\V.MP4;1,96;2\r\n"),
    "CSV point": ("v.mp4", "cuts.csv", "video,start_time,end_time\nv.mp4,2,2\n"),
    "label file": ("v.mp4", "labels.json", json.dumps({"v": IN_SECONDS})),
}


def read(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(Folder(root, root, list(footage_below(root))))


@pytest.mark.parametrize("kind", ONE_CUT)
def test_one_cut_is_the_same_boundary_in_every_format(tmp_path, kind):
    video_name, label_name, text = ONE_CUT[kind]
    (video,) = read(tmp_path, {video_name: "", label_name: text}).videos
    assert video.path == tmp_path / video_name
    assert frame_pairs(video, TIMES, None, []) == [(49, 50)]
    assert (video.split == "test") == kind.startswith(("BBC", "RAI", "STD"))


def test_autoshots_dialects_and_slips_are_repaired_and_reported(tmp_path):
    text = "1.mp4  90\n10,11 \n20.21\n30,,31,\n40,41\v50,51\n \n2.mp4\n[5,9]\n[20 21\n\n"
    text += "3.mp4.png\n622 623654 655\n\n2.mp4\n5 9\n20 21\n"
    dataset = read(tmp_path, {"kuaishou_v2.txt": text})
    assert [(video.name, video.split, video.spans) for video in dataset.videos] == [
        ("1", "unsplit", [(10, 11), (20, 21), (30, 31), (40, 41), (50, 51)]),
        ("2", "train", [(5, 9), (20, 21)]),
        ("3", "train", [(622, 623), (654, 655)]),
    ]
    lines = [int(finding.place.rpartition(":")[2]) for finding in dataset.findings[:-1]]
    assert lines == [1, 2, 3, 4, 5, 6, 9, 11, 12, 14]
    assert audit(dataset)["all"]["cuts"] == 8


def test_autoshots_test_list_is_read_without_unpickling(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    files = {
        "kuaishou_v2.txt": "1.mp4 9\n1,2\n2.mp4 9\n1,2\n",
        "gt_scenes_dict_baseline_v2.pickle": pickle.dumps({"2": Trap()}),
    }
    assert [video.split for video in read(tmp_path, files).videos] == ["train", "test"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("kuaishou_v2.txt", "1.mp4\n10,11\n12\n", "line 3"),
        ("scenes_1.txt", "0,4,9", "labels/<n>_gt.txt"),
        ("labels/1_gt.txt", "0 10\n11 x\n", "line 2"),
        ("cuts.csv", "video,start,end\nv,49,50\n", "frames or seconds"),
        ("cuts.csv", "video,start_frame,end_frame\nv,49.5,50\n", "line 2: '49.5' is not a frame"),
        ("cuts.csv", "video;start_frame;end_frame\nv;999;1,000\n", "line 2: '1,000' is not a frame"),
        ("annotations/train.json", '{"v.mp4": {"transitions": [[1]]}}', "v.mp4.transitions.0"),
    ],
)
def test_what_cannot_be_repaired_is_refused_by_place(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {name: text})


def test_faulty_pairs_are_repaired_and_reported():
    findings = []
    video = PublicVideo("v", "train", None, [(30, 20), (50, 50), (5, 6), (5, 6), (99, 100), (90, 140)], frame_count=100)
    assert frame_pairs(video, TIMES, None, findings) == [(5, 6), (20, 30), (49, 50), (90, 99)]
    assert len(findings) == 5
    assert frame_pairs(PublicVideo("v", "train", None, [(5, 6)], frame_count=99), TIMES, None, findings) == [(6, 7)]
    assert findings[-1].kind == "frame count disagrees"


@given(st.sampled_from(list(ONE_CUT.values())), st.integers(0, 80), st.text('0123456789,.;"[]{}-\n\v e', max_size=14))
def test_no_slip_crashes_a_reader(tmp_path_factory, example, place, slip):
    video_name, label_name, text = example
    try:
        videos = read(
            tmp_path_factory.mktemp("slip"), {video_name: "", label_name: text[:place] + slip + text[place:]}
        ).videos
    except InputError as error:
        assert error.file.endswith(label_name)
    else:
        assert all(0 <= start < end < 100 for video in videos for start, end in frame_pairs(video, TIMES, None, []))


HEADER = "video,split,start_frame,end_frame\n"


def labels_by_file(root, files):
    return {(v.split, v.path and v.path.relative_to(root).as_posix()): v.spans for v in read(root, files).videos}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"day2/clip.mp4": "", "a.csv": f"{HEADER}day1/clip.mp4,,1,2\nday2/clip.mp4,,5,6\n"},
            {("train", None): [(1, 2)], ("train", "day2/clip.mp4"): [(5, 6)]},
        ),
        (
            {"train/1.mp4": "", "test/1.mp4": "", "a.csv": f"{HEADER}1.mp4,train,1,2\n1.mp4,test,5,6\n"},
            {("train", "train/1.mp4"): [(1, 2)], ("test", "test/1.mp4"): [(5, 6)]},
        ),
        (
            {"train/1.mp4": "", "a.csv": f"{HEADER}1.mp4,train,1,2\n1.mp4,test,5,6\n"},
            {("train", "train/1.mp4"): [(1, 2)], ("test", None): [(5, 6)]},
        ),
        (
            {"test/1.mp4": "", "a.csv": f"{HEADER}1.mp4,train,1,2\n"},
            {("train", None): [(1, 2)], ("test", "test/1.mp4"): None},
        ),
        (
            {"day1/x.mp4": "", "day2/v.mp4": "", "day1/v.scenes.txt": "0 1\n2 9\n"},
            {("train", None): [(1, 2)], ("train", "day1/x.mp4"): None, ("train", "day2/v.mp4"): None},
        ),
        (
            {"v.mp4": "", "sub/v.mp4": "", "a.csv": f"{HEADER}v,,1,2\nD:\\\\old\\\\sub\\\\v.mp4,,5,6\n"},
            {("train", "v.mp4"): [(1, 2)], ("train", "sub/v.mp4"): [(5, 6)]},
        ),
        ({"v.mp4": "", "truth.json": json.dumps({"v": IN_SECONDS})}, {("train", "v.mp4"): [(1.96, 2.0)]}),
        ({"v.mp4": "", "test.csv": "clip,start_frame,end_frame\nv,1,2\n"}, {("test", "v.mp4"): [(1, 2)]}),
        ({"v.mp4": "", "a.csv": "video,subset,start_frame,end_frame\nv,Test,1,2\n"}, {("test", "v.mp4"): [(1, 2)]}),
    ],
)
def test_labels_go_to_their_own_video_or_to_none(tmp_path, files, expected):
    assert labels_by_file(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"day1/v.mp4": "", "day2/v.mp4": "", "a.csv": f"{HEADER}v,,1,2\n"}, "could be .*day1.* or .*day2"),
        ({"v.mp4": "", "a.csv": f"{HEADER}day1/v.mp4,,1,2\nday2/v.mp4,,5,6\n"}, "labelled 2 times"),
        ({"v.mp4": "", "a.csv": f"{HEADER}v,train,1,2\nv,test,5,6\n"}, "labelled 2 times"),
        ({"v.mp4": "", "a.csv": f"{HEADER}v.mp4,,1,2\nv.avi,,5,6\n"}, "labelled 2 times"),
    ],
)
def test_no_guess_is_made_between_videos(tmp_path, files, message):
    with pytest.raises((InputError, UsageError), match=message):
        read(tmp_path, files)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("shots.csv", "path,start,end\nv.mp4,0.0,1.96\n", "a shot list"),
        ("scenes.csv", "video,start_frame,end_frame\nv,0,49\nv,50,99\n", "they are shots"),
        ("notes.csv", "caf\xe9;1\n".encode("cp1252"), "not UTF-8"),
        ("other.csv", "name,first,last\nv,1,2\n", "lacks the columns"),
        ("found.json", json.dumps({"v": {"segments": [{"start_time": 1, "end_time": 2, "score": 0.9}]}}), "detector"),
        ("info.json", "[1, 2]", "not a label file"),
        ("broken.json", "{1, 2", "not valid JSON"),
        ("cuts.xlsx", "x", "no known label format"),
    ],
)
def test_what_is_not_read_as_labels_is_named(tmp_path, name, content, reason):
    dataset = read(tmp_path, {"v.mp4": "", "w.mp4": "", "w.csv": f"{HEADER}w,,1,2\n", name: content})
    assert [video.spans for video in dataset.videos] == [[(1, 2)], None]
    ((place, kind, detail),) = dataset.findings
    assert (place, kind, reason in detail) == (str(tmp_path / name), "file not read", True)
