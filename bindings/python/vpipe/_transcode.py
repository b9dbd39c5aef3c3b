from __future__ import annotations

import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._engines import choose_engine, engine_options
from ._errors import UsageError
from ._log import forward_log
from ._options import (
    Color,
    Path,
    Rate,
    Settings,
    choice,
    color,
    file_name,
    rational,
    seconds,
    settings_from,
    whole,
)
from ._results import Summary
from ._tensors import current_gpu

if TYPE_CHECKING:
    from typing_extensions import Unpack

# An input that has sent nothing yet cannot be interrupted. Its thread tidies up when it does, or at exit.
_SECONDS_TO_STOP = 2


def transcode(
    input: Path | Iterable[Path],
    output: Path,
    *,
    size: tuple[int, int] | str | None = None,
    frames: int | None = None,
    audio: Literal["copy", "aac", "none"] = "copy",
    format: str | None = None,
    metadata: Literal["safe", "all", "none"] = "safe",
    segment: float | str | None = None,
    strict: bool = False,
    deinterlace: bool | Literal["frames", "fields"] = True,
    hdr: Literal["auto", "tonemap", "keep"] = "auto",
    background: Color | None = None,
    input_rate: Rate | None = None,
    stats: Path | None = None,
    recon: Path | None = None,
    decoder: Literal["auto", "cpu", "nvdec"] = "auto",
    device: object = "auto",
    encoder: str = "auto",
    **settings: Unpack[Settings],
) -> Summary:
    """Does what `vpipe INPUT -o OUTPUT` does, with the program's options. Ctrl-C leaves no output.

    `size` is (width, height), where a side of 0 follows from the picture's shape. `input` may be a folder or a
    glob of stills, which are taken in natural order; or a list of stills, which keep the list's.
    """
    if isinstance(size, str):
        size = _native.parse_size("size", size)
    if size is not None and (not isinstance(size, (tuple, list)) or len(size) != 2):
        raise UsageError(f"size is (width, height), not {size!r}")
    width, height = (whole("a side of size", side) for side in size or (0, 0))
    reading = _native.ReaderOptions(
        None if frames is None else whole("frames", frames),
        width,
        height,
        bool(deinterlace),
        None if input_rate is None else rational("input_rate", input_rate),
    )
    if isinstance(deinterlace, str):
        reading.deinterlacing = choice("deinterlace", deinterlace, _native.Deinterlacing)
    reading.hdr = choice("hdr", hdr, _native.Hdr)
    if background is not None:
        reading.background = color("background", background)
    reading.strict = bool(strict)
    engine = engine_options(device, encoder, current_gpu())
    writing = _native.WriterOptions(str(format or ""), choice("audio", audio, _native.Audio))
    writing.metadata = choice("metadata", metadata, _native.Metadata)
    writing.segment_s = None if segment is None else seconds("segment", segment)
    decoding = choice("decoder", decoder, _native.Decoding)
    options = _native.TranscodeOptions(engine, settings_from(settings), reading, decoding, writing)
    name, stills = _source(input)
    names = [name, file_name("output", output)]
    names += [
        b"" if path is None else file_name(name, path) for name, path in (("recon", recon), ("stats", stats))
    ]
    choose_engine(engine)
    return Summary(**_run(_native.Transcoding(names, stills, options)))


def _source(input: Any) -> tuple[bytes, list[bytes]]:
    """Returns the name of the input, or else its list of stills."""
    if isinstance(input, (str, bytes)) or not isinstance(input, Iterable) or hasattr(input, "read"):
        return file_name("input", input), []
    stills = [file_name("a still", still) for still in input]
    if not stills:
        raise UsageError("input is an empty list of stills")
    return b"", stills


def _run(job: _native.Transcoding) -> dict[str, Any]:
    """On another thread, so that this one hears Ctrl-C."""
    result: Future[dict[str, Any]] = Future()

    def work() -> None:
        try:
            result.set_result(job.run())
        except Exception as error:  # noqa: BLE001 - the caller raises it
            result.set_exception(error)

    thread = threading.Thread(target=work, name="vpipe transcode", daemon=True)
    ended = threading.Event()
    result.add_done_callback(lambda _: ended.set())
    try:
        thread.start()
        while not ended.wait(0.1):
            forward_log()
    finally:
        job.cancel()
        ended.wait(_SECONDS_TO_STOP)
        forward_log()
    return result.result()
