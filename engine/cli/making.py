"""Commands that make videos."""

from pathlib import Path
from typing import Any

import click

import engine
from engine.cli import options


@click.command(cls=options.Command)
@click.option("--n", type=int, required=True, help="Videos in the dataset. A larger number extends it.")
@click.option("--effects", default=["all"], multiple=True, help="all, or names and families, separated by commas.")
@click.option(
    "--shots", type=options.EXISTING, multiple=True, help="A folder, files or a shot list.  [default: built-in scenes]"
)
@click.option("--labels", type=options.EXISTING, help="Labels for the videos in --shots: use the shots between labels.")
@click.option("--screen/--no-screen", default=True, help="Keep clear of transitions hidden in whole files.")
@click.argument("more_shots", type=options.EXISTING, nargs=-1, metavar="")
@click.option("--out", type=options.DATASET, default="data/synth", help="The dataset's folder, or s3://BUCKET/FOLDER.")
@click.option(
    "--preset",
    default="realistic",
    metavar="[realistic|paper]",
    help="Shares and lengths of real edits, or TransVLM's.",
)
@click.option("--config", type=options.FILE, help="A YAML file of settings that differ from the preset.")
@options.plugins
@click.option("--seed", default=0)
@click.option("--size", default="640x360", metavar="WxH")
@click.option("--fps", default="25", metavar="RATE")
@click.option("--crf", type=int, help="x264 quality; 0 is lossless.  [default: the preset's quantisers]")
@click.option("--x264-preset", help="A stock x264 preset, such as fast, for smaller files.")
@click.option("--audio", is_flag=True, help="Carry the shots' sound over.")
@click.option("--val-fraction", default=0.0, help="Share of videos, and of source files, kept for validation.")
@options.layout
@click.option("--shard-size", default=250, help="Videos in a shard.")
@options.license
@options.workers
@options.ray
@click.option("--part", metavar="I/N", help="Make one of N shares of the shards, as a task of a job array.")
@click.option("--cache-gb", default=32.0, help="Most disk to borrow for normalised shots while the job runs.")
@click.option("--dry-run", is_flag=True, help="Print the cost and the statistics, and write nothing.")
@options.overwrite
def synth(shots: tuple[Path, ...], more_shots: tuple[Path, ...], plugins: tuple[Path, ...], **settings: Any) -> None:
    """Splice shots into exactly labelled videos.

    \b
    Examples:
      engine synth --effects all --n 100000 --shots footage/
      engine synth --effects wipe,fadeblack --n 20 --format files --out wipes
    """
    from transitions.effects import load_plugin

    if more_shots and not shots:
        raise click.UsageError(f"put --shots before {more_shots[0]}")
    custom = [effect for plugin in plugins for effect in load_plugin(plugin)]
    result = engine.synth(shots=shots + more_shots, custom_effects=custom, **settings)
    if result.statistics:
        click.echo(f"{result.forecast}\n\n{result.statistics}")
    elif result.videos < settings["n"]:
        click.echo(f"Part {settings['part']} is done. The last part to finish completes {result.folder}.")
    else:
        click.echo(f"{result.videos:,} videos in {result.folder}")


@click.command(cls=options.Command)
@options.plugins
@click.option(
    "--gallery",
    is_flag=False,
    flag_value="effects.jpg",
    type=options.PATH,
    metavar="[FILE]",
    help="Also draw each effect, in effects.jpg or FILE.",
)
@options.overwrite
def effects(plugins: tuple[Path, ...], gallery: Path | None, overwrite: bool) -> None:
    """List the effects and their families.

    \b
    Example:
      engine effects --gallery effects.jpg
    """
    from transitions.effects import BUILT_IN, FAMILIES, load_plugin

    known = [*BUILT_IN.values(), *(effect for plugin in plugins for effect in load_plugin(plugin))]
    known.sort(key=lambda effect: FAMILIES.index(effect.family))
    click.echo(f"{'Effect':<20}{'Family':<10}{'From':<8}Looks like")
    for effect in known:
        click.echo(f"{effect.name:<20}{effect.family:<10}{effect.group:<8}{effect.description}")
    if gallery:
        from engine.reports.gallery import draw_gallery
        from engine.wiring.inputs import OutputFile

        output = OutputFile(gallery, (".jpg", ".jpeg", ".png", ".webp"), "effects", overwrite)
        output.write(draw_gallery(known, gallery.suffix))
        click.echo(f"Drew {gallery}", err=True)


@click.command(cls=options.Command)
@click.argument("path", type=options.DATASET)
@click.option("--out", type=options.PATH, default="inspect.html", help="The page to write.")
@click.option("--labels", type=options.FILE, help="The label file, if PATH is videos and not a dataset.")
@click.option("--predictions", type=options.FILE, help="A detector's label file, to see its misses and false alarms.")
@click.option("--samples", type=click.IntRange(0, 5000), default=120, help="Most filmstrips on the page.")
@click.option("--verify", is_flag=True, help="Check every shard against the index instead.")
@options.workers
@options.overwrite
def inspect(verify: bool, **settings: Any) -> None:
    """See a dataset, or videos with labels, on one HTML page.

    \b
    Examples:
      engine inspect data/synth
      engine inspect footage/ --labels truth.json --predictions transitions.json
      engine inspect data/synth --verify
    """
    if not verify:
        click.echo(engine.inspect(**settings))
        return
    result = engine.verify(settings["path"], workers=settings["workers"])
    click.echo("\n".join(result.damage) or f"All {result.samples:,} samples are whole.")
    if result.damage:
        raise click.ClickException(
            "the dataset is damaged; delete the files named, and the command that made it remakes them"
        )


@click.command(cls=options.Command)
@click.argument("labels", type=options.FILE, nargs=-1, required=True)
@click.option("--out", type=options.PATH, required=True, help="The settings to write (.yaml).")
@click.option("--preset", default="realistic", metavar="[realistic|paper]", help="For what the labels cannot tell.")
@options.overwrite
def fit(**settings: Any) -> None:
    """Fit synthesis to the kind of editing in label files.

    \b
    Example:
      engine fit truth.json --out mine.yaml
    """
    engine.fit(**settings)
    click.echo(f"Wrote {settings['out']}; pass it to `engine synth --preset {settings['preset']}` with --config.")


COMMANDS = (synth, fit, effects, inspect)
