"""The Bjontegaard delta rate: how many more bits one encoder needs than another for equal quality."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise

Point = tuple[float, float]
"""A bit rate, in any unit, and the quality that it bought."""


class _Curve:
    """The logarithm of the rate as a function of quality.

    It is a piecewise cubic that keeps the shape of its points (Fritsch and Butland), since a single
    polynomial can swing far outside them.
    """

    def __init__(self, points: Sequence[Point]) -> None:
        self.knots = sorted((quality, math.log(rate)) for rate, quality in points)
        widths = [b[0] - a[0] for a, b in pairwise(self.knots)]
        if not widths or not all(0 < width < math.inf for width in widths):
            raise ValueError("a curve needs two or more points, of finite and different quality")
        secants = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(self.knots)]
        sides = list(zip(widths, secants, strict=True))
        inner = [_inner_slope(*left, *right) for left, right in pairwise(sides)]
        self.slopes = [_end_slope(sides), *inner, _end_slope(sides[::-1])]

    def mean(self, low: float, high: float) -> float:
        area = 0.0
        for i, (left, right) in enumerate(pairwise(self.knots)):
            a, b = max(low, left[0]), min(high, right[0])
            if a < b:  # Simpson's rule is exact for a cubic.
                area += (b - a) / 6 * (self._at(i, a) + 4 * self._at(i, (a + b) / 2) + self._at(i, b))
        return area / (high - low)

    def _at(self, piece: int, x: float) -> float:
        (x0, y0), (x1, y1) = self.knots[piece : piece + 2]
        t, rise = (x - x0) / (x1 - x0), y1 - y0
        bend0, bend1 = (slope * (x1 - x0) - rise for slope in self.slopes[piece : piece + 2])
        return y0 + t * rise + t * (1 - t) * ((1 - t) * bend0 - t * bend1)


def _inner_slope(width0: float, secant0: float, width1: float, secant1: float) -> float:
    if secant0 * secant1 <= 0:
        return 0.0
    weight0, weight1 = width0 + 2 * width1, 2 * width0 + width1
    return (weight0 + weight1) / (weight0 / secant0 + weight1 / secant1)


def _end_slope(sides: Sequence[tuple[float, float]]) -> float:
    """That of the parabola through the outer three points, limited so that the piece is monotone."""
    if len(sides) == 1:
        return sides[0][1]
    (width0, secant0), (width1, secant1) = sides[:2]
    slope = secant0 + (secant0 - secant1) * width0 / (width0 + width1)
    low, high = sorted((0.0, 3 * secant0))
    return min(max(slope, low), high)


def bd_rate(anchor: Sequence[Point], test: Sequence[Point]) -> float:
    """In percent, over the qualities that both reach; negative if `test` needs fewer bits."""
    curves = _Curve(anchor), _Curve(test)
    low = max(curve.knots[0][0] for curve in curves)
    high = min(curve.knots[-1][0] for curve in curves)
    if low >= high:
        raise ValueError("the curves have no range of quality in common")
    return 100 * math.expm1(curves[1].mean(low, high) - curves[0].mean(low, high))


def mean_of(bd_rates: Sequence[float]) -> float:
    """The geometric mean of several clips' BD-rates, in percent."""
    return 100 * (statistics.geometric_mean(1 + percent / 100 for percent in bd_rates) - 1)
