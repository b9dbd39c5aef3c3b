"""From a tensor's shape and strides to the library's planes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from . import _native
from ._errors import UsageError
from ._images import Image, Images, exact_plane, is_image
from ._options import Color, color, require_among, word_among
from ._tensors import Import, Tensor, import_for, is_tensor

PixelFormat = Literal["rgb", "bgr", "rgba", "bgra", "grey", "nv12", "i420"]
Channels = Literal["first", "last"]

_CHANNELS = {"grey": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
_USUAL = {1: "grey", 3: "rgb", 4: "rgba"}
_YUV = ("nv12", "i420")


Frame = Tensor | Image
_Axes = tuple[int, ...]


@dataclass(frozen=True)
class _Planes:
    pixels: str
    size: tuple[int, int]
    rows: list[tuple[int, int]]  # The offset and the pitch of each plane, in bytes.
    step: int | None = None
    has_alpha: bool = False  # And it is wanted.


@dataclass(frozen=True)
class Frames:
    """Those of one tensor."""

    imported: Import
    clip: _native.Clip
    size: tuple[int, int]
    count: int
    depth: int  # That of a stream which keeps their precision.

    def require_size(self, size: tuple[int, int]) -> None:
        if self.size != size:
            found, wanted = ("{}x{}".format(*sides) for sides in (self.size, size))
            raise UsageError(f"a frame of shape {self.imported.shape} is {found}, but the video is {wanted}")


def sample_type(imported: Import, what: str, converted: tuple[str, ...] = ()) -> _native.SampleType:
    """The caller has already turned the types that are `converted` into others."""
    require_among(
        f"the dtype of {what}", imported.native.dtype, [*_native.SampleType.__members__, *converted]
    )
    return _native.SampleType[imported.native.dtype]


def _axes(imported: Import) -> tuple[Import, _Axes, _Axes]:
    """The tensor that is to be read, with its shape and strides."""
    if imported.native.dtype == "float64":
        imported = imported.as_contiguous("float32")
    if 0 in imported.shape:
        raise UsageError(f"there is no picture in a tensor of shape {imported.shape}")
    return imported, imported.shape, tuple(imported.native.strides)


@dataclass(frozen=True)
class Layout:
    """What the caller says of its frames. None is told from their shape."""

    pixel_format: PixelFormat | None
    channels: Channels | None
    value_range: tuple[float, float]
    full_range: bool = False
    background: Color | None = None
    fit: _native.Fit | None = None
    lossless: bool = False
    colors: _native.FrameColor = field(default_factory=_native.FrameColor)
    _images: Images = field(default_factory=Images)

    def __post_init__(self) -> None:
        if self.pixel_format is not None:
            object.__setattr__(
                self, "pixel_format", word_among("pixel_format", self.pixel_format, [*_CHANNELS, *_YUV])
            )
        if self.channels is not None:
            object.__setattr__(self, "channels", word_among("channels", self.channels, ["first", "last"]))
        try:
            low, high = map(float, self.value_range)
        except (TypeError, ValueError):
            low = high = math.nan
        if not -math.inf < low < high < math.inf:
            raise UsageError(f"value_range must be (low, high), such as (-1, 1), not {self.value_range!r}")
        object.__setattr__(self, "value_range", (low, high))
        if self.background is not None:
            color("background", self.background)

    @property
    def is_yuv(self) -> bool:
        return self.pixel_format in _YUV

    def take(self, frame: Any) -> tuple[Any, Layout]:
        """A frame as a tensor, and the layout of that. An image's alpha is never junk."""
        if not is_image(frame):
            return frame, self
        if self.lossless and (plane := exact_plane(frame)) is not None:
            return plane, self
        array = self._images.array(frame, self.value_range)
        pixels: PixelFormat = "rgba" if array.shape[2] == 4 else "rgb"
        return array, replace(
            self, pixel_format=pixels, channels="last", background=self.background or "white"
        )

    def anew(self) -> Layout:
        """For another video, whose images may have another range."""
        return replace(self, _images=Images())

    def require_size(self, frames: Frames, size: tuple[int, int]) -> None:
        """With a `fit`, frames of any size can share a video."""
        if self.fit is None:
            frames.require_size(size)

    def frames(self, imported: Import, *, batched: bool, listed: bool = False) -> Frames:
        """Those of a clip if it is `batched`, and otherwise one. Either may be wrapped in a batch of one.

        A clip that is `listed` has come out of a batch already.
        """
        imported, shape, strides = _axes(imported)
        if len(shape) == 4 + batched:
            if shape[0] != 1:
                advice = "give it to write_videos" if batched else f"pass its {shape[0]} items one at a time"
                raise UsageError(f"shape {shape} is a batch; {advice}")
            shape, strides = self._frames_first(shape[1:], strides[1:])
        elif batched and listed:
            shape, strides = self._frames_first(shape, strides)
        if batched and self._may_be_one_frame(shape):
            raise UsageError(f"shape {shape} may be one frame; pass [frame], or pixel_format='grey'")
        return self._clip(imported, shape, strides, batched)

    def first_clip(self, imported: Import) -> Frames:
        """Of a tensor whose first axis counts clips."""
        imported, shape, strides = _axes(imported)
        if len(shape) not in (4, 5) or self._may_be_one_frame(shape[1:]):
            raise UsageError(
                f"a batch's shape is (B, T, H, W, C) or (B, T, C, H, W), not {shape}; "
                "(B, T, H, W) may need pixel_format='grey'"
            )
        return self._clip(imported, *self._frames_first(shape[1:], strides[1:]), True)

    def step(self, imported: Import) -> Frames:
        """Of a tensor whose first axis counts environments."""
        imported, shape, strides = _axes(imported)
        if len(shape) not in (3, 4) or (self._may_be_one_frame(shape) and shape[2] in (3, 4)):
            raise UsageError(f"a step's shape is (B, H, W, C), (B, C, H, W) or (B, H, W), not {shape}")
        return self._describe(imported, shape, strides, True)

    def _frames_first(self, shape: _Axes, strides: _Axes) -> tuple[_Axes, _Axes]:
        """Takes an item of a batch, and turns it if it can only be (C, T, H, W)."""
        counts = self._channel_counts()
        if len(shape) != 4 or self.channels == "last" or shape[0] not in counts or shape[1] in counts:
            return shape, strides
        if self.channels is None and shape[3] in counts:
            return shape, strides
        return (shape[1], shape[0], *shape[2:]), (strides[1], strides[0], *strides[2:])

    def _clip(self, imported: Import, shape: _Axes, strides: _Axes, batched: bool) -> Frames:
        if batched and self._may_be_colours_first(shape):
            raise UsageError(
                f"shape {shape} may be (C, T, H, W): put its frames first, or give its pixel_format"
            )
        return self._describe(imported, shape, strides, batched)

    def _describe(self, imported: Import, shape: _Axes, strides: _Axes, batched: bool) -> Frames:
        is_mask = self.lossless and imported.native.dtype.startswith("bool")  # Its bytes are 0 and 1.
        samples = _native.SampleType.uint8 if is_mask else sample_type(imported, "frames", ("float64",))
        describe = self._yuv_planes if self.is_yuv else self._rgb_planes
        planes = describe(shape[batched:], strides[batched:], imported.native.itemsize)
        full_range = bool(self.full_range) or not self.is_yuv
        pixels = _native.PixelFormat[planes.pixels]
        background = color("background", self.background) if planes.has_alpha else None
        form = _native.FrameFormat(
            pixels,
            *planes.size,
            full_range,
            samples,
            self.value_range,
            planes.step,
            background,
            self.fit,
            self.colors,
        )
        stride, count = (strides[0], shape[0]) if batched else (0, 1)
        clip = _native.Clip(imported.native, form, planes.rows, stride, count)
        return Frames(imported, clip, planes.size, count, _native.bit_depth_for(form, self.lossless))

    def _may_be_one_frame(self, shape: tuple[int, ...]) -> bool:
        return self.pixel_format is None and len(shape) == 3 and bool({shape[0], shape[2]} & {3, 4})

    def _may_be_colours_first(self, shape: tuple[int, ...]) -> bool:
        return self.pixel_format is None and len(shape) == 4 and shape[:2] in ((3, 1), (3, 4))

    def _channel_counts(self) -> list[int]:
        return [_CHANNELS.get(self.pixel_format, 1)] if self.pixel_format else list(_USUAL)

    def _channel_axis(self, shape: tuple[int, ...]) -> int:
        counts = self._channel_counts()
        allowed = {None: (0, 2), "first": (0,), "last": (2,)}[self.channels]
        axes = [axis for axis in allowed if len(shape) == 3 and shape[axis] in counts]
        if len(axes) > 1:
            raise UsageError(f"a frame of shape {shape} needs channels='first' or channels='last'")
        if not axes:
            shapes = " or ".join("(H, W, C)" if axis else "(C, H, W)" for axis in allowed)
            raise UsageError(
                f"a frame's shape is {shapes}, where C is {' or '.join(map(str, counts))}, not {shape}; "
                "a clip has its frames first"
            )
        return axes[0]

    def _rgb_planes(self, shape: tuple[int, ...], strides: tuple[int, ...], item: int) -> _Planes:
        if len(shape) == 2 and self.pixel_format in (None, "grey"):
            shape, strides, axis = (1, *shape), (0, *strides), 0
        else:
            axis = self._channel_axis(shape)
        order = (0, 1, 2) if axis == 0 else (2, 0, 1)
        count, height, width = (shape[i] for i in order)
        channel, pitch, step = (strides[i] for i in order)
        name = self.pixel_format or _USUAL[count]
        has_alpha = count == 4 and self.background is not None
        # Without a step, the library copies whole rows.
        has_rows = pitch >= width * step
        if has_rows and count > 1 and (channel, step) == (item, count * item):
            return _Planes(name, (width, height), [(0, pitch)], None, has_alpha)
        rows = [(i * channel, pitch) for i in range(min(count, 3 + has_alpha))]
        name = name if count == 1 else f"{name[:3]}_planar"
        return _Planes(name, (width, height), rows, None if has_rows and step == item else step, has_alpha)

    def _yuv_planes(self, shape: tuple[int, ...], strides: tuple[int, ...], item: int) -> _Planes:
        if len(shape) != 2 or shape[0] % 3 or shape[1] % 2:
            raise UsageError(f"{self.pixel_format} has shape (H * 3 / 2, W), with H and W even, not {shape}")
        (width, height), (pitch, step) = (shape[1], shape[0] * 2 // 3), strides
        chroma = height * pitch
        if self.pixel_format == "nv12" and step == item and pitch >= width * item:
            return _Planes("nv12", (width, height), [(0, pitch), (chroma, pitch)])
        if self.pixel_format == "i420" and step == item and pitch == width * item:
            rows = [(0, pitch), (chroma, pitch // 2), (chroma + chroma // 4, pitch // 2)]
            return _Planes("i420", (width, height), rows)
        raise UsageError(f"a frame of {self.pixel_format} must be contiguous")


def _unwrapped(frames: Any) -> Any:
    """The clip in a list of one clip, which is how diffusers gives a video."""
    if not isinstance(frames, (list, tuple)) or not frames:
        return frames
    first = frames[0]
    if isinstance(first, (list, tuple)):
        is_clip = bool(first) and (is_image(first[0]) or is_tensor(first[0]))
    else:
        shape: Any = getattr(first, "shape", ())
        is_clip = len(shape) == 4 and shape[0] != 1
    if is_clip and len(frames) > 1:
        raise UsageError(f"a list of {len(frames)} clips is a batch; give it to write_videos")
    return first if is_clip else frames


class Video:
    """A clip in one tensor, or an iterable of frames that are of one size. It can be read once."""

    def __init__(self, frames: Any, layout: Layout, *, listed: bool = False) -> None:
        wrapped, frames = frames, _unwrapped(frames)
        self._listed = listed or frames is not wrapped
        self.is_clip = is_tensor(frames)
        if not self.is_clip and not isinstance(frames, Iterable):
            raise UsageError(f"frames must be a tensor or an iterable of them, not {type(frames).__name__}")
        given: Any = [frames] if self.is_clip else frames
        tensors = map(layout.take, given)
        first = list(itertools.islice(tensors, 1))
        if not first:
            raise UsageError("there are no frames")
        tensor, layout = first[0]
        described = layout.frames(Import(tensor, "a frame"), batched=self.is_clip, listed=self._listed)
        self.gpu, self.library, self.size = described.imported.gpu, described.imported.library, described.size
        self.depth = described.depth
        # Doubles are converted once.
        self._tensors = itertools.chain([(described.imported.source, layout)], tensors)

    def read(self, gpu: int | None) -> Iterator[Frames]:
        """For work on CUDA device `gpu`, or with None on the CPU."""
        for tensor, layout in self._tensors:
            frames = layout.frames(
                import_for(gpu, tensor, "a frame"), batched=self.is_clip, listed=self._listed
            )
            layout.require_size(frames, self.size)
            yield frames
