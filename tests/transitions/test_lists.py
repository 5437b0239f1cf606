import pytest
from hypothesis import given
from hypothesis import strategies as st

from transitions.errors import InputError
from transitions.io.growing import GrowingTable
from transitions.io.outputs import Outputs
from transitions.sources.shot_list import ListedShot, listed_path, read_shot_list


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "path,start,end\na b.mp4,1.5,62\nc.mp4,,\n"),
        ("a.csv", "\ufeffMy shots;;\r\n\r\nEnd (s);Path;Start (s)\r\n62;a b.mp4;1,5\r\n;;\r\n;c.mp4;"),
        ("a.tsv", 'file\tnote\tstart_time\tend_time\n"a b.mp4"\tx\t0:01.5\t00:01:02\n c.mp4 \n'),
        ("a.jsonl", '{"Path": "a b.mp4", "start": 1.5, "end": "62"}\n\n{"path": "c.mp4", "end": null}\n'),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, newline="")
    assert read_shot_list(tmp_path / name) == [
        ListedShot(tmp_path / "a b.mp4", 1.5, 62),
        ListedShot(tmp_path / "c.mp4"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.mp4,1,2\n", "no header row"),
        ("path,start,end\na.mp4,3,2\n", "line 2: the end"),
        ("path,start,end\na.mp4,1,5,2,5\n", "line 2 has 5 cells"),
        ("path,start\na.mp4,soon\n", "line 2: 'soon' is not a time"),
        ("path,start_frame,end_frame\na.mp4,1,50\n", "line 2: the column 'start_frame' is not understood"),
        ("path,start,end,first_frame\na.mp4,1,2,25\nb.mp4,,,25\n", "line 3: the column 'first_frame'"),
        ("path,t0,t1\na.mp4,1,2\n", "the column 't0'"),
        ("path,Anfang,Ende\na.mp4,1.5,2\n", "the column 'Anfang'"),
        ("path,start,length\na.mp4,1,50\n", "the column 'length'"),
        ("path,start,num_frames\na.mp4,1,50\n", "the column 'num_frames'"),
        ("path,Start TC,End TC\na.mp4,00:00:01:05,00:00:03:00\n", "the column 'Start TC'"),
        ("path,timestamp\na.mp4,\"[['0:00:01', '0:00:05']]\"\n", "the column 'timestamp'"),
        ("path,end,duration\na.mp4,3,2\n", "the column 'duration' needs a start"),
        ("path;start_ms;end_ms\na.mp4;1,500;2,500\n", "could be thousands"),
    ],
)
def test_a_bad_list_is_refused_by_line(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_shot_list(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("header", "cells", "times"),
    [
        ("from,to", "1.5,4", (1.5, 4)),
        ("in_point,out_point", "1.5,4", (1.5, 4)),
        ("Start (secs),End (secs)", "1.5,4", (1.5, 4)),
        ("start_time_ms,end_time_ms", "1500,4000", (1.5, 4)),
        ("start,duration", "1.5,2.5", (1.5, 4)),
        ("clipStart,clipEnd,views", "1.5,4,900", (1.5, 4)),
        ("duration,width,height,num_frames,caption,uploaded", "9,640,360,225,a cat,2020-01-01", (0, None)),
    ],
)
def test_times_are_read_under_any_usual_heading(tmp_path, header, cells, times):
    (tmp_path / "a.csv").write_text(f"path,{header}\na.mp4,{cells}\n")
    assert read_shot_list(tmp_path / "a.csv") == [ListedShot(tmp_path / "a.mp4", *times)]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_any_name_survives_and_stays_text(tmp_path, suffix):
    shots = [
        ListedShot(tmp_path / name, 0.5, 2.0) for name in ("=cmd().mp4", "-a.mp4", "'=b.mp4", 'q",;.mp4', "動.mp4")
    ]
    shots.append(ListedShot(tmp_path / "caf\udce9.mp4", 1.0, 2.0))
    shots[-1].path.touch()
    path = tmp_path / f"list{suffix}"
    with GrowingTable(Outputs(tmp_path, "shots", False), path.name, {}, {}) as table:
        for file, start, end in shots:
            table.add({}, {"path": listed_path(file, path), "start": start, "end": end})
    assert read_shot_list(path) == shots
    assert "\n=" not in path.read_text()


@given(st.text(alphabet='path,;"\n\r\t\0 1.:e{}', max_size=60), st.sampled_from(["a.csv", "a.jsonl"]))
def test_no_text_crashes_the_reader(tmp_path_factory, text, name):
    (path := tmp_path_factory.getbasetemp() / name).write_text("path,start,end\n" * (name == "a.csv") + text)
    try:
        assert all(shot.start_seconds >= 0 for shot in read_shot_list(path))
    except InputError as error:
        assert error.file == str(path)
