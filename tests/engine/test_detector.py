"""`engine.Detector`, in other people's pipelines."""

import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import engine
from tests.media import edit, write_video
from transitions.errors import InputError, UsageError
from transitions.picture import to_rgb


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    pictures = edit(30, 250, 20)[0]
    return write_video(tmp_path_factory.mktemp("video") / "v.mp4", pictures), np.stack(list(map(to_rgb, pictures)))


def cuts(result):
    return [(segment.end_frame, round(segment.end_time, 3)) for segment in result.segments]


CUTS = [(30, 1.2), (280, 11.2)]


def test_every_kind_of_source_gives_the_same(video):
    (path, frames), detector = video, engine.Detector()
    stream, timed = detector.stream(fps=25), detector.stream()
    for number, frame in enumerate(frames):
        stream.push(frame)
        timed.push(frame, seconds=100 + number / 25)
    results = [*map(detector, (path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes())))]
    results += [detector(each, fps=25) for each in (frames, iter(frames), torch.from_numpy(frames))]
    for result in (*results, stream.finish(), timed.finish()):
        assert cuts(result) == CUTS
        assert (result.frames, len(result.scores.change), result.duration) == (300, 300, pytest.approx(12))
        assert result.score > 0.9


def test_wrong_sources_name_their_fault(video):
    detector = engine.Detector()
    with pytest.raises(UsageError, match="fps="):
        detector(video[1])
    with pytest.raises(UsageError, match=r"shape \(3, 72, 128\)"):
        detector(video[1].transpose(0, 3, 1, 2), fps=25)
    with pytest.raises(UsageError, match="no frames"):
        detector([], fps=25)
    with pytest.raises(InputError, match="not a readable video"):
        detector(b"words")


def test_it_pickles_small_and_serves_threads(video):
    detector = engine.Detector(threshold=0.4)
    expected = detector(video[0]).scores.probabilities
    pickled = pickle.dumps(detector)
    assert len(pickled) < 300
    with ThreadPoolExecutor(4) as threads:
        for result in threads.map(pickle.loads(pickled), [video[0]] * 4):
            assert np.array_equal(result.scores.probabilities, expected)


class Clips(torch.utils.data.Dataset):
    def __init__(self, path):
        self.path, self.detector = path, engine.Detector()

    def __len__(self):
        return 2

    def __getitem__(self, number):
        return len(self.detector(self.path).segments)


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_it_works_in_a_data_loader_after_use_in_the_parent(video, start_method):
    clips = Clips(video[0])
    assert clips[0] == 2
    loader = torch.utils.data.DataLoader(clips, None, num_workers=1, multiprocessing_context=start_method, timeout=120)
    assert list(loader) == [2, 2]
