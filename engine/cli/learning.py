"""Commands that prepare training data and train."""

import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import engine
from engine.cli import options


@click.command(cls=options.Command)
@click.argument("recipe", type=options.PATH)
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
def train(recipe: Path, overrides: tuple[str, ...]) -> None:
    """Train a detector from a recipe, then evaluate it. The same command resumes.

    \b
    Examples:
      engine train recipes/mixed.yaml
      engine train recipes/mixed.yaml training.steps=2000 out=runs/longer
    """
    result = engine.train(recipe, overrides)
    for name, report in result.reports.items():
        click.echo(f"{name.rpartition('/')[0]}: {report}\n")
    click.echo(f"The model is in {result.model}; pass that to --model.")


@click.command(cls=options.Command)
@click.argument("dataset", type=options.EXISTING, required=False)
@click.option(
    "--out",
    type=options.DATASET,
    default="data/relabel",
    help="The relabelled dataset's folder, or s3://BUCKET/FOLDER.",
)
@click.option("--videos", type=options.EXISTING, help="Where the videos are, if not in DATASET.")
@click.option("--corrections", type=options.FILE, help="Decisions saved from the review page of release 0.1.0.")
@options.layout
@options.model
@click.option("--clip-seconds", default=10.0, help="About how long a clip is.")
@click.option("--max-side", default=640, help="Larger videos are scaled down to this many pixels.")
@click.option("--crf", type=int, help="x264 quality; 0 is lossless.")
@options.license
@options.workers
@options.ray
@options.overwrite
def relabel(**settings: Any) -> None:
    """Repair a public dataset's labels from the pixels, in four tiers.

    \b
    Examples:
      engine relabel clipshots/
      engine relabel --out data/relabel   # again, with the edits of `engine label`
    """
    result = engine.relabel(**settings)
    click.echo(result.report)
    if not result.videos:
        raise click.ClickException(f"found no readable videos; they were expected at {result.expected_videos}")
    click.echo(
        "\nLabels: " + (", ".join(f"{count:,} {action}" for action, count in result.actions.most_common()) or "none")
    )
    click.echo("Clips: " + ", ".join(f"{result.tiers[tier]:,} in tier {tier}" for tier in (1, 2, 3, 4)))
    click.echo(f"{result.videos:,} videos in {settings['out']}; to settle the doubts: engine label {settings['out']}")
    if result.skipped:
        raise click.ClickException(f"{len(result.skipped):,} videos are missing or unreadable; see skipped.csv there")


@click.command(cls=options.Command)
@click.argument("recipe", type=options.PATH)
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--out", type=options.DATASET, required=True, help="The mixed dataset's folder, or s3://BUCKET/FOLDER.")
@click.option("--chat", is_flag=True, help="Also write 10 s windows for LLaMA-Factory, ms-swift and qwen-vl-finetune.")
@click.option("--shard-size", default=250, help="Videos in a shard.")
@options.license
@options.workers
@options.overwrite
def mix(**settings: Any) -> None:
    """Pack a recipe's datasets into one shuffled WebDataset.

    \b
    Example:
      engine mix recipes/mixed.yaml --out data/mixed
    """
    result = engine.mix(**settings)
    click.echo(
        ", ".join(f"{count:,} {split}" for split, count in result.samples.items()) + f" videos in {result.folder}"
    )
    if settings["chat"]:
        windows = ", ".join(f"{count:,} {split}" for split, count in result.windows.items())
        click.echo(f"{windows} windows in {result.folder / 'chat'}")
    for reason, count in result.left_out.items():
        click.echo(f"Left out of those: {count:,} {reason}")


@click.command(cls=options.Command)
@click.argument("videos", type=options.DATASET, metavar="INPUT")
@click.option(
    "--labels", type=options.PATH, help="For videos: the label file to edit or begin.  [default: labels.json]"
)
@click.option("--model", metavar="PATH", help="The model that proposes transitions.  [default: the bundled detector]")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1; 0 takes any that is free.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def label(no_browser: bool, **settings: Any) -> None:
    """Label transitions in your browser: in videos, or in a relabelled dataset.

    \b
    Examples:
      engine label footage/ --labels labels.json
      engine label data/relabel
    """
    with engine.label(**settings) as editor, suppress(KeyboardInterrupt):
        click.echo(editor.url)
        click.echo("Every edit is saved at once. Press Ctrl-C here when you are done.", err=True)
        if not no_browser:
            webbrowser.open(editor.url)
        while True:
            time.sleep(3600)


@click.command(cls=options.Command)
@click.argument("videos", type=options.EXISTING)
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--labels", type=options.EXISTING, default="labels.json", help="The videos' labels.")
@click.option("--out", type=options.PATH, default="runs/adapted", help="The run's folder.")
@click.option("--model", metavar="PATH", help="The compact model to start from.  [default: the bundled detector]")
def adapt(**settings: Any) -> None:
    """Fine-tune the detector on your own labelled videos. The same command resumes.

    \b
    Example:
      engine adapt footage/ --labels truth.json
    """
    from trainer.scoring.tables import headline_table

    result = engine.adapt(**settings)
    click.echo(f"On what was held back:\n{headline_table({'before': result.before, 'after': result.after})}\n")
    if not result.share:
        click.echo(
            "Training made nothing better there, so the model is unchanged. Label more videos that it gets wrong."
        )
    click.echo(f"The model is in {result.model}; pass that to --model.")


COMMANDS = (label, adapt, relabel, mix, train)
