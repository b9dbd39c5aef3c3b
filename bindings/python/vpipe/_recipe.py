"""The keyword arguments that every call which writes frames to a file shares."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal

from . import _native
from ._engines import choose_engine, engine_options
from ._errors import UsageError
from ._frames import Channels, Layout, PixelFormat
from ._options import Color, Matrix, Rate, choice, rational, whole
from ._signal import Signal, StreamOptions
from ._tensors import current_gpu

Size = tuple[int, int] | str
Fit = Literal["contain", "cover", "stretch"]

_MICROSECONDS = (1, 1_000_000)


class VideoOptions(StreamOptions, total=False):
    """They are as in `write_video`."""

    size: Size | None
    fit: Fit | None
    pixel_format: PixelFormat | None
    channels: Channels | None
    value_range: tuple[float, float] | None
    matrix: Matrix | None
    full_range: bool
    background: Color | None
    device: object
    encoder: str


class Recipe:
    """How frames become a stream. Whatever can be checked without a frame is checked at once."""

    def __init__(
        self,
        fps: Rate,
        usual_codec: _native.Codec,
        /,
        *,
        size: Size | None = None,
        fit: Fit | None = None,
        pixel_format: PixelFormat | None = None,
        channels: Channels | None = None,
        value_range: tuple[float, float] | None = None,
        matrix: Matrix | None = None,
        full_range: bool = False,
        background: Color | None = None,
        device: object = "auto",
        encoder: str = "auto",
        **settings: Any,
    ) -> None:
        chosen_fit = None if fit is None else choice("fit", fit, _native.Fit)
        self.states_range = value_range is not None
        layout = Layout(
            pixel_format,
            channels,
            (0, 1) if value_range is None else value_range,
            full_range,
            background,
            chosen_fit,
        )
        self._signal = Signal(settings, matrix, layout.is_yuv, usual_codec)
        self.settings = self._signal.settings
        self.layout = dataclasses.replace(layout, lossless=self.settings.lossless, colors=self._signal.color)
        rate = rational("fps", fps)
        self.period = rate.den / rate.num
        width, height, short_side = sides_of(size)
        self._size = (width, height)
        self._scaling = _native.Scaling(width + width % 2, height + height % 2, short_side, chosen_fit)
        self._fps, self._device, self._encoder = fps, device, encoder
        engine_options(device, encoder, None)

    def engine(self, gpu: int | None) -> _native.Engine:
        """For frames that are on CUDA device `gpu`, or with None on the host."""
        return choose_engine(
            engine_options(
                self._device, self._encoder, current_gpu() if gpu is None else gpu, self.settings.codec
            )
        )

    def stream(self, size: tuple[int, int], depth: int, *, timed: bool = False) -> _native.VideoFormat:
        """For frames of that size and depth. A bitrate is held by the times of those that are `timed`."""
        return self._signal.stream(
            size,
            self._fps,
            depth,
            self.layout.full_range,
            _MICROSECONDS if timed else None,
            None if size == self._size else self._scaling,
        )


def sides_of(size: Any) -> list[int]:
    """The width, the height and the short side, with 0 for each that is not stated."""
    if isinstance(size, str):
        return _native.parse_scaling("size", size)
    if size is not None and (not isinstance(size, (tuple, list)) or len(size) != 2):
        raise UsageError(f"size is (width, height), or text such as '720p', not {size!r}")
    sides = [whole("a side of size", side, 2**20) for side in size or (0, 0)]
    if min(sides) < 0:
        raise UsageError(f"a side of size is above 0, or 0 to keep the frames' shape, not {min(sides)}")
    return [*sides, 0]
