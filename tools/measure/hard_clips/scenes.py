"""The scenes. Each yields pictures without end, and its distances are in metres."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .materials import Water, cloth, fractal, hedge, meadow, paving, sky, terrace, tint, tree
from .rendering import Array, Camera, Texture, blend, ramp, single, span

Frames = Iterator[Array]


def either_way(rng: Generator, low: float, high: float) -> float:
    return float(rng.uniform(low, high) * rng.choice((-1, 1)))


def travel(rng: Generator, start: Camera, sideways: float, forward: float, shake: float) -> Iterator[Camera]:
    """At those speeds in metres a frame, while it sways by about `shake` of the picture's width."""
    rates, phases = rng.uniform(0.08, 0.5, (2, 3, 3)) * np.array((1, 15))[:, None, None]
    for n in range(sys.maxsize):
        pan, tilt, surge = np.sin(rates * n + phases).sum(1)
        along, sway = n + 0.25 * surge, shake * start.width
        place = {"x": start.x + sideways * along, "z": forward * along, "speed": sideways}
        yield replace(start, centre=start.centre + sway * pan, horizon=start.horizon + sway * tilt, **place)


def lens(rng: Generator, width: int, height: int, horizon: float) -> Camera:
    row, column = height * (horizon + rng.uniform(-0.05, 0.05)), width * rng.uniform(0.44, 0.56)
    return Camera(width, height, width * rng.uniform(0.8, 1), row, column)


def backdrop(camera: Camera, clouds: Texture) -> Array:
    picture = np.zeros((camera.height, 3, camera.width), np.float32) + tint((0.25, 0.31, 0.18))
    camera.draw_card(picture, clouds, 1000, 420)
    return picture


def parallax(rng: Generator, width: int, height: int) -> Frames:
    """From the side window of a car."""
    clouds, ground, crown = sky(rng), meadow(rng, rng.uniform(-0.8, 0.2)), tree(rng)
    hedges = [(hedge(rng, 2.2, 0.75), 40, 9), (hedge(rng, 3, 0.45), rng.uniform(13, 18), 2.6)]
    bushes, speed = hedge(rng, 4, 0.15), either_way(rng, 0.07, 0.13)
    trees = [(z, rng.uniform(-0.6, 0.3) * z + 12 * speed) for z in (12, 9.5, 5.5)]
    for camera in travel(rng, lens(rng, width, height, 0.27), speed, rng.uniform(-0.02, 0.03), 0.001):
        picture = backdrop(camera, clouds)
        camera.draw_ground(picture, ground, 250, 45)
        for texture, z, tall in hedges:
            camera.draw_card(picture, texture, z, tall)
        for z, x in trees[:2]:
            camera.draw_card(picture, crown, z, 3.6, x)
        camera.draw_card(picture, bushes, 6.5, 1.3)
        camera.draw_card(picture, crown, trees[2][0], 2.6, trees[2][1])
        yield picture


def river(rng: Generator, width: int, height: int) -> Frames:
    """Water beyond a bank that passes fast."""
    clouds, trees, water = sky(rng), hedge(rng, 2.2, 0.8), Water(rng)
    ground, reeds, shore = meadow(rng, rng.uniform(-0.3, 0.5)), hedge(rng, 3, 0.2), rng.uniform(4.4, 5.2)
    slant, ragged = either_way(rng, 0.15, 0.35), Texture(fractal(rng, 256, 1024, 1.4))
    for camera in travel(rng, lens(rng, width, height, 0.13), either_way(rng, 0.05, 0.1), 0.01, 0.001):
        picture = backdrop(camera, clouds)
        water.draw(picture, camera, 32)
        camera.draw_card(picture, trees, 28, 4.5)
        camera.draw_card(picture, reeds, 22, 1.6)
        rows, land = camera.ground(ground, 330, 12)
        metres = (camera.altitude / (rows - camera.horizon))[:, None, None]
        x, z = camera.x + metres * (np.arange(width) - camera.centre), camera.z + metres * camera.focal
        inland = shore + slant * x - z + 0.2 * camera.ground(ragged, 120, 12)[1]
        wet = land * (0.6 + 0.4 * ramp(2 * inland - 0.5))
        blend(picture[rows[0] :], wet, ramp(12 * inland))
        yield picture


def draw_curtain(picture: Array, fabric: Texture, left: float, time: float) -> None:
    """Dark cloth that hangs over a third of the picture, and stirs."""
    height, _, width = picture.shape
    y, columns = np.arange(height)[:, None] / height, span(left - 0.05 * width, left + 0.4 * width, width)
    x = (columns - left) / width + 0.012 * y * np.sin(4 * y - time) + 0.01 * np.sin(3 * y)
    folds = np.sin(single(70 * x + 2 * np.sin(23 * x + 2 * y + 0.4 * time))) + 0.5 * np.sin(
        single(31 * x - 5 * y)
    )
    layer = fabric.sample(1.3 * np.arange(height), 1.3 * width * x) * (1 + 0.3 * folds[:, None])
    window = picture[:, :, columns[0] : columns[-1] + 1]
    blend(window, layer, ramp(np.minimum(x, 0.3 + 0.04 * y - x) * width / 2.5)[:, None])


def film(rng: Generator, width: int, height: int) -> Frames:
    """A slow drift past dark cloth, sky and grass, on which the loss of grain shows."""
    clouds, ground, trees = sky(rng), meadow(rng, -1.8), hedge(rng, 2.2, 0.55)
    fabric = Texture(cloth(rng, rng.uniform(0.11, 0.19, 3), 1024, 512))
    left, stir = rng.uniform(0.12, 0.5) * width, rng.uniform(0.05, 0.1)
    cameras = travel(rng, lens(rng, width, height, 0.5), either_way(rng, 0.002, 0.005), 0.002, 0.0002)
    for n, camera in enumerate(cameras):
        picture = backdrop(camera, clouds)
        camera.draw_ground(picture, ground, 200, 50)
        camera.draw_card(picture, trees, 45, 8)
        draw_curtain(picture, fabric, left - camera.x * camera.focal / 3, stir * n)
        yield picture


def street(rng: Generator, width: int, height: int) -> Frames:
    """Forward between houses and trees."""
    clouds, road, crown, end = sky(rng), paving(rng), tree(rng), Texture(terrace(rng))
    walls = [
        (Texture(terrace(rng)[::-1].T * light), side * rng.uniform(5, 7.5))
        for side, light in zip((-1, 1), rng.permutation((0.7, 1.0)), strict=True)
    ]
    trees = [(z + rng.uniform(-2, 2), either_way(rng, 3, 4.2) - 2) for z in (38, 31, 25, 19, 14)]
    for camera in travel(
        rng, lens(rng, width, height, 0.55), rng.uniform(-0.02, 0.02), rng.uniform(0.1, 0.25), 0.0012
    ):
        picture = backdrop(camera, clouds)
        camera.draw_ground(picture, road, 170, 52)
        camera.draw_card(picture, end, 48, 12)
        for texture, x in walls:
            camera.draw_wall(picture, texture, x, 11, 48 - camera.z)
        for z, x in trees:
            camera.draw_card(picture, crown, z, 5.5, x)
        yield picture


def ripples(rng: Generator, width: int, height: int) -> Frames:
    water = Water(rng)
    for camera in travel(rng, lens(rng, width, height, -0.25), rng.uniform(-0.003, 0.003), 0, 0.0004):
        picture = np.zeros((height, 3, width), np.float32)
        water.draw(picture, camera, 1000)
        yield picture


class Walker:
    """Someone who crosses the picture again and again."""

    def __init__(self, rng: Generator) -> None:
        self.z, self.start, self.speed = (
            rng.uniform(3.5, 11),
            rng.uniform(0, 100),
            either_way(rng, 0.035, 0.06),
        )
        self.coat, self.trousers = (
            Texture(cloth(rng, rng.uniform(0.1, top) + rng.uniform(-0.06, 0.12, 3), 128, 64))
            for top in (0.6, 0.25)
        )
        self.skin = Texture(cloth(rng, np.array((0.75, 0.56, 0.46)) * rng.uniform(0.5, 1), 16, 16))

    def draw(self, picture: Array, camera: Camera, n: int) -> None:
        scale, phase = camera.focal / self.z, self.start + 4.5 * self.speed * n
        lap = camera.width / scale + 2
        x = (self.start + self.speed * n) % lap - 1
        swing, bob = 0.38 * math.sin(phase), 0.02 * math.cos(2 * phase)
        for texture, top, long, radius, lean in (
            (self.coat, 1.4, 0.55, 0.05, swing),
            (self.trousers, 0.9, 0.8, 0.08, -swing),
            (self.trousers, 0.9, 0.8, 0.085, swing),
            (self.coat, 1.33, 0.4, 0.16, 0),
            (self.skin, 1.64, 0.05, 0.09, 0),
            (self.trousers, 1.7, 0.0, 0.085, 0),
            (self.coat, 1.4, 0.55, 0.055, -swing),
        ):
            joint = (x * scale, camera.horizon + (camera.altitude - top - bob) * scale)
            draw_limb(picture, texture, joint, (long * scale, radius * scale), lean)


def draw_limb(
    picture: Array, texture: Texture, joint: tuple[float, float], size: tuple[float, float], lean: float
) -> None:
    """A rounded bar that hangs from a joint."""
    (x, y), (long, radius) = joint, size
    reach = radius + abs(lean) * long + 2
    rows, columns = (
        span(y - radius - 2, y + long + radius + 2, len(picture)),
        span(x - reach, x + reach, picture.shape[2]),
    )
    if min(len(rows), len(columns)) > 1:
        down = (rows - y)[:, None]
        across = columns - x - lean * down
        alpha = ramp((radius - np.hypot(across, down - np.clip(down, 0, long))) / 2)[:, None]
        layer = texture.sample(rows - y, across) * single(1 - 0.3 * across / radius)[:, None]
        window = picture[rows[0] : rows[-1] + 1, :, columns[0] : columns[-1] + 1]
        blend(window, layer, alpha)


def passers_by(rng: Generator, width: int, height: int) -> Frames:
    """A fixed camera, whose background is covered and uncovered."""
    camera, crown = replace(lens(rng, width, height, 0.33), altitude=2.2), tree(rng)
    square = backdrop(camera, sky(rng))
    camera.draw_ground(square, paving(rng), 150, 21)
    camera.draw_card(square, Texture(terrace(rng)), 20, 10)
    camera.draw_card(square, hedge(rng, 4, 0.35), 17, 1.8)
    for x in rng.uniform(-10, 6, 2):
        camera.draw_card(square, crown, 15, 5.5, x)
    walkers = sorted((Walker(rng) for _ in range(6)), key=lambda walker: -walker.z)
    for n in range(sys.maxsize):
        picture = square.copy()
        for walker in walkers:
            walker.draw(picture, camera, n)
        yield picture
