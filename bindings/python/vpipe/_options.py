"""Keyword arguments, as the library's structs. The library checks their ranges."""

import enum
import math
import numbers
import os
import reprlib
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Literal, TypedDict, TypeVar

from . import _native
from ._errors import UsageError

Rate = float | Fraction | tuple[int, int] | str
Preset = Literal[
    "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow", "placebo"
]
NvencPreset = Literal["p1", "p2", "p3", "p4", "p5", "p6", "p7"]
Matrix = Literal["bt709", "bt601", "bt2020"]
Color = str | tuple[int, int, int]
Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_Choice = TypeVar("_Choice", bound=enum.Enum)
_LARGEST_INT = 2**31 - 1
_BITS = ("bitrate", "maxrate", "bufsize", "peak_bitrate")
_MATRICES = {"bt709": 1, "bt601": 6, "bt2020": 9}  # Code points of ITU-T H.273.


class Settings(TypedDict, total=False):
    """The keyword arguments of everything that encodes: the members of `vpipe::Settings`."""

    codec: Literal["h264", "hevc", "h265"] | None
    lossless: bool
    preset: Preset | NvencPreset
    profile: Literal["baseline", "main", "high"]
    tune: Literal["visual", "psnr", "ssim"]
    low_latency: bool
    crf: float | None
    qp: int | None
    bitrate: int | str | None
    maxrate: int | str | None
    bufsize: int | str | None
    peak_bitrate: int | str | None
    gop: int
    bframes: int | None
    scene_cuts: bool
    long_term_references: bool
    slices: int
    denoise: int
    intra_refresh: bool
    one_frame_buffer: bool
    recovery_frames: int
    frames_held: int | None
    statistics: bool
    gpu_timeout_s: float | str | None


def require_among(option: str, value: object, choices: Any) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{option} is one of {', '.join(choices)}, not {value!r}")


def word_among(option: str, value: Any, choices: Any) -> str:
    """It takes any case."""
    word = value.strip().lower() if isinstance(value, str) else ""
    if word not in choices:
        require_among(option, value, choices)
    return word


def choice(option: str, value: Any, choices: type[_Choice]) -> _Choice:
    return choices[word_among(option, value, choices.__members__)]


def seconds(option: str, value: Any) -> float:
    """It takes "60s" and "2min" too."""
    try:
        return _native.parse_seconds(option, value) if isinstance(value, str) else float(value)
    except TypeError:
        raise UsageError(f"{option} cannot be {value!r}") from None


def whole(option: str, value: Any, largest: int = _LARGEST_INT) -> int:
    """It takes 4e6 too."""
    if not hasattr(value, "__int__") or not abs(value) <= largest or value % 1:
        raise UsageError(f"{option} must be a whole number of at most {largest}, not {value!r}")
    return int(value)


def implied_codec(output: object, format: object) -> _native.Codec:
    """The codec where none is given: that of a raw stream's `format` or name, or else H.264."""
    name = os.fsencode(output) if isinstance(output, (str, bytes, os.PathLike)) else b""
    return _native.codec_implied_by(name, str(format or "")) or _native.Codec.h264


def settings_from(
    options: Mapping[str, Any], usual_codec: _native.Codec = _native.Codec.h264
) -> _native.Settings:
    settings = _native.Settings()
    settings.codec = usual_codec
    for name, value in options.items():
        require_among("a setting", name, Settings.__annotations__)
        if value is None:
            continue
        if isinstance(default := getattr(settings, name), enum.Enum):
            value = choice(name, value, type(default))
        elif name in _BITS and isinstance(value, str):
            value = whole(name, _native.parse_bits(name, value))
        elif name == "gpu_timeout_s":
            value = seconds(name, value)
        elif name in _BITS or Settings.__annotations__[name] in (int, int | None):
            value = whole(name, value)
        try:
            setattr(settings, name, value)
        except TypeError:
            raise UsageError(f"{name} cannot be {value!r}") from None
    return settings


def rational(option: str, value: Any) -> _native.Rational:
    """A decimal that is close to an NTSC rate, as 29.97 is, stands for that rate. It takes "30fps" too."""
    if isinstance(value, str) and value.strip()[-1:].isalpha():
        typed = _native.parse_rate(option, value)
        value = (typed.num, typed.den)
    try:
        ratio = Fraction(*value) if isinstance(value, tuple) else Fraction(str(value))
    except (TypeError, ValueError, ZeroDivisionError):
        ratio = Fraction(0)
    if not 0 < ratio <= 100_000:
        raise UsageError(f"{option} must be a number or a fraction above 0 and at most 100000, not {value!r}")
    if not isinstance(value, (tuple, numbers.Rational)):
        ntsc = Fraction(1000 * math.ceil(ratio), 1001)
        is_ntsc = math.ceil(ratio) % 6 == 0 and abs(ratio - ntsc) < 0.005 and ratio > 23
        ratio = ntsc if is_ntsc else ratio.limit_denominator(10_000 if ratio > 0.01 else 10**9)
    return _native.Rational(whole(option, ratio.numerator), whole(option, ratio.denominator))


def color(option: str, value: Any) -> _native.Rgb:
    if isinstance(value, str):
        return _native.color_named(value)
    codes = value if isinstance(value, (tuple, list)) else ()
    if len(codes) != 3 or not all(
        isinstance(code, numbers.Integral) and code in range(256) for code in codes
    ):
        raise UsageError(f"{option} is a colour's name, or three integers from 0 to 255, not {value!r}")
    return _native.color_named("#" + bytes(map(int, codes)).hex())


def matrix_code(matrix: Matrix) -> int:
    return _MATRICES[word_among("matrix", matrix, _MATRICES)]


def video_format(
    size: tuple[int, int],
    fps: Rate,
    matrix: Matrix,
    full_range: bool = False,
    time_base: Rate | None = None,
    scaling: _native.Scaling | None = None,
) -> _native.VideoFormat:
    """4:2:0 has even sides, so an odd one grows by repeating its edge."""
    code_point = matrix_code(matrix)
    tick = _native.Rational(0, 1) if time_base is None else rational("time_base", time_base)
    if tick.num > tick.den:
        raise UsageError(
            f"time_base is the seconds in one unit of pts, such as (1, 90000), not {time_base!r}"
        )
    scaling = scaling or _native.Scaling(0, 0, 0, None)
    return _native.VideoFormat(*size, rational("fps", fps), tick, code_point, bool(full_range), scaling)


def file_name(option: str, path: Any) -> bytes:
    name = os.fsencode(path) if isinstance(path, (str, bytes, os.PathLike)) else b""
    if not name or b"\0" in name:
        raise UsageError(f"{option} must be a file's name, not {reprlib.repr(path)}")
    return name
