"""Commands that find transitions, and score what was found."""

from collections import Counter
from typing import Any

import click

import engine
from engine.cli import options

_INPUTS = """An INPUT is a video, a folder, a manifest (CSV, TSV, JSONL, Parquet or text), a WebDataset tar, one of our
datasets, or an fsspec address of any of those."""


def _require_complete(counts: Counter[str], complete: bool) -> None:
    if counts["failed"]:
        raise click.ClickException(f"{counts['failed']:,} of the files could not be read")
    if not complete:
        raise click.ClickException("the output is incomplete: see above for damage, or windows with no readable answer")


@click.command(cls=options.Command, epilog=_INPUTS)
@click.argument("videos", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--out",
    type=options.PATH,
    help="A row per video (.parquet, .jsonl), a label file (.json), a table (.csv), or an edit list (.otio, .edl).",
)
@options.column
@click.option("--threshold", default=0.5, help="The least score of a transition. Lower finds more.")
@click.option("--scores", type=options.PATH, help="A folder for each video's per-frame scores.")
@options.model
@options.prompt_file
@options.windows_per_batch
@options.window
@options.stride
@options.workers
@options.ray
@options.part
@options.overwrite
def detect(**settings: Any) -> None:
    """Find the transitions in videos.

    \b
    Examples:
      engine detect film.mp4
      engine detect footage/ --out transitions.json
      engine detect manifest.csv --out results.parquet
    """
    from engine.reports.exports import format_detections

    result = engine.detect(**settings, collect=False)
    counts = result.counts
    examined = counts["ok"] + counts["damaged"]
    if settings["out"] and (examined or not counts["failed"]):
        found = f"{counts['transitions']:,} transitions in {examined:,} videos"
        click.echo(f"{found}, of which {examined - counts['flagged']:,} have none, written to {settings['out']}")
    elif result.videos:
        click.echo(format_detections(result.videos))
    _require_complete(counts, result.complete)


@click.command(cls=options.Command, epilog=_INPUTS)
@click.argument("videos", nargs=-1, required=True, metavar="INPUT...")
@click.option("--out", type=options.PATH, required=True, help="The folder for the clips.")
@options.column
@click.option("--detections", type=options.FILE, help="What `engine detect` wrote, or a label file, to split by.")
@options.caution
@click.option("--margin", "margin_seconds", default=0.0, help="Further seconds to leave out beside a transition.")
@click.option("--min-seconds", default=0.0, help="Drop shorter clips.")
@click.option("--max-seconds", type=float, help="Cut longer shots into pieces.")
@click.option("--copy", is_flag=True, help="Encode nothing: keep the whole GOPs inside each shot.")
@click.option("--max-size", metavar="SIZE", help="Shrink to this shorter side, such as 720, or box, such as 1280x720.")
@click.option("--fps", metavar="RATE", help="Give the clips this constant frame rate.")
@click.option("--sdr", is_flag=True, help="Make 10-bit video 8-bit, and tone-map HDR.")
@click.option("--crf", type=int, help="x264 quality; 0 is lossless.  [default: a constant quantiser, as good as 17]")
@click.option("--x264-preset", help="A stock x264 preset, such as veryfast, for smaller files.")
@click.option(
    "--format",
    type=click.Choice(["files", "shards"], case_sensitive=False),
    default="files",
    help="Loose clips, or WebDataset tars.",
)
@click.option("--shard-mb", default=1000.0, help="The size at which a shard is closed.")
@options.model
@options.prompt_file
@options.windows_per_batch
@options.workers
@options.ray
@options.part
@options.overwrite
def split(**settings: Any) -> None:
    """Write the clean shots of videos as clips.

    \b
    Examples:
      engine split footage/ --out clips --min-seconds 2
      engine split manifest.csv --out shards --format shards --max-size 720
    """
    result = engine.split(**settings, collect=False)
    counts, totals = result.counts, result.totals
    click.echo(f"{counts['clips']:,} clips from {counts['ok'] + counts['damaged']:,} videos in {settings['out']}")
    if seconds := totals.get("seconds"):
        click.echo(f"They keep {totals['kept']:,.1f} s of {seconds:,.1f} s ({totals['kept'] / seconds:.0%}).")
        if settings["copy"] and (clean_seconds := totals["kept"] + totals["lost_to_copying"]):
            lost = f"{totals['lost_to_copying']:,.1f} s, or {totals['lost_to_copying'] / clean_seconds:.0%}"
            click.echo(f"Copying whole GOPs cost {lost} of the clean footage.")
    if counts["scored_clips"]:
        share = totals["expected_dirty"] / counts["scored_clips"]
        click.echo(f"About {totals['expected_dirty']:,.1f} clips ({share:.1%}) are expected to be dirty still.")
    _require_complete(counts, result.complete)


@click.command(cls=options.Command, epilog=_INPUTS)
@click.argument("footage", nargs=-1, required=True, metavar="INPUT...")
@click.option("--out", type=options.PATH, required=True, help="The shot list (.csv or .jsonl).")
@options.column
@click.option("--labels", type=options.EXISTING, help="Take the shots between this label file's transitions.")
@click.option("--false-alarms", is_flag=True, help="With --labels: only where the model wrongly sees a transition.")
@click.option("--min-seconds", default=1.0, help="Drop shorter shots.")
@options.caution
@options.model
@options.prompt_file
@options.windows_per_batch
@options.workers
@options.ray
@options.part
@options.overwrite
def shots(**settings: Any) -> None:
    """Mine raw footage for clean shots to synthesise from.

    \b
    Examples:
      engine shots footage/ --out shots.csv
      engine shots footage/ --labels truth.json --out labelled.csv
    """
    result = engine.shots(**settings, collect=False)
    minutes = result.counts["milliseconds"] / 60_000
    click.echo(f"{result.counts['shots']:,} shots, {minutes:,.1f} minutes in all, written to {settings['out']}")
    _require_complete(result.counts, result.complete)


@click.command("eval", cls=options.Command)
@click.argument("truth", type=options.DATASET)
@click.option("--split", metavar="NAME", help="Of a TRUTH that has several.  [default: test, or else val]")
@click.option(
    "--predictions", type=options.EXISTING, multiple=True, help="Labels, or a VLM's answers, to score. May be repeated."
)
@click.option("--videos", type=options.EXISTING, help="Where the videos are, if not in TRUTH.")
@click.option(
    "--model",
    "models",
    metavar="PATH",
    multiple=True,
    help="A model's folder, bundled, scenedetect or transnetv2. May be repeated.",
)
@click.option("--out", type=options.PATH, help="A folder for report.html, summary.json and the CSVs.")
@click.option(
    "--ignore-type", "ignore_types", multiple=True, help="Score as if true transitions of this type were ignore spans."
)
@options.prompt_file
@options.windows_per_batch
@options.window
@options.stride
@options.workers
@options.overwrite
def evaluate(**settings: Any) -> None:
    """Score and compare detectors with the STD metric.

    TRUTH is a label file, a table that `engine detect` wrote, one of our datasets, or what `engine relabel` reads.

    \b
    Examples:
      engine eval truth.json --predictions transitions.json --out scores
      engine eval truth.json --videos footage/ --model bundled --model scenedetect --out compared
      engine eval clipshots/ --split test
    """
    from engine.reports.comparison import tables_of

    reports = engine.compare(**settings)
    if reports[1:]:
        click.echo("\n\n".join(f"{title}. {note}\n{table}" for title, note, table in tables_of(reports)))
        for report in (report for report in reports if report.faults):
            click.echo(f"\n{report.method_name} has {report.faults:,} unreadable answers or damaged stretches.")
    else:
        click.echo(reports[0])
    if settings["out"]:
        click.echo(f"\nThe report is {settings['out'] / 'report.html'}")


COMMANDS = (detect, split, shots, evaluate)
