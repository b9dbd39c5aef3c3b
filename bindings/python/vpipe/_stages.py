"""The stages on their own, for batches of planes: tensors of shape (N, H, W).

Each runs where its planes are, with the same results on a GPU and on the CPU. Those are tensors of the same
library on the same device, or for planes in host memory NumPy arrays.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _native
from ._errors import UsageError
from ._frames import sample_type
from ._options import whole
from ._tensors import Import, Tensor


@dataclass(frozen=True)
class Motion:
    """Each is (N, rows, columns) of blocks."""

    vectors: Any  # int16, with a last axis of x and y: whole pixels to the match in the reference.
    distortion: Any  # int32: the sum of squared differences.
    cost: Any  # int64: that, plus the price of the vector's bits.


@dataclass(frozen=True)
class PlaneSums:
    """Each is (N,) of float64. With no references, the last two are 0."""

    sum: Any
    sum_of_squares: Any
    minimum: Any
    maximum: Any
    squared_error: Any
    psnr: Any


def search_motion(
    planes: Tensor,
    references: Tensor,
    *,
    block_size: int = 16,
    search_range: int = 16,
    bit_price: int = 0,
    predictors: Tensor | None = None,
) -> Motion:
    """Tries every vector within `search_range` of a block's predictor, on uint8 planes.

    `block_size` is 8, 16, 32 or 64. `bit_price` is lambda. `predictors` are shaped as `Motion.vectors`.
    """
    first = _planes(planes, only_bytes=True)
    second = _beside(first, references, "references", first.shape, first.native.dtype)
    blocks = _blocks(first, block_size)
    centres = None
    if predictors is not None:
        centres = (
            _beside(first, predictors, "predictors", (*blocks, 2), "int16").as_contiguous("int16").native
        )
    result = first.empty_beside((*blocks, 3), "int32")
    settings = int(block_size), whole("search_range", search_range), whole("bit_price", bit_price)
    first.wait()
    _native.search_motion(first.gpu, first.native, second.native, centres, result.native, *settings)
    records = result.source
    cost = Import(records[..., 2], "costs").as_contiguous("int64").source & 0xFFFFFFFF
    return Motion(records.view(result.module.int16)[..., :2], records[..., 1], cost)


def intra_costs(planes: Tensor, *, block_size: int = 16) -> Any:
    """For each block of uint8 planes, the squared error of its mean, or of the row above or column beside."""
    first = _planes(planes, only_bytes=True)
    result = first.empty_beside(_blocks(first, block_size), "int32")
    first.wait()
    _native.intra_costs(first.gpu, first.native, result.native, int(block_size))
    return result.source


def plane_sums(planes: Tensor, references: Tensor | None = None, *, peak: float | None = None) -> PlaneSums:
    """Of uint8 or floating-point planes. The PSNR's `peak` is 255 or 1, unless it is given."""
    first = _planes(planes, only_bytes=False)
    second = None
    if references is not None:
        second = _beside(first, references, "references", first.shape, first.native.dtype).native
    result = first.empty_beside((first.shape[0], 6), "float64")
    first.wait()
    _native.reduce(first.gpu, first.native, second, result.native, sample_type(first, "planes"), peak)
    return PlaneSums(*result.source.T)


def stencil(
    plane: Tensor, iterations: int = 1, *, gpus: Sequence[int] | None = None, memory_budget: int | None = None
) -> Any:
    """Iterates the mean of four neighbours on one float32 plane of shape (H, W), and keeps its edges.

    It is split by rows over `gpus`, if they are given. If that takes more than `memory_budget` bytes of a GPU,
    or more than is free, it is streamed in bands. Neither changes a bit of the result.
    """
    first = Import(plane, "plane")
    if len(first.shape) != 2 or 0 in first.shape or first.native.dtype != "float32":
        raise UsageError(f"plane must be (H, W) of float32, not {first.shape} of {first.native.dtype}")
    if gpus is None:
        gpus = [] if first.gpu is None else [first.gpu]
    if not isinstance(gpus, Sequence):
        raise UsageError(f"gpus must be a list of CUDA devices' numbers, not {gpus!r}")
    budget = None if memory_budget is None else whole("memory_budget", memory_budget, 2**62)
    if budget is not None and budget < 0:
        raise UsageError(f"memory_budget must not be negative, as {budget} is")
    parts, count = [whole("a GPU", gpu) for gpu in gpus], whole("iterations", iterations)
    first = _with_rows(first)
    result = first.empty_beside(first.shape, "float32")
    first.wait()
    _native.stencil(parts, budget, first.native, result.native, count)
    return result.source


def _with_rows(imported: Import) -> Import:
    has_rows = imported.native.strides[-1] == imported.native.itemsize
    return imported if has_rows else imported.as_contiguous(imported.native.dtype)


def _planes(planes: Tensor, *, only_bytes: bool) -> Import:
    imported = Import(planes, "planes")
    if len(imported.shape) != 3 or 0 in imported.shape:
        raise UsageError(f"planes have shape (N, H, W), not {imported.shape}")
    if only_bytes and imported.native.dtype != "uint8":
        raise UsageError(f"planes must be uint8, not {imported.native.dtype}")
    return _with_rows(imported)


def _beside(planes: Import, tensor: Tensor, what: str, shape: tuple[int, ...], dtype: str) -> Import:
    imported = Import(tensor, what)
    if (imported.shape, imported.native.dtype) != (shape, dtype):
        raise UsageError(
            f"{what} must be {shape} of {dtype}, not {imported.shape} of {imported.native.dtype}"
        )
    if (imported.gpu, imported.stream_handle) != (planes.gpu, planes.stream_handle):
        raise UsageError(f"{what} must be on the same device and stream as the planes")
    return _with_rows(imported)


def _blocks(planes: Import, block_size: int) -> tuple[int, ...]:
    if whole("block_size", block_size) < 1:
        raise UsageError(f"block_size must be positive, not {block_size}")
    return (planes.shape[0], *(-(-side // int(block_size)) for side in planes.shape[1:]))
