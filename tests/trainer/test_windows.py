from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from trainer.detect.windows import Frame, Merger, Windowing, span, windows


def frames_at(times):
    return [Frame(number, seconds, None) for number, seconds in enumerate(times)]


def test_windows_last_ten_seconds_and_start_every_nine():
    found = windows(frames_at(n / 25 for n in range(600)), Windowing())
    assert [(window.frames[0].number, len(window.frames)) for window in found] == [(0, 250), (225, 250), (450, 150)]


@given(
    st.lists(st.tuples(st.integers(0, 200), st.sampled_from([1, 1, 2, 20, 60, 300])), max_size=12),
    st.sampled_from([0.1, 10, 25, 60, 1000]),
    st.sampled_from([Windowing(), Windowing(2, 2), Windowing(4, 1)]),
)
def test_a_perfect_detector_stays_perfect_across_windows(gaps_and_lengths, fps, windowing):
    edges = list(accumulate(number for pair in gaps_and_lengths for number in pair))
    truth = list(zip(edges[::2], edges[1::2]))
    frames, merger, found = frames_at(n / fps for n in range(max(edges, default=0) + 5)), Merger(), []
    for window in windows(frames, windowing):
        first, last = window.frames[0].number, window.frames[-1].number
        seen = [span(frames[max(a, first)], frames[min(b, last)]) for a, b in truth if max(a, first) < min(b, last)]
        found += merger.push(window, seen)
    assert [segment.frames for segment in found] == truth
