import engine
from tests.media import edit, write_video
from transitions.dataset.reader import Dataset
from transitions.labels import Segment, VideoLabels, write_label_file


def test_a_dataset_page_counts_marks_and_filters(tmp_path, run, page):
    engine.synth(6, out=tmp_path / "d", size="64x36", preset="paper", effects="wipeleft,effect:cut", workers=1)
    segments = [segment for row in Dataset(tmp_path / "d").index["segments"].to_pylist() for segment in row]
    run("inspect", tmp_path / "d", "--out", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert f"6 videos, {len(segments)} transitions" in page.inner_text("#summary")
    assert page.locator("article:visible").count() == len(segments)
    page.select_option("#type", "cut")
    cuts = [segment for segment in segments if segment["transition_type"] == "cut"]
    marked = page.locator("article:visible figure.main").all_inner_texts()
    assert sorted(map(int, marked)) == sorted(cut[end] for cut in cuts for end in ("start_frame", "end_frame"))


def test_misses_and_false_alarms_show_and_names_stay_text(tmp_path, run, page):
    name = "<img src=x onerror=alert(1)><!--<script>"
    write_video(tmp_path / "v" / f"{name}.mp4", edit(30, 30, 30)[0])
    for file, starts in (("truth", (29, 59)), ("found", (29, 75))):
        segments = [Segment.at_rate(start, start + 1, 25, "</script>") for start in starts]
        write_label_file(tmp_path / f"{file}.json", {name: VideoLabels(duration=3.6, segments=segments)})
    files = ("--labels", tmp_path / "truth.json", "--predictions", tmp_path / "found.json")
    run("inspect", tmp_path / "v", *files, "--out", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    for status, frames in (("miss", ["59", "60"]), ("false alarm", ["75", "76"]), ("found", ["29", "30"])):
        page.select_option("#status", status)
        marked = [page.locator(f"article:visible figure.{side}").all_inner_texts() for side in ("main", "other")]
        assert marked == [frames * (status != "false alarm"), frames * (status != "miss")]
    assert name in page.inner_text("article:visible")
    assert page.locator("img").count() == 0
