"""A camera that sees flat textures in perspective, filtered so that motion is smooth and does not alias."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
"""A picture is indexed by row, channel and column. Its channels are R, G and B from 0 to 1, and maybe alpha."""

LENS_BLUR = 0.52  # The standard deviation in samples. Less is sharper, and aliases more.
LEAST_BLUR = 0.62  # In texels. A narrower Gaussian would show the texels' grid.
SHUTTER = 0.2  # The part of a frame's time over which motion smears.
FLARE = 0.06  # Stray light lifts the blacks.
TAPS = np.arange(-3, 5)


def single(values: Any) -> Array:
    return np.asarray(values, np.float32)


def ramp(values: Any) -> Array:
    """A smooth step from 0 to 1, as the values go from -0.5 to 0.5."""
    t = np.clip(single(values) + 0.5, 0, 1)
    return single(t * t * (3 - 2 * t))


def soften(picture: Array, axis: int, weight: float = 0.25) -> Array:
    """A filter of three taps that wraps round. A negative weight sharpens."""
    return single(
        (1 - 2 * weight) * picture + weight * (np.roll(picture, 1, axis) + np.roll(picture, -1, axis))
    )


class Texture:
    """A picture that repeats in both directions. Its colours are already multiplied by its alpha."""

    def __init__(self, picture: Array) -> None:
        self.height, _, self.width = picture.shape
        self.levels = [np.ascontiguousarray(picture, np.float32)]  # Each has half the rows of the one before.
        while len(self.levels[-1]) % 2 == 0:
            even, odd = self.levels[-1][::2], self.levels[-1][1::2]
            self.levels.append(0.5 * even + 0.25 * (odd + np.roll(odd, 1, 0)))

    def rows(self, v: Array, blur: Array) -> Array:
        """The rows at fractional places, each under a Gaussian of its own width."""
        levels = np.clip(np.log2(blur / LEAST_BLUR).astype(int), 0, len(self.levels) - 1)
        rows = np.zeros((len(v), *self.levels[0].shape[1:]), np.float32)
        for row, place, width, level in zip(rows, v / 2**levels, blur / 2**levels, levels, strict=True):
            taps = math.floor(place) + TAPS
            weights = np.exp(-0.5 * ((taps - place) / width) ** 2)
            texels = self.levels[level].take(taps, axis=0, mode="wrap")
            np.einsum("t,tcu->cu", single(weights / weights.sum()), texels, out=row)
        return rows

    def sample(self, v: Array, u: Array, smear: Any = 0) -> Array:
        """Row i shows the texture's row v[i] at the evenly spaced columns u[i], smeared by some samples."""
        rows = self.rows(v, np.maximum(LENS_BLUR * abs(np.gradient(v)), LEAST_BLUR))
        blur = np.maximum(abs(u[:, 1] - u[:, 0]) * np.sqrt(LENS_BLUR**2 + smear**2 / 12), LEAST_BLUR)
        # Towards the sides of a plane in perspective, the next row is many texels along as well.
        shears = np.maximum(single(0.8 * LENS_BLUR * abs(np.gradient(u, axis=0)) / blur[:, None]), 1)
        return np.stack([resample(*line) for line in zip(rows, u, blur, np.log2(shears), strict=True)])


def resample(row: Array, places: Array, blur: float, octaves: Array) -> Array:
    """A row at fractional places, under a Gaussian that is wider than `blur` by some octaves at each."""
    width, whole = row.shape[1], np.floor(places)
    left, fraction = whole.astype(int) % width, single(places - whole)
    spectrum, result = np.fft.rfft(row), np.zeros((len(row), len(places)), np.float32)
    for octave in range(math.ceil(octaves.max()) + 1):
        gain = np.exp(-2 * (np.pi * blur * 2**octave * np.fft.rfftfreq(width)) ** 2)
        line = single(np.fft.irfft(spectrum * gain, width))
        before, after = line.take(left, axis=1), line.take(left + 1, axis=1, mode="wrap")
        result += (before + (after - before) * fraction) * np.maximum(1 - abs(octaves - octave), 0)
    return result


def blend(picture: Array, layer: Array, alpha: Array) -> None:
    picture += (layer - picture) * alpha


def cover(picture: Array, layer: Array) -> None:
    if layer.shape[1] == 4:
        picture *= 1 - layer[:, 3:]
        picture += layer[:, :3]
    else:
        picture[:] = layer


def span(low: float, high: float, size: int) -> Array:
    """The rows or columns between two places that are in the picture."""
    return np.arange(max(math.ceil(low), 0), min(math.ceil(high), size))


@dataclass(frozen=True)
class Camera:
    """It looks along z over level ground. Places in the world are in metres, and in the picture in samples."""

    width: int
    height: int
    focal: float
    horizon: float
    centre: float
    altitude: float = 1.6
    x: float = 0
    z: float = 0
    speed: float = 0  # Along x, in metres a frame.

    def ground(self, texture: Texture, density: float, far: float) -> tuple[Array, Array]:
        """The rows that show ground nearer than `far`, and what they show. `density` is in texels a metre."""
        rows = span(self.horizon + self.focal * self.altitude / far, self.height, self.height)
        metres = self.altitude / (rows - self.horizon)
        u = (self.x + np.outer(metres, np.arange(self.width) - self.centre)) * density
        # Grass and stones stand up, so they are foreshortened less than a flat picture of them would be.
        v = (self.z + metres * self.focal) * density * -0.4
        return rows, texture.sample(v, u, SHUTTER * self.speed / metres)

    def draw_ground(self, picture: Array, texture: Texture, density: float, far: float) -> None:
        self.lay(picture, self.ground(texture, density, far)[1], far)

    def lay(self, picture: Array, layer: Array, far: float) -> None:
        """Draws what `ground` gave. Its far edge is soft, so that it does not jump from row to row."""
        below = np.arange(self.height)[-len(layer) :] - self.horizon - self.focal * self.altitude / far
        blend(picture[-len(layer) :], layer, ramp(below / 3 - 0.5)[:, None, None])

    def draw_card(
        self, picture: Array, texture: Texture, z: float, tall: float, x: float | None = None
    ) -> None:
        """An upright picture that faces the camera. With no `x` for its left edge, it repeats sideways."""
        scale, density = self.focal / (z - self.z), texture.height / tall
        top, left = self.horizon + (self.altitude - tall) * scale, self.centre + ((x or 0) - self.x) * scale
        step = density / scale
        rows = span(top, top + tall * scale, self.height)
        columns = np.arange(self.width) if x is None else span(left, left + texture.width / step, self.width)
        if min(len(rows), len(columns)) > 1:
            u = np.broadcast_to((columns - left) * step, (len(rows), len(columns)))
            layer = texture.sample((rows - top) * step, u, SHUTTER * self.speed * scale)
            cover(picture[rows[0] : rows[-1] + 1, :, columns[0] : columns[-1] + 1], layer)

    def draw_wall(self, picture: Array, texture: Texture, x: float, tall: float, far: float) -> None:
        """A wall along z. The texture's rows run up it, from the ground."""
        end = self.centre + (x - self.x) * self.focal / far
        columns = span(end, self.width, self.width) if x > self.x else span(0, end, self.width)
        metres, density = (x - self.x) / (columns - self.centre), texture.width / tall
        heights = self.altitude + np.outer(metres, self.horizon - np.arange(self.height))
        layer = texture.sample((self.z + metres * self.focal) * density * 0.6, heights * density)
        alpha = ramp(np.minimum(heights, tall - heights) / metres[:, None] / 2)[:, None]
        window = picture[:, :, columns[0] : columns[-1] + 1]
        blend(window, layer.T, alpha.T)


def to_yuv(picture: Array, rng: Generator, noise: float, clumping: float) -> bytes:
    """As a camera would: with noise of that many levels, sharpened a little, in BT.709 and 4:2:0."""
    red, green, blue = np.clip(FLARE + (1 - 2 * FLARE) * picture, 0, 1).transpose(1, 0, 2)
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue

    def grain(shape: tuple[int, ...]) -> Array:
        white = rng.standard_normal(shape, np.float32)
        return single(
            soften(soften(white, 0, clumping), 1, clumping) * noise / (1 - 4 * clumping + 6 * clumping**2)
        )

    sharp = np.pad(luma, 1, "edge")
    sharp = soften(soften(sharp, 0, -0.16), 1, -0.16)[1:-1, 1:-1]
    planes = [16 + 219 * sharp + grain(luma.shape) * (0.6 + 2 * luma * (1 - luma))]
    for difference in ((blue - luma) / 1.8556, (red - luma) / 1.5748):
        half = soften(np.pad(difference[::2] + difference[1::2], ((0, 0), (2, 0)), "edge"), 1)[:, 2::2]
        planes.append(128 + 90 * half + 0.5 * grain(half.shape))
    return b"".join(np.clip(plane + 0.5, 1, 254).astype(np.uint8).tobytes() for plane in planes)
