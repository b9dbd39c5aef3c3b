"""Finds a model's output that spans -1 to 1 or 0 to 255, and would otherwise come out black or white."""

from __future__ import annotations

import contextlib
import math
from typing import Any

from ._errors import UsageError
from ._native import HEAVY_CLIPPING
from ._tensors import Import, is_tensor

_SAMPLED_VALUES = 2**15
_SAMPLED_ITEMS = 8
# Pictures from 0 to 1 undershoot a little, and those from -1 to 1 overshoot.
_UNDERSHOOT = -1 / 16
_PLAINLY_NEGATIVE = -0.25
_OVERSHOOT = 1.5
_DARKEST_PEAK = 32  # Of a picture from 0 to 255.


def refuse_other_range(frames: Any) -> None:
    """It looks at a sample of a tensor, or of a list of tensors. An iterator is left alone."""
    samples = [sample for tensor in _some_tensors(frames) if (sample := _sample(tensor)) is not None]
    if not samples:
        return
    import numpy

    values = numpy.concatenate(samples)
    values = values[numpy.isfinite(values)]
    if not values.size:
        return
    low, high = values.min(), values.max()
    if (
        low >= 255 * _UNDERSHOOT
        and _DARKEST_PEAK < high <= 255 * _OVERSHOOT
        and (values > _OVERSHOOT).mean() > 0.5
    ):
        raise UsageError(f"the frames' values span {low:.0f} to {high:.0f}: pass value_range=(0, 255)")
    is_signed = -_OVERSHOOT <= low < _PLAINLY_NEGATIVE and high <= _OVERSHOOT
    if is_signed and (values < _UNDERSHOOT).mean() >= HEAVY_CLIPPING:
        raise UsageError(
            f"the frames' values span {low:.2f} to {high:.2f}: pass value_range=(-1, 1), "
            "or value_range=(0, 1) to have the negative ones black"
        )


def _some_tensors(frames: Any) -> list[Any]:
    if is_tensor(frames):
        return [frames]
    items = (
        frames[:: math.ceil(len(frames) / _SAMPLED_ITEMS) or 1] if isinstance(frames, (list, tuple)) else []
    )
    return [tensor for item in items for tensor in _some_tensors(item)]


def _sample(tensor: Any) -> Any:
    """A grid of its values, in host memory. None unless it has floats, and its library can hand them over."""
    import numpy

    imported = Import(tensor, "a frame")
    if "float" not in imported.native.dtype or not imported.shape or imported.is_captured():
        return None
    with contextlib.suppress(UsageError, TypeError, BufferError):
        is_foreign = imported.library is None and imported.gpu is None
        source = numpy.from_dlpack(imported.source) if is_foreign else imported.source
        part = Import(source[_grid(imported.shape)], "a frame").on_host()
        return numpy.asarray(part.float() if imported.is_torch else part, "float32").ravel()
    return None


def _grid(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The longest axis is halved until few enough values are left, so every channel stays."""
    steps = [1] * len(shape)
    while math.prod(lengths := [-(-side // step) for side, step in zip(shape, steps)]) > _SAMPLED_VALUES:
        axis = lengths.index(max(lengths))
        steps[axis] = 2 * steps[axis] + 1  # An odd step does not fall in with a model's patches.
    return tuple(slice(step // 2, None, step) for step in steps)
