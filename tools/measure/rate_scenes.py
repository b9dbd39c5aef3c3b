"""Seeded videos of the kinds that are hard on rate control. They need no font, and nothing but Python."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

FRAME_RATE = 30
PAPER = 235
# A letter is a few of these strokes, in a cell that is 7 samples wide and 12 high.
CELL_WIDTH, CELL_HEIGHT = 7, 12
STROKES = (
    *([(x, y) for x in range(1, 5)] for y in (4, 6, 9)),
    *([(x, y) for y in range(top, 10)] for x in (1, 3, 5) for top in (2, 4)),
    [(1 + i, 4 + i) for i in range(5)],
    [(5 - i, 4 + i) for i in range(5)],
)

Rows = list[bytes]
Scene = Callable[[random.Random, int, int], Iterator[Rows]]
"""The endless luma planes of a video of some width and height."""


def letter(rng: random.Random) -> Rows:
    rows = [bytearray([PAPER] * CELL_WIDTH) for _ in range(CELL_HEIGHT)]
    for stroke in rng.sample(STROKES, 3):
        ink = rng.randint(30, 110)
        for x, y in stroke:
            rows[y][x] = ink
            rows[y][x + 1] = min(rows[y][x + 1], (ink + 3 * PAPER) // 4)
    return [bytes(row) for row in rows]


def page(rng: random.Random, width: int, height: int, filled: float = 1) -> Rows:
    """Text, in `filled` of the lines."""
    space = [bytes([PAPER] * CELL_WIDTH)] * CELL_HEIGHT
    alphabet = [letter(rng) for _ in range(20)] + [space] * 4
    rows: Rows = []
    while len(rows) < height:
        line = rng.choices(
            alphabet if rng.random() < filled or not rows else [space], k=width // CELL_WIDTH + 1
        )
        rows += [b"".join(cell[y] for cell in line)[:width] for y in range(CELL_HEIGHT)]
    return rows[:height]


def add(a: bytes, b: bytes) -> bytes:
    """Sample by sample. No sum may pass 255."""
    return (int.from_bytes(a, "big") + int.from_bytes(b, "big")).to_bytes(len(a), "big")


def grain(rng: random.Random, samples: int, levels: int) -> bytes:
    return rng.randbytes(samples).translate(bytes(i * levels // 256 for i in range(256)))


def landscape(rng: random.Random, width: int, height: int, detail: int) -> Rows:
    """Patches of every size, with levels under 224. The smallest differ by up to `detail`."""
    rows = [bytes([16] * width)] * height
    for side, levels in ((61, 80), (23, 50), (11, detail), (5, detail), (2, detail // 2)):
        for top in range(0, height, side):
            patches = b"".join(bytes([level]) * side for level in grain(rng, width // side + 2, levels))
            line = patches[rng.randrange(side) :][:width]
            rows[top : top + side] = [add(row, line) for row in rows[top : top + side]]
    return rows


def text(rng: random.Random, width: int, height: int) -> Iterator[Rows]:
    rows = page(rng, width, height)
    while True:
        yield rows


def still(rng: random.Random, width: int, height: int) -> Iterator[Rows]:
    rows = landscape(rng, width, height, 20)
    while True:
        yield rows


def slides(rng: random.Random, width: int, height: int) -> Iterator[Rows]:
    while True:
        yield from [page(rng, width, height, rng.uniform(0.3, 0.8))] * rng.randint(20, 50)


def scrolling(rng: random.Random, width: int, height: int) -> Iterator[Rows]:
    """It rests now and then."""
    rows = page(rng, width, 4 * height, 0.7)
    while True:
        yield from [rows[:height]] * rng.randint(10, 25)
        step = rng.randint(1, 6)
        for _ in range(rng.randint(15, 35)):
            rows = rows[step:] + rows[:step]
            yield rows[:height]


def cuts(rng: random.Random, width: int, height: int) -> Iterator[Rows]:
    """Between pans over more and less detail."""
    while True:
        frames, step = rng.randint(15, 45), rng.randint(1, 3)
        rows = landscape(rng, width + frames * step, height + frames, rng.randint(6, 30))
        for n in range(frames):
            yield [add(row[n * step :][:width], grain(rng, width, 4)) for row in rows[n : n + height]]


def camera(levels: int, rng: random.Random, width: int, height: int) -> Iterator[Rows]:
    """A fixed one, with that much noise."""
    rows = landscape(rng, width, height, 20)
    while True:
        yield [add(row, grain(rng, width, levels)) for row in rows]


SCENES: dict[str, Scene] = {
    "text": text,
    "still": still,
    "slides": slides,
    "scrolling": scrolling,
    "cuts": cuts,
    "camera": partial(camera, 6),
    "noise": partial(camera, 32),
}


def write_scene(name: str, path: Path, width: int, height: int, frames: int, seed: int) -> None:
    """As a grey Y4M file. The size must be even."""
    chroma = bytes([128]) * (width * height // 2)
    pictures = SCENES[name](random.Random(f"{name} {seed}"), width, height)
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F{FRAME_RATE}:1 Ip C420mpeg2\n".encode())
        for _ in range(frames):
            file.write(b"FRAME\n" + b"".join(next(pictures)) + chroma)
