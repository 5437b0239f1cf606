"""Commands that find transitions, and score what was found."""

from collections.abc import Sized
from typing import Any

import click

import engine
from engine.cli import options


def _require_complete(skipped: Sized, complete: bool) -> None:
    if skipped:
        raise click.ClickException(f"{len(skipped)} of the files could not be read")
    if not complete:
        raise click.ClickException("the output is incomplete: see above for damage, or windows with no readable answer")


@click.command(cls=options.Command)
@click.argument("videos", type=options.EXISTING, nargs=-1, required=True, metavar="VIDEO_OR_FOLDER...")
@click.option("--out", type=options.PATH, help="A label file (.json), a table (.csv), or a shot list (.otio, .edl).")
@options.model
@options.prompt_file
@options.window
@options.stride
@options.workers
@options.ray
@options.overwrite
def detect(**settings: Any) -> None:
    """Find the transitions in videos.

    \b
    Examples:
      engine detect film.mp4
      engine detect footage/ --out transitions.json
    """
    from engine.reports.exports import format_detections

    result = engine.detect(**settings)
    if result.videos and settings["out"]:
        found = sum(len(detection.segments) for detection in result.videos.values())
        click.echo(f"{found:,} transitions in {len(result.videos):,} videos, written to {settings['out']}")
    elif result.videos:
        click.echo(format_detections(result.videos))
    _require_complete(result.skipped, result.complete)


@click.command(cls=options.Command)
@click.argument("videos", type=options.EXISTING, nargs=-1, required=True, metavar="VIDEO_OR_FOLDER...")
@click.option("--out", type=options.PATH, required=True, help="The folder for the clips.")
@click.option("--margin", "margin_seconds", default=0.0, help="Seconds to leave out on each side of a transition.")
@click.option("--min-seconds", default=0.0, help="Drop shorter clips.")
@click.option("--max-seconds", type=float, help="Cut longer shots into pieces.")
@click.option("--crf", default=17, help="x264 quality; 0 is lossless.")
@click.option("--x264-preset", default="veryfast")
@options.model
@options.workers
@options.ray
@options.overwrite
def split(**settings: Any) -> None:
    """Write the clean shots of videos as clips.

    \b
    Example:
      engine split footage/ --out clips --margin 0.1 --min-seconds 2
    """
    result = engine.split(**settings)
    click.echo(f"{sum(map(len, result.clips.values())):,} clips from {len(result.clips):,} videos in {settings['out']}")
    _require_complete(result.skipped, result.complete)


@click.command(cls=options.Command)
@click.argument("footage", type=options.EXISTING, nargs=-1, required=True)
@click.option("--out", type=options.PATH, required=True, help="The shot list (.csv or .jsonl).")
@click.option("--labels", type=options.FILE, help="Take the shots between this label file's transitions.")
@click.option("--false-alarms", is_flag=True, help="With --labels: only where the model wrongly sees a transition.")
@click.option("--min-seconds", default=1.0, help="Drop shorter shots.")
@options.model
@options.workers
@options.ray
@options.overwrite
def shots(**settings: Any) -> None:
    """Mine raw footage for clean shots to synthesise from.

    \b
    Examples:
      engine shots footage/ --out shots.csv
      engine shots footage/ --labels truth.json --out labelled.csv
    """
    result = engine.shots(**settings)
    seconds = sum((shot.end_seconds or 0) - shot.start_seconds for shot in result.shots)
    click.echo(f"{len(result.shots):,} shots, {seconds / 60:,.1f} minutes in all, written to {settings['out']}")
    _require_complete(result.skipped, result.complete)


@click.command("eval", cls=options.Command)
@click.argument("truth", type=options.FILE)
@click.option("--predictions", type=options.FILE, multiple=True, help="A label file to score. May be repeated.")
@click.option("--videos", type=options.EXISTING, help="A folder to run models on.")
@click.option(
    "--model",
    "models",
    metavar="PATH",
    multiple=True,
    help="A model's folder, bundled or scenedetect. May be repeated.",
)
@click.option("--out", type=options.PATH, help="A folder for summary.json and the CSVs.")
@click.option(
    "--ignore-type", "ignore_types", multiple=True, help="Score as if true transitions of this type were ignore spans."
)
@options.prompt_file
@options.window
@options.stride
@options.workers
@options.overwrite
def evaluate(**settings: Any) -> None:
    """Score detections with the STD metric.

    \b
    Examples:
      engine eval truth.json --predictions transitions.json --out scores
      engine eval truth.json --videos footage/ --model scenedetect
    """
    click.echo("\n\n".join(map(str, engine.compare(**settings))))


COMMANDS = (detect, split, shots, evaluate)
