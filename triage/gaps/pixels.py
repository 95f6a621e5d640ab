"""Compares two screenshots tile by tile, and marks the tiles that differ."""

import io
from collections.abc import Collection
from functools import lru_cache
from itertools import product
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw

TILE = 16
"""The side of a tile, in pixels."""
TOLERANCE = 12
"""How far a colour channel, from 0 to 255, may differ before a person would see it."""
MARK = (255, 0, 80, 80)

Tile = tuple[int, int]


@lru_cache(maxsize=4096)
def differing_tiles(one: Path, other: Path) -> frozenset[Tile]:
    if one.read_bytes() == other.read_bytes():
        return frozenset()
    first = _open(one)
    difference = ImageChops.difference(first, _open(other).crop((0, 0, *first.size)))
    visible = difference.point(lambda value: 255 if value > TOLERANCE else 0)
    # Each pixel of the reduced picture is the average of one tile.
    tiles = visible.convert("F").reduce(TILE)
    places = product(range(tiles.width), range(tiles.height))
    return frozenset(place for place in places if tiles.getpixel(place))


def with_neighbours(tiles: Collection[Tile]) -> set[Tile]:
    """The tiles and those beside them, since a longer word also moves the words that follow."""
    return {(x + dx, y + dy) for x, y in tiles for dx, dy in product(range(-2, 3), range(-1, 2))}


def bounds(tiles: Collection[Tile]) -> tuple[int, int, int, int]:
    columns, rows = zip(*tiles, strict=True)
    return min(columns), min(rows), max(columns), max(rows)


def marked(picture: Path, tiles: Collection[Tile]) -> bytes:
    """The picture as PNG, with a tint over `tiles`."""
    image, file = _open(picture), io.BytesIO()
    draw = ImageDraw.Draw(image, "RGBA")
    for x, y in tiles:
        draw.rectangle((x * TILE, y * TILE, (x + 1) * TILE - 1, (y + 1) * TILE - 1), fill=MARK)
    image.save(file, "PNG")
    return file.getvalue()


def _open(picture: Path) -> Image.Image:
    with Image.open(picture) as image:
        return image.convert("RGB")
