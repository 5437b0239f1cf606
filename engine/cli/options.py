"""Options that several commands share."""

from collections import Counter
from pathlib import Path

import click


class Command(click.Command):
    """Refuses an option that is given twice, where click would drop the first in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for option, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and isinstance(option, click.Option) and not option.multiple and not ctx.resilient_parsing:
                raise click.UsageError(f"{option.opts[0]} is given {count} times, and takes only one value", ctx)
        return super().parse_args(ctx, args)


DATASET = click.Path()
"""A folder or an address, which a `Path` would mangle."""
PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

workers = click.option("--workers", type=click.IntRange(min=1), help="Cores to use.  [default: all that are allowed]")
ray = click.option(
    "--ray", metavar="ADDRESS", help="Run on a Ray cluster: HOST:PORT, auto, or local to start one here."
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace files in the way that this command did not write, or that were edited."
)
layout = click.option(
    "--format",
    type=click.Choice(["shards", "files"], case_sensitive=False),
    default="shards",
    help="WebDataset tars, or loose MP4 and JSON files with labels.json.",
)
license = click.option("--license", "--licence", "license", help="For the dataset's card, such as cc-by-4.0.")
windows_per_batch = click.option(
    "--windows-per-batch",
    type=click.IntRange(min=1),
    help="For a VLM.  [default: its own, or fewer if memory runs out]",
)
column = click.option("--column", metavar="NAME", help="The manifest's column that holds the paths.  [default: path]")
part = click.option("--part", metavar="I/N", help="Do only that share of the videos, as one of N runs.")
caution = click.option(
    "--threshold", default=0.05, help="Keep out whatever is a transition with this probability. Lower is cleaner."
)
plugins = click.option("--plugin", "plugins", type=FILE, multiple=True, help="A Python file with effects of your own.")
model = click.option(
    "--model", metavar="PATH", help="A model's folder, scenedetect or transnetv2.  [default: the bundled detector]"
)
window = click.option(
    "--window", "window_seconds", type=float, help="Seconds in a window.  [default: 10, or a VLM's own]"
)
stride = click.option("--stride", "stride_seconds", type=float, help="Seconds between windows.  [default: 90% of one]")
prompt_file = click.option("--prompt-file", type=FILE, help="The prompt for a VLM checkpoint that has none of its own.")
