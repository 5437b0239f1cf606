import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.scoring import std
from trainer.scoring.bootstrap import intervals_95
from trainer.scoring.report import score
from trainer.scoring.spans import Spans
from transitions.labels import VideoLabels

TRUTH = {"clip_a": (12, [(2, 2.04), (7.4, 8.2)]), "clip_b": (8, [(3.16, 3.2)]), "clip_c": (20, [])}
FOUND = {"clip_a": (12, [(2, 2.04), (7.6, 8)]), "clip_b": (8, [(5, 5.04)]), "clip_c": (20, [(11, 11.04)])}


def spans(pairs):
    return [{"start_time": start, "end_time": end} for start, end in pairs]


def save(path, videos):
    path.write_text(
        json.dumps({name: {"duration": d, "segments": spans(pairs)} for name, (d, pairs) in videos.items()})
    )
    return path


def test_the_benchmarks_worked_example(tmp_path, run):
    # A reversed span and one with a null end, as the published files have, change nothing.
    truth = TRUTH | {"clip_b": (8, [(3.2, 3.16), (1, None)])}
    run(
        "eval",
        save(tmp_path / "t.json", truth),
        "--predictions",
        save(tmp_path / "p.json", FOUND),
        "--out",
        tmp_path / "out",
    )
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    rows = summary["per_tolerance"] | {"mean": summary["ttmean"]}
    assert len(rows) == 12
    for row in rows.values():
        assert [row[f"cl_{n}"] for n in ("tp", "fp", "fn", "precision", "recall", "f1")] == pytest.approx(
            [2, 2, 1, 0.5, 2 / 3, 4 / 7]
        )
        assert (row["abe_mabe"], row["abe_count"], row["fps"]) == (pytest.approx(0.1), 2, None)
    for name, expected in {
        "0.00": (0.44, 0.08, 0.44, 0.846153846, 0.5, 0.628571429),
        "0.25": (1.44, 1.08, 0.94, 0.571428571, 0.605042017, 0.587755102),
        "mean": (1.44, 1.08, 0.94, 0.607901380, 0.591028315, 0.593280111),
    }.items():
        assert [rows[name][f"tl_{n}"] for n in ("tp", "fp", "fn", "precision", "recall", "f1")] == pytest.approx(
            expected, abs=1e-9
        )
    (row,) = csv.DictReader((tmp_path / "out" / "p" / "tt0.25" / "t.csv").read_text().splitlines())
    assert (row["method_name"], float(row["tl_f1"]), row["fps"]) == ("p", rows["0.25"]["tl_f1"], "")
    assert (summary["by_length"]["normal"]["cl_f1"], summary["by_length"]["cut"]["cl_recall"]) == (1, 0.5)
    assert (summary["iou_f1"]["0.3"], summary["iou_f1"]["0.7"], summary["classic"]["f1"]) == pytest.approx(
        (4 / 7, 2 / 7, 4 / 7)
    )
    assert summary["interval_95"]["cl_f1"][0] <= 4 / 7 <= summary["interval_95"]["cl_f1"][1]


def test_ids_that_do_not_match_are_named(tmp_path, run):
    found = {"other": (1, []), "clip_a": (12, []), "clip_b": (8, [])}
    message = run(
        "eval", save(tmp_path / "t.json", TRUTH), "--predictions", save(tmp_path / "p.json", found), status=2
    ).stderr
    assert "only in the truth ('clip_c')" in message
    assert "only in the predictions ('other')" in message


def test_an_ignore_span_drops_only_predictions_that_touch_no_truth():
    truth = {"v": VideoLabels(duration=20, segments=spans([(5, 6)]), ignore=spans([(4, 9)]))}
    row = score(truth, {"v": VideoLabels(segments=spans([(5, 5.5), (8, 8.1), (15, 16)]))}, "m").ttmean
    assert (row["cl_tp"], row["cl_fp"], row["cl_fn"]) == (1, 1, 0)


def naive_prepare(given_spans, duration, t):
    def widen(start, end):
        if t == 0 and start == end:
            start, end = (
                (0, 0.04)
                if start < 0.02
                else (duration - 0.04, duration)
                if start > duration - 0.02
                else (start - 0.02, end + 0.02)
            )
        return tuple(min(max(x, 0), duration) for x in (start - t, end + t))

    def padded(start, end):
        return ((start + end) / 2 - 0.02, (start + end) / 2 + 0.02) if end - start < 0.04 else (start, end)

    unused, merged = sorted((widen(*sorted(span)) for span in given_spans), key=lambda span: span[0]), []
    while unused:
        seed, *later = unused
        unused = []
        for span in later:
            if max(padded(*seed)[0], padded(*span)[0]) <= min(padded(*seed)[1], padded(*span)[1]):
                seed = (min(seed[0], span[0]), max(seed[1], span[1]))
            else:
                unused.append(span)
        merged.append(seed)
    return merged


# A fine grid and short spans bring out touching, stand-ins and clamping.
SPANS = st.lists(
    st.builds(lambda at, length: (at / 200, (at + length) / 200), st.integers(0, 220), st.integers(-4, 14)), max_size=14
)


@given(SPANS, SPANS, st.sampled_from([0.0, 0.0, 0.05]))
@settings(max_examples=600)
def test_the_fast_scorer_equals_the_naive_one(true_spans, predicted_spans, t):
    true, predicted = naive_prepare(true_spans, 1.0, t), naive_prepare(predicted_spans, 1.0, t)
    assert std.prepare(true_spans, 1.0, t) == true
    pairs = [(i, j) for i, p in enumerate(predicted) for j, g in enumerate(true) if max(p[0], g[0]) <= min(p[1], g[1])]
    # Between two other videos, which must not disturb it.
    sides = Spans.of([predicted_spans, true_spans, []]), Spans.of([true_spans, predicted_spans, true_spans])
    counts = std.Counts(*std.count(*sides, np.ones(3), t)[1])
    assert (counts.cl_tp, counts.abe_count) == (min(len({i for i, _ in pairs}), len({j for _, j in pairs})), len(pairs))
    shared = sum(min(predicted[i][1], true[j][1]) - max(predicted[i][0], true[j][0]) for i, j in pairs)
    assert counts.tl_tp == pytest.approx(shared, abs=1e-12)


def test_a_paired_interval_sees_a_small_steady_gain_and_a_curve_follows_the_threshold():
    rng, truth, worse, better = np.random.default_rng(0), {}, {}, {}
    for video in map(str, range(30)):
        cuts = spans((second, second + 0.04) for second in range(1, 41, 2))
        found = [cut | {"score": 0.95} for cut in cuts[: rng.integers(2, 19)]]
        truth[video] = VideoLabels(duration=50, segments=cuts)
        worse[video] = VideoLabels(segments=found)
        better[video] = VideoLabels(segments=[*found, cuts[-1] | {"score": 0.6}])
    first, second = score(truth, worse, "worse"), score(truth, better, "better")
    assert second.interval_95["cl_f1"][0] < first.interval_95["cl_f1"][1]
    assert intervals_95(second.draws - first.draws)["cl_f1"][0] > 0.03
    recalls = [report.per_tolerance["0.10"]["cl_recall"] for report in (second, first)]
    assert [(point["threshold"], point["recall"]) for point in second.curve] == list(zip((0.6, 0.95), recalls))
