"""From the arguments of `transcode` to the library's options and jobs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from . import _native
from ._engines import engine_options
from ._errors import UsageError
from ._options import (
    Color,
    Path,
    Rate,
    Settings,
    choice,
    color,
    file_name,
    implied_codec,
    rational,
    seconds,
    settings_from,
    whole,
)
from ._recipe import sides_of
from ._tensors import current_gpu

Seconds = float | str

_PLACEHOLDER = re.compile(rb"\{(name|path|ext|n|clip|rendition)\}")


class TranscodeOptions(Settings, total=False):
    """The keyword arguments of `transcode`, which mean what the program's options of those names do."""

    start: Seconds | None
    duration: Seconds | None
    fps: Rate | None
    frames: int | None
    input_rate: Rate | None
    strict: bool
    deinterlace: bool | Literal["frames", "fields"]

    crop: str | tuple[int, int] | tuple[int, int, int, int] | None  # (width, height, left, top)
    size: tuple[int, int] | str | None  # (width, height), where a side of 0 follows from the picture's shape.
    fit: Literal["contain", "cover", "stretch"] | None
    bit_depth: Literal[8, 10, 12] | None
    hdr: Literal["auto", "tonemap", "keep"]
    background: Color | None

    clips: Seconds | None  # Or "scenes".
    min_clip: Seconds | None
    max_clip: Seconds | None
    segment: Seconds | None
    ladder: str | Sequence[str | tuple[str, str | int]] | None
    thumbnail: Path | None
    audio: Literal["copy", "aac", "none"]
    format: str | None
    metadata: Literal["safe", "all", "none"]

    recursive: bool
    input_list: Path | None
    skip_existing: bool
    manifest: Path | None
    jobs: int | None
    stats: Path | None
    recon: Path | None

    decoder: Literal["auto", "cpu", "nvdec"]
    device: object
    encoder: str


def native_options(options: TranscodeOptions, output: Path | None = None) -> _native.TranscodeOptions:
    own = TranscodeOptions.__annotations__.keys() - Settings.__annotations__.keys()
    if unknown := options.keys() - TranscodeOptions.__annotations__.keys():
        raise UsageError(
            f"transcode has no option {min(unknown)!r}; beside the settings it has {', '.join(sorted(own))}"
        )
    usual_codec = implied_codec(output, options.get("format"))
    settings = settings_from({name: value for name, value in options.items() if name not in own}, usual_codec)
    result = _native.TranscodeOptions(
        engine_options(
            options.get("device", "auto"), options.get("encoder", "auto"), current_gpu(), settings.codec
        ),
        settings,
        _reading(options),
        choice("decoder", options.get("decoder", "auto"), _native.Decoding),
        _writing(options, settings.codec),
    )
    if (ladder := options.get("ladder")) is not None:
        result.set_ladder(",".join(map(_rung, ladder)) if isinstance(ladder, (list, tuple)) else str(ladder))
    result.is_resumable = bool(options.get("skip_existing"))
    return result


def _rung(rung: object) -> str:
    return ":".join(map(str, rung)) if isinstance(rung, (list, tuple)) else str(rung)


def _optional(options: Any, name: str, convert: Any, *more: Any) -> Any:
    return None if options.get(name) is None else convert(name, options[name], *more)


def _reading(options: TranscodeOptions) -> _native.ReaderOptions:
    reading = _native.ReaderOptions()
    reading.start_s = _optional(options, "start", seconds)
    reading.duration_s = _optional(options, "duration", seconds)
    reading.fps = _optional(options, "fps", rational)
    reading.max_frames = _optional(options, "frames", whole)
    reading.frame_rate = _optional(options, "input_rate", rational)
    reading.strict = bool(options.get("strict"))
    reading.deinterlace = bool(deinterlace := options.get("deinterlace", True))
    if isinstance(deinterlace, str):
        reading.deinterlacing = choice("deinterlace", deinterlace, _native.Deinterlacing)
    if (crop := options.get("crop")) is not None:
        reading.set_crop(":".join(map(str, crop)) if isinstance(crop, (list, tuple)) else str(crop))
    width, height, short_side = sides_of(options.get("size"))
    reading.set_size(_native.Scaling(width, height, short_side, None))
    reading.fit = _optional(options, "fit", choice, _native.Fit)
    reading.bit_depth = _optional(options, "bit_depth", whole) or _native.SOURCE_DEPTH
    reading.hdr = choice("hdr", options.get("hdr", "auto"), _native.Hdr)
    reading.background = _optional(options, "background", color)
    return reading


def _writing(options: TranscodeOptions, codec: _native.Codec) -> _native.WriterOptions:
    writing = _native.WriterOptions(
        str(options.get("format") or ""), choice("audio", options.get("audio", "copy"), _native.Audio)
    )
    writing.codec = codec
    writing.metadata = choice("metadata", options.get("metadata", "safe"), _native.Metadata)
    writing.segment_s = _optional(options, "segment", seconds)
    least, most = (_optional(options, name, seconds) for name in ("min_clip", "max_clip"))
    if (clips := options.get("clips")) is not None:
        by_scenes = isinstance(clips, str) and clips.strip().lower() in ("scenes", "scene")
        writing.clips = _native.Clips(None if by_scenes else seconds("clips", clips), least, most)
    elif least is not None or most is not None:
        raise UsageError("min_clip and max_clip need clips")
    return writing


def _pattern(option: str, path: Any) -> bytes:
    """A name that has none of the placeholders is taken as it is, with any braces."""
    name = file_name(option, path)
    return name if _PLACEHOLDER.search(name) else name.replace(b"{", b"{{").replace(b"}", b"}}")


def _inputs(input: Any, is_template: bool) -> tuple[list[bytes], list[bytes]]:
    """Returns the names of the inputs, and those of the stills that are one input together."""
    if isinstance(input, (str, bytes)) or not isinstance(input, Iterable) or hasattr(input, "read"):
        return [file_name("input", input)], []
    names = [file_name("an input" if is_template else "a still", name) for name in input]
    if not names:
        raise UsageError("input is an empty list")
    return (names, []) if is_template else ([], names)


class Jobs:
    """Finds the inputs, and refuses outputs that clash."""

    def __init__(self, input: Any, output: Path, options: TranscodeOptions) -> None:
        self.options = native_options(options, output)
        video = _pattern("output", output)
        listed = _optional(options, "input_list", file_name) or b""
        inputs, stills = ([], []) if listed and input is None else _inputs(input, _native.is_template(video))
        others = [_optional(options, name, _pattern) or b"" for name in ("thumbnail", "recon", "stats")]
        self.all = _native.JobList(
            inputs, stills, [listed, video, *others], bool(options.get("recursive")), self.options
        )
        self.pending = self.all.pending()
        self.at_once: int | None = _optional(options, "jobs", whole)
        if self.at_once is not None and self.at_once < 1:
            raise UsageError(f"jobs must be at least 1, not {self.at_once}")

        path = _optional(options, "manifest", file_name)
        self.all.require_writable(self.pending, [path] if path else [])
        self.manifest = _native.Manifest(path) if path else None
        if self.manifest:
            self.options.manifest = self.manifest
        if self.pending:
            self.all.begin()

    def end(self) -> None:
        if self.manifest:
            self.manifest.compact()
