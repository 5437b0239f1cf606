"""Commands that prepare training data and train."""

from pathlib import Path

import click

import engine
from engine.commands import options


@click.command()
@click.argument("recipe", type=options.FILE)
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


COMMANDS = (train,)
