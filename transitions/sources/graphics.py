"""Shots that are drawn and not filmed: title cards, slides and plain colours."""

from random import Random

from transitions.lettering import emblem, legible_on, lettering, random_font, random_words
from transitions.paint import Sprite, block, random_colour, texture
from transitions.picture import BLACK, WHITE, Colour, Picture, Size, rgb, solid
from transitions.sources.shot import Shot

_RECORDER_BLUE = rgb(0, 0, 255)


def graphic(style: str, series: int, number: int) -> Shot:
    """A title_card, slide or blank. Those of one `series` share their design."""
    name = f"{style}-{series:08x}-{number}"
    return Shot("graphic", name, name)


def draw_graphic(name: str, size: Size) -> Picture:
    style, series, _ = name.split("-")
    return {"title_card": title_card, "slide": slide, "blank": blank}[style](size, Random(series), Random(name))


def _vivid_colour(rng: Random) -> Colour:
    return rgb(*(rng.choice((rng.randint(0, 70), rng.randint(150, 255))) for _ in range(3)))


def blank(size: Size, design: Random, rng: Random) -> Picture:
    colours = (BLACK, WHITE, _RECORDER_BLUE, random_colour(rng), _vivid_colour(rng))
    return solid(size, rng.choices(colours, (12, 2, 1, 2, 4))[0])


def title_card(size: Size, design: Random, rng: Random) -> Picture:
    """Words on a plain ground."""
    font, height_pixels = random_font(design), min(size) * design.uniform(0.07, 0.24)
    ground = design.choice((BLACK, BLACK, WHITE, random_colour(design), _vivid_colour(rng)))
    card = solid(size, ground)
    lines = [random_words(rng, rng.randint(1, 3)) for _ in range(rng.choice((1, 1, 2, 3)))]
    lettering(lines, font, height_pixels, size.scaled(0.75), legible_on(ground)).paint(card, 0.5, 0.5)
    return card


def slide(size: Size, design: Random, rng: Random) -> Picture:
    """A heading, and under it points and sometimes a picture."""
    ground = design.choice((WHITE, WHITE, WHITE, BLACK, random_colour(design)))
    banner = design.choice((ground, random_colour(design), _vivid_colour(design)))
    font, line_share = random_font(design)._replace(capitals=False), design.uniform(0.06, 0.11)
    page = solid(size, ground)
    block(solid(size.scaled(1, design.uniform(0.32, 0.44)), banner)).paint(page, 0.5, 0)
    if design.random() < 0.4:
        emblem(size, 0.12, design).paint(page, 0.93, 0.9)

    def write(words: Sprite, y: float) -> None:
        words.paint(page, 0.04 + words.size.width / size.width / 2, y)

    heading = random_words(rng, rng.randint(1, 4))
    write(lettering([heading], font, size.height * 0.11, size.scaled(0.9), legible_on(banner)), 0.09)
    has_picture = rng.random() < 0.25
    if has_picture:
        block(texture(size.scaled(0.35, 0.5), rng)).paint(page, 0.78, 0.55)
    room = size.scaled(0.55 if has_picture else 0.9)
    for row in range(rng.randint(2, 6)):
        point = f"- {random_words(rng, rng.randint(2, 6))}"
        write(
            lettering([point], font, size.height * line_share, room, legible_on(ground)), 0.3 + row * 1.1 * line_share
        )
    return page
