"""Seeded textures that look like things outdoors. Sizes are in texels, and colours are R, G and B."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from .rendering import Array, Camera, Texture, ramp, single

Colours = Sequence[tuple[float, float, float]]
GRASS = ((0.33, 0.43, 0.17), (0.42, 0.50, 0.22), (0.27, 0.37, 0.16), (0.55, 0.53, 0.31))
LEAVES = ((0.22, 0.34, 0.13), (0.31, 0.42, 0.17), (0.17, 0.27, 0.14), (0.42, 0.45, 0.19))
STONES = ((0.52, 0.49, 0.44), (0.43, 0.41, 0.39), (0.60, 0.54, 0.45), (0.44, 0.37, 0.30))
PLASTER = ((0.60, 0.38, 0.30), (0.74, 0.68, 0.56), (0.55, 0.54, 0.53), (0.48, 0.33, 0.28), (0.78, 0.75, 0.70))


def tint(colour: Any) -> Array:
    return single(colour)[:, None]


def fractal(rng: Generator, height: int, width: int, slope: float, largest: float = 300) -> Array:
    """Noise of one channel and unit variance, whose amplitude falls as that power of the frequency."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    white = rng.standard_normal((*frequency.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = np.fft.irfft2(white * single(np.hypot(frequency, 1 / largest)) ** -slope, (height, width))
    return single((field - field.mean()) / field.std())[:, None]


def scatter(
    rng: Generator, picture: Array, odds: Array, colours: Colours, size: tuple[float, float], lean: float
) -> None:
    """Drops shaded ellipses with those radii. `odds` is how many of them cover each texel, on average."""
    (height, channels, width), (long, short) = picture.shape, size
    y, x = np.nonzero(rng.random((height, width), np.float32) < odds[:, 0] / (np.pi * long * short))
    order = rng.permutation(len(y))
    y, x = y[order], x[order]
    angle, scale = single(rng.normal(0, lean, (len(y), 1))), single(rng.uniform(0.5, 1, (len(y), 1)))
    along, across = (single(a.ravel()) for a in np.mgrid[-long:long:0.7, -short:short:0.7])
    inside = (along / long) ** 2 + (across / short) ** 2 < 1
    along, across = along[inside], across[inside]
    dy = scale * (along * np.cos(angle) - across * np.sin(angle))
    dx = scale * (along * np.sin(angle) + across * np.cos(angle))
    light = single(rng.lognormal(0, 0.16, (len(y), 1))) * (1 - 0.3 * dy / long - 0.15 * dx / long)
    rows, columns = (
        np.rint(y[:, None] + dy).astype(int) % height,
        np.rint(x[:, None] + dx).astype(int) % width,
    )
    places, chosen = (rows * channels * width + columns).ravel(), single(rng.choice(colours, len(y)))
    for channel in range(channels):
        picture.put(places + channel * width, chosen[:, channel, None] * light if channel < 3 else 1)


def meadow(rng: Generator, bare: float) -> Texture:
    """Grass, with patches of gravel that grow with `bare`, from -2 to 2."""
    patches = ramp(fractal(rng, 1024, 1024, 1.7) + bare)
    picture = tint((0.27, 0.26, 0.17)) * (1 + 0.2 * fractal(rng, 1024, 1024, 0.7)) * (1 + 0.4 * patches)
    for radius, odds in ((3, 1.0), (6, 0.6), (13, 0.15)):
        scatter(rng, picture, odds * patches, STONES, (radius, 0.7 * radius), 2)
    scatter(rng, picture, 2.2 * (1.02 - patches), GRASS, (rng.uniform(9, 15), 1.4), 0.4)
    return Texture(picture * (1 + 0.13 * fractal(rng, 1024, 1024, 1.5)))


def foliage(rng: Generator, outline: Array, leaf: float, picture: Array | None = None) -> Texture:
    """Leaves where `outline` is positive, in clumps that are lit from above."""
    height, _, width = outline.shape
    clumps = fractal(rng, height, width, 1.9, 18 * leaf)
    depth, leaves = outline + 0.45 * clumps, np.zeros((height, 4, width), np.float32)
    leaves += ramp(2 * depth - 1.5) * tint((0.09, 0.14, 0.07, 1))
    scatter(rng, leaves, 2 * ramp(depth), LEAVES, (leaf, 0.5 * leaf), 1.2)
    leaves[:, :3] *= np.clip(
        1 + 0.15 * clumps + 0.22 * (clumps - np.roll(clumps, round(2 * leaf), 0)), 0.3, 2
    )
    if picture is not None:
        leaves += picture * (1 - leaves[:, 3:])
    return Texture(
        leaves * ramp(np.minimum(np.arange(height), np.arange(height)[::-1]) / 6 - 0.8)[:, None, None]
    )


def hedge(rng: Generator, leaf: float, fullness: float) -> Texture:
    y = np.linspace(0, 1, 256)[:, None, None]
    tops = np.clip(1 - fullness + 0.25 * fractal(rng, 1, 1536, 1.5, 400), 0.25, 2)
    return foliage(rng, single(np.minimum(5 * (y - tops), 16 * (0.95 - y))), leaf)


def tree(rng: Generator) -> Texture:
    y, x = np.linspace(0, 1, 512)[:, None, None], np.linspace(-1, 1, 384)
    across = (x - 0.03 * np.sin(7 * y + rng.uniform(0, 6))) / (0.03 + 0.035 * y)
    bark = tint((0.30, 0.25, 0.20)) * (1 + 0.25 * fractal(rng, 512, 384, 0.8) - 0.35 * across)
    trunk = np.concatenate([bark, np.ones_like(across)], 1) * ramp(4 * (1 - abs(across))) * (y > 0.4)
    return foliage(rng, single(2.4 * (1 - np.hypot(x / 0.68, (y - 0.38) / 0.27))), 3.5, single(trunk))


def sky(rng: Generator) -> Texture:
    clouds = fractal(rng, 256, 1024, 1.9)
    blue = tint((0.42, 0.58, 0.82)) + np.linspace(0, 1, 256)[:, None, None] * tint((0.30, 0.22, 0.08))
    white = 0.86 + 0.05 * (clouds - np.roll(clouds, 6, 0))
    return Texture(blue + (white - blue) * ramp(0.5 * clouds - rng.uniform(0, 0.4)))


def house(rng: Generator) -> Array:
    """Brickwork, with three floors of windows over a shop."""
    y, x = np.ogrid[:768, :256]
    mortar = (y % 6 == 0) | ((x + y // 6 % 2 * 7) % 14 == 0)
    bricks = rng.normal(1, 0.07, (128, 20))[y // 6, (x + y // 6 % 2 * 7) // 14] + 0.2 * mortar
    picture = tint(rng.choice(PLASTER)) * (1 + rng.uniform(0.3, 1.2) * single(bricks - 1)[:, None])
    pitch, tall = int(rng.choice((64, 85, 128))), rng.integers(80, 115)
    for top in range(50, 720, 180):
        picture[top - 30 : top - 22] *= single((1.2, 1.25, 1.2, 1.1, 0.6, 0.5, 0.6, 0.8))[:, None, None]
        for left in range(14, 256 - pitch // 2, pitch):
            window = picture[top : top + tall, :, left : left + pitch - 28]
            window[:] = 0.8
            window[4:-4, :, 3:-3] = tint((0.8, 0.9, 1)) * rng.uniform(0.08, 0.3)
            window[4 : rng.integers(5, tall // 2) : 3, :, 3:-3] = rng.uniform(0.4, 0.7)
            window[tall // 3 : tall // 3 + 3] = window[:, :, pitch // 2 - 15 : pitch // 2 - 12] = 0.75
    picture[535:575, :, 10:-10] = tint(rng.uniform(0.1, 0.6, 3))
    letters = np.kron(rng.random((5, 1, 50)) < 0.5, np.ones((4, 1, 4))) * (np.arange(200) % 20 < 16)
    picture[545:565, :, 28:228] += 0.4 * letters
    picture[:, :, :4] *= 0.4
    return single(picture)


def terrace(rng: Generator) -> Array:
    picture = np.concatenate([house(rng) for _ in range(6)], 2)
    return single(picture * (1 + 0.09 * fractal(rng, 768, 1536, 1.1)))


def paving(rng: Generator) -> Texture:
    """Worn setts, with fallen leaves."""
    y, x = np.ogrid[:1024, :1024]
    shifted = (x + rng.integers(0, 32, 64)[y // 16]) % 1024
    setts = rng.normal(1, 0.09, (64, 32))[y // 16, shifted // 32] - 0.35 * ((y % 16 < 2) | (shifted % 32 < 3))
    picture = tint((0.46, 0.44, 0.42)) * (single(setts)[:, None] + 0.12 * fractal(rng, 1024, 1024, 0.9))
    stains = fractal(rng, 1024, 1024, 1.8)
    scatter(rng, picture, 0.15 * ramp(stains - 1), ((0.55, 0.42, 0.2), (0.4, 0.3, 0.17)), (6, 3), 2)
    return Texture(picture * (1 - 0.25 * ramp(stains - 0.6)))


def cloth(rng: Generator, colour: Any, height: int, width: int) -> Array:
    y, x = np.ogrid[:height, :width]
    twill = single(np.sin(2 * np.pi * (x + y) / 8))[:, None]
    return single(tint(colour) * (1 + 0.07 * twill + 0.16 * fractal(rng, height, width, 0.6)))


class Water:
    """Waves of every length, each at the speed that its length gives it."""

    def __init__(self, rng: Generator) -> None:
        ky, kx = np.fft.fftfreq(512)[:, None], np.fft.fftfreq(1024)
        k, wind = np.hypot(ky, kx) + 1e-9, rng.uniform(-0.7, 0.7) + np.pi * rng.integers(2)
        downwind = (ky * np.cos(wind) + kx * np.sin(wind)) / k
        heights = (
            np.exp(-((0.008 / k) ** 2) - (k / 0.13) ** 2) * k**-1.8 * (0.25 + np.maximum(downwind, 0) ** 2)
        )
        slopes = heights * ky * (rng.normal(size=k.shape) + 1j * rng.normal(size=k.shape))
        self.spectrum = slopes / np.fft.ifft2(slopes).real.std()
        current = rng.uniform(-1.5, 1.5)
        self.turn = np.exp(-1j * (rng.uniform(1.1, 1.8) * np.sqrt(k) + 2 * np.pi * current * kx))
        self.deep = tint(np.array((0.13, 0.20, 0.20)) + rng.uniform(-0.03, 0.04, 3))
        self.sun = rng.uniform(0.25, 0.75)

    def draw(self, picture: Array, camera: Camera, far: float) -> None:
        """Each call shows the next frame."""
        self.spectrum *= self.turn
        waves = np.fft.ifft2(self.spectrum)
        slope, sideways = single(waves.real), single(waves.imag)
        glints = np.exp(-6 * (slope - 2.3) ** 2 - 3 * sideways**2)
        rows, seen = camera.ground(Texture(np.stack([slope, glints], 1)), 300, far)
        grazing = single(1 - (rows - camera.horizon) / (camera.height - camera.horizon))[:, None, None]
        mirror = ramp(0.22 * seen[:, :1] + 0.55 * grazing - 0.3)
        path = single(np.exp(-((np.arange(camera.width) / camera.width - self.sun) ** 2) / 0.08))
        light = self.deep * (1 + 0.12 * seen[:, :1]) + mirror * tint((0.38, 0.42, 0.50))
        camera.lay(picture, light + 2.5 * path * seen[:, 1:], far)
