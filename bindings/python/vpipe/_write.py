from __future__ import annotations

import errno
import io
import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

from . import _native
from ._engines import choose_engine, engine_options
from ._errors import UsageError
from ._frames import Channels, Frame, Layout, PixelFormat, Video
from ._log import forward_log, warn_of_clipping
from ._options import Color, Matrix, Path, Rate, Settings, file_name, settings_from, video_format, whole
from ._results import Summary
from ._tensors import Import, Keeper, Tensor, current_gpu, import_for, is_tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BinaryFile(Protocol):
    def write(self, data: bytes, /) -> object: ...


def write_video(
    output: Path | BinaryFile,
    frames: Tensor | Iterable[Frame],
    fps: Rate = 24,
    *,
    audio: Tensor | Path | None = None,
    sample_rate: int | None = None,
    format: str | None = None,
    pixel_format: PixelFormat | None = None,
    channels: Channels | None = None,
    value_range: tuple[float, float] = (0, 1),
    matrix: Matrix = "bt709",
    full_range: bool = False,
    background: Color | None = None,
    device: object = "auto",
    encoder: str = "auto",
    **settings: Unpack[Settings],
) -> Summary:
    """Encodes a clip of shape (T, C, H, W) or (T, H, W, C), or an iterable of frames, on the GPU it is on.

    `output` is a path, whose extension names the container, or a binary file, which gets MP4 unless `format`
    names another. Unless it is a file that cannot seek, it gets nothing before the video is whole.

    `audio` is a file's name, or samples from -1 to 1 (or int16) at `sample_rate`, of shape (N,), (C, N) or
    (N, C). It is cut where the video ends.
    """
    start = time.perf_counter()
    layout = Layout(pixel_format, channels, value_range, full_range, background)
    chosen = settings_from(settings)
    recording = _open(output, _native.WriterOptions(str(format or ""), _native.Audio.copy))
    try:
        video = Video(frames, layout)
        stream = video_format(video.size, fps, matrix, full_range)
        _add_audio(recording, audio, sample_rate)
        engine = choose_engine(
            engine_options(device, encoder, current_gpu() if video.gpu is None else video.gpu)
        )
        _record(recording, _native.Encoder(engine, stream, chosen), video, engine.gpu)
        if recording.most_clipped >= _native.HEAVY_CLIPPING:
            warn_of_clipping(recording.most_clipped, layout.value_range, stacklevel=2)
        recording.publish()
        if flush := getattr(output, "flush", None):
            flush()
        return Summary(**recording.summary(time.perf_counter() - start))
    finally:
        recording.discard()
        forward_log()


def _record(recording: _native.Recording, encoder: _native.Encoder, video: Video, gpu: int | None) -> None:
    keeper = Keeper()
    try:
        for frames in video.read(gpu):
            done = 0
            while done < frames.count:
                done = recording.feed(encoder, frames.clip, done)
            keeper.keep(frames.imported, encoder.submitted, encoder.received)
        while not recording.drain(encoder):
            pass
    finally:
        encoder.close()


def _open(output: Any, options: _native.WriterOptions) -> _native.Recording:
    if not hasattr(output, "write"):
        return _native.Recording(file_name("output", output), options)
    if isinstance(output, io.TextIOBase):
        raise UsageError("output must be a binary file, not a text file")

    def write(data: bytes) -> None:
        count = output.write(data)
        while isinstance(output, io.RawIOBase) and count != len(data):  # Only these take part of it.
            if count is None:
                raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
            count = output.write(data := data[count:])

    return _native.Recording(write, not (hasattr(output, "seekable") and output.seekable()), options)


def _add_audio(recording: _native.Recording, audio: Any, sample_rate: int | None) -> None:
    if is_tensor(audio):
        if sample_rate is None:
            raise UsageError("audio samples need their sample_rate")
        recording.add_samples(
            _interleaved(import_for(None, audio, "audio")), whole("sample_rate", sample_rate)
        )
    elif audio is not None:
        name = file_name("audio that is no tensor", audio)
        if sample_rate is not None:
            raise UsageError("sample_rate is for audio that is a tensor; a file has its own")
        recording.add_sound_file(name)


def _interleaved(audio: Import) -> Any:
    import numpy

    dtype = audio.native.dtype
    if dtype != "int16" and "float" not in dtype:
        raise UsageError(f"audio is floating-point or int16, not {dtype}")
    if 0 in audio.shape or audio.shape[:-2] not in ((), (1,)) or not audio.shape:
        raise UsageError(f"audio has shape (N,), (C, N) or (N, C), with N above 0, not {audio.shape}")
    values = numpy.asarray(audio.as_contiguous("float32").source).reshape(-1, audio.shape[-1])
    values = values.T if values.shape[0] <= values.shape[1] else values
    return numpy.ascontiguousarray(values / numpy.float32(32768) if dtype == "int16" else values)
