"""A whole clip to a file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ._frames import Channels, Frame, PixelFormat, Video
from ._options import Color, Matrix, Path, Rate, implied_codec
from ._outputs import BinaryFile, Tags, is_streamed, sound_from, writer_options
from ._ranges import refuse_other_range
from ._recipe import Fit, Recipe, Size
from ._recording import Recording
from ._results import Summary
from ._signal import StreamOptions
from ._tensors import Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


def write_video(
    output: Path | BinaryFile,
    frames: Tensor | Iterable[Frame] | Iterable[Iterable[Frame]],
    fps: Rate = 24,
    *,
    audio: Tensor | Path | None = None,
    sample_rate: int | None = None,
    format: str | None = None,
    metadata: Tags | None = None,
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
    **settings: Unpack[StreamOptions],
) -> Summary:
    """Encodes a clip of shape (T, C, H, W) or (T, H, W, C), or an iterable of frames, on the GPU it is on.

    `output` is a path, whose extension names the container, or a binary file, which gets MP4 unless `format`
    names another. Unless it is a file that cannot seek, it gets nothing before the video is whole.

    `audio` is a file's name, or samples from -1 to 1 (or int16) at `sample_rate`, of shape (N,), (C, N) or
    (N, C). It is cut where the video ends. `metadata` is a dict of tags. `size` is (width, height), or "720p"
    for the short side. Floats span `value_range`, which is (0, 1) unless it is given.

    With `codec="hevc"`, floats and uint16 keep ten bits, and frames whose `transfer` is "pq" or "hlg" stay HDR.
    With `lossless=True` too, planes of uint8, uint16 or bool are stored exactly.
    """
    recipe = Recipe(
        fps,
        implied_codec(output, format),
        size=size,
        fit=fit,
        pixel_format=pixel_format,
        channels=channels,
        value_range=value_range,
        matrix=matrix,
        full_range=full_range,
        background=background,
        device=device,
        encoder=encoder,
        **settings,
    )
    recording = Recording(
        output, recipe, writer_options(format, metadata, recipe.settings), sound_from(audio, sample_rate)
    )
    try:
        video = Video(frames, recipe.layout)
        # The encoder counts clipped values for free, so a look at them can wait unless bytes leave at once.
        if not recipe.states_range and is_streamed(output):
            refuse_other_range(frames)
        recording.add_video(video, in_place=video.is_clip)
        recording.drain()
        if not recipe.states_range and recording.has_clipped:
            refuse_other_range(frames)
        recording.warn_of_clipping(stacklevel=2)
        return recording.publish(is_whole=True)
    finally:
        recording.discard()
