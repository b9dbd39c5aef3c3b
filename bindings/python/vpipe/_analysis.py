from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _native
from ._engines import gpu_for_stages
from ._errors import UsageError
from ._frames import Channels, Frame, Frames, Layout, PixelFormat, Video
from ._log import forward_log
from ._options import Matrix, Path, file_name, video_format, whole
from ._tensors import Keeper, Tensor, current_gpu


@dataclass(frozen=True)
class Analysis:
    """Arrays with a row for each frame. Those of blocks, which are 16x16, are (T, rows, columns)."""

    scene_cuts: Any  # bool, and always NumPy's.
    motion: Any  # int16, with a last axis of x and y: quarter pixels to the match in the frame before.
    inter_cost: Any  # int32: the estimated RD cost of what the match leaves, which goes roughly with bits.
    intra_cost: Any  # int32: the same for a prediction from within the frame.
    qp_offsets: Any  # float32, as `Encoder.submit` takes them: lower where later frames inherit the block.
    pictures: tuple[Any, Any, Any] | None  # uint8: the planes of Y, Cb and Cr after `denoise`.
    times: Any = None  # Only of a file: the seconds from its first frame to each.


def analyze(
    frames: Tensor | Iterable[Frame] | Path,
    *,
    depth: int = 32,
    strength: float = 2,
    denoise: int = 0,
    pictures: bool = False,
    on_device: bool = False,
    pixel_format: PixelFormat | None = None,
    channels: Channels | None = None,
    value_range: tuple[float, float] = (0, 1),
    matrix: Matrix = "bt709",
    full_range: bool = False,
    device: object = "auto",
) -> Analysis:
    """Runs the look-ahead over a video file, or over frames as `write_video` takes them.

    A GPU and the CPU give the same results. They are NumPy arrays; or, with `on_device`, tensors of the
    frames' own library on the frames' GPU. QP offsets take `depth` later frames into account, and fall by
    `strength` each time a block's use doubles.
    """
    import numpy

    layout = Layout(pixel_format, channels, value_range, full_range)
    video = None if isinstance(frames, (str, bytes, os.PathLike)) else Video(frames, layout)
    frames_gpu, library = (None, None) if video is None else (video.gpu, video.library)
    gpu = gpu_for_stages(device, current_gpu() if frames_gpu is None else frames_gpu)
    if on_device and (library is None or frames_gpu is None or gpu is None):
        raise UsageError("on_device needs frames of PyTorch or CuPy, on the GPU that analyses them")
    settings = _native.LookAheadSettings(
        gpu,
        whole("depth", depth),
        float(strength),
        whole("denoise", denoise),
        bool(pictures),
        bool(on_device),
    )
    results, times = _Results(library if on_device else numpy), None
    try:
        if video is None:
            times = numpy.array(_run_file(file_name("the video", frames), settings, results))
        else:
            stream = video_format(video.size, 25, matrix, full_range)
            with contextlib.closing(_native.Analysing(stream, settings)) as look_ahead:
                _run(look_ahead, video.read(gpu), results)
    finally:
        forward_log()
    blocks, qp_offsets, *planes = (results.library.concatenate(parts) for parts in zip(*results.arrays))
    motion = blocks.view(results.library.int16)[..., :2]
    filtered = (planes[0], planes[1], planes[2]) if planes else None
    return Analysis(
        numpy.array(results.cuts), motion, blocks[..., 1], blocks[..., 2], qp_offsets, filtered, times
    )


class _Results:
    def __init__(self, library: Any) -> None:
        self.library = library
        self.cuts: list[bool] = []
        self.arrays: list[list[Any]] = []

    def take(self, look_ahead: _native.Analysing, last: Frames | None) -> bool:
        """The copies are made on the current stream, which the look-ahead then waits for."""
        if (received := look_ahead.receive(None if last is None else last.clip)) is None:
            return False
        self.cuts.append(received[0])
        self.arrays.append([self.library.stack([self.library.from_dlpack(view)]) for view in received[1]])
        return True


def _run_file(name: bytes, settings: _native.LookAheadSettings, results: _Results) -> list[float]:
    """Returns the frames' times."""
    times = []
    with (
        contextlib.closing(_native.VideoFile(name)) as file,
        contextlib.closing(_native.Analysing(file.format(), settings)) as look_ahead,
    ):
        while (seconds := file.feed(look_ahead)) is not None:
            times.append(seconds)
            while look_ahead.full():
                results.take(look_ahead, None)
        look_ahead.finish()
        while results.take(look_ahead, None):
            pass
    return times


def _run(look_ahead: _native.Analysing, video: Iterable[Frames], results: _Results) -> None:
    keeper, submitted = Keeper(), 0
    for frames in video:
        frames.imported.wait()  # The look-ahead's own wait would not hear Ctrl-C.
        for index in range(frames.count):
            while look_ahead.full():
                results.take(look_ahead, frames)
            look_ahead.submit(frames.clip, index)
        keeper.keep(frames.imported, submitted := submitted + frames.count, len(results.cuts))
    look_ahead.finish()
    while results.take(look_ahead, frames):
        pass
