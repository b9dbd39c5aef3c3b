"""What the frames' values mean, and how deep a stream holds them: bit depth, colours, HDR and exactness."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Literal

from . import _native
from ._errors import UsageError
from ._options import (
    Matrix,
    Rate,
    Settings,
    choice,
    matrix_code,
    settings_from,
    video_format,
    whole,
    word_among,
)

Primaries = Literal["bt709", "bt2020", "p3"]

# Code points of ITU-T H.273.
_TRANSFERS = {"bt709": 1, "pq": 16, "hlg": 18}
_PRIMARIES = {"bt709": 1, "bt2020": 9, "p3": 12}
_UNSPECIFIED = 2
# Red, green and blue, in the units of SMPTE ST 2086. All have D65 for their white.
_CHROMATICITIES = {
    "bt709": [(32000, 16500), (15000, 30000), (7500, 3000)],
    "bt2020": [(35400, 14600), (8500, 39850), (6550, 2300)],
    "p3": [(34000, 16000), (13250, 34500), (7500, 3000)],
}
_D65 = (15635, 16450)
_UNITS_IN_A_NIT = 10_000
_MOST_NITS = 10_000


class StreamOptions(Settings, total=False):
    """The settings, and what is to be said of the frames beyond their layout."""

    bit_depth: Literal[8, 10, 12] | None
    transfer: Literal["bt709", "pq", "hlg"] | None
    primaries: Primaries | None
    hdr: Literal["auto", "tonemap", "keep"]
    mastering_display: tuple[Primaries, float, float] | None  # With its least and its most nits.
    light_levels: tuple[int, int] | None  # MaxCLL and MaxFALL, in nits.


_OWN = StreamOptions.__annotations__.keys() - Settings.__annotations__.keys()


class Signal:
    """`options` are `StreamOptions`. Whatever can be checked without a frame is checked at once."""

    def __init__(
        self,
        options: Mapping[str, Any],
        matrix: Matrix | None,
        is_yuv: bool,
        usual_codec: _native.Codec = _native.Codec.h264,
    ) -> None:
        own = {name: value for name, value in options.items() if name in _OWN and value is not None}
        self.settings = settings_from(
            {n: value for n, value in options.items() if n not in _OWN}, usual_codec
        )
        _native.validate(self.settings)
        # Only the planes that a stream has can pass unchanged, so a lossless one is grey unless it gets YUV.
        self._is_grey = self.settings.lossless and not is_yuv
        self._depth = whole("bit_depth", own["bit_depth"]) if "bit_depth" in own else None
        self._hdr = choice("hdr", own.get("hdr", "auto"), _native.Hdr)
        if self.settings.lossless and self._hdr == _native.Hdr.auto:
            self._hdr = _native.Hdr.keep

        transfer = word_among("transfer", own.get("transfer", "bt709"), _TRANSFERS)
        self._is_hdr = transfer != "bt709"
        usual_primaries = "bt2020" if self._is_hdr else "bt709"
        primaries = word_among("primaries", own.get("primaries", usual_primaries), _PRIMARIES)
        usual_matrix: Matrix = "bt2020" if primaries == "bt2020" else "bt709"
        self._matrix = usual_matrix if matrix is None else matrix
        if not self._is_hdr and (grading := own.keys() & {"mastering_display", "light_levels"}):
            raise UsageError(f"{min(grading)} describes HDR, so it needs transfer='pq' or transfer='hlg'")
        self._display, display_peak = _display(own.get("mastering_display"))
        self._levels, max_cll = _levels(own.get("light_levels"))
        self._has_colors = self._is_hdr or primaries != "bt709"
        self.color = _native.FrameColor()
        if self._has_colors:
            frames_matrix = matrix_code(self._matrix) if is_yuv else _UNSPECIFIED
            codes = _PRIMARIES[primaries], _TRANSFERS[transfer], frames_matrix
            self.color = _native.FrameColor(*codes, max_cll, display_peak)
        self.stream((2, 2), 1, 8)

    def depth_for(self, frames_depth: int) -> int:
        """The stream's, for frames whose precision `frames_depth` bits would keep."""
        if self._depth is not None:
            return self._depth
        if self.settings.codec == _native.Codec.h264:
            return 8
        return max(frames_depth, 10) if self._is_hdr and not self.settings.lossless else frames_depth

    def stream(
        self,
        size: tuple[int, int],
        fps: Rate,
        frames_depth: int,
        full_range: bool = False,
        time_base: Rate | None = None,
        scaling: _native.Scaling | None = None,
    ) -> _native.VideoFormat:
        stream = video_format(size, fps, self._matrix, full_range or self._is_grey, time_base, scaling)
        stream.bit_depth, stream.grey = self.depth_for(frames_depth), self._is_grey
        keeps_colors = self._has_colors and stream.take_colors(self.color, self._hdr)
        if keeps_colors and self.settings.codec == _native.Codec.hevc:
            stream.mastering_display, stream.light_levels = self._display, self._levels
        _native.validate(stream, self.settings)
        return stream


def _display(value: Any) -> tuple[_native.MasteringDisplay | None, float]:
    """The display, and its peak in nits."""
    if value is None:
        return None, 0
    try:
        primaries, least, most = value[0], *map(float, value[1:])
    except (TypeError, ValueError, LookupError):
        primaries, least, most = "", math.nan, math.nan
    if not 0 <= least < most <= _MOST_NITS:
        raise UsageError(
            f"mastering_display is (primaries, least nits, most nits), such as ('p3', 0.005, 1000), not {value!r}"
        )
    points = _CHROMATICITIES[word_among("the primaries of mastering_display", primaries, _CHROMATICITIES)]
    luminances = round(most * _UNITS_IN_A_NIT), round(least * _UNITS_IN_A_NIT)
    return _native.MasteringDisplay([*points, _D65], *luminances), most


def _levels(value: Any) -> tuple[_native.LightLevels | None, float]:
    """The levels, and the first of them."""
    if value is None:
        return None, 0
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise UsageError(f"light_levels is (MaxCLL, MaxFALL) in nits, such as (1000, 400), not {value!r}")
    max_cll, max_fall = (whole("each of light_levels", nits, _MOST_NITS) for nits in value)
    return _native.LightLevels(max_cll, max_fall), max_cll
