"""One video on its way to a file, for `write_video` and `VideoWriter`."""

from __future__ import annotations

from typing import Any

from . import _native
from ._frames import Frames, Video
from ._log import forward_log, logger, warn_of_clipping
from ._outputs import open_recording
from ._recipe import Recipe
from ._results import Summary
from ._tensors import Keeper

# From a function that closes a writer, through `Writer`'s own, up to the caller.
CLOSING_DEPTH = 5


class Recording:
    """The output opens at once. The encoder opens for the first frame, on the GPU where that is."""

    def __init__(
        self, output: Any, recipe: Recipe, options: _native.WriterOptions, sound: _native.Sound | None
    ) -> None:
        self._native = open_recording(output, options, sound)
        self._output, self._recipe = output, recipe
        self._engine: _native.Engine | None = None
        self._size: tuple[int, int] | None = None
        self._keeper = Keeper()
        self._has_warned = False

    @property
    def submitted(self) -> int:
        return self._native.submitted

    @property
    def has_clipped(self) -> bool:
        return self._native.most_clipped >= _native.HEAVY_CLIPPING

    def gpu_for(self, frames_gpu: int | None) -> int | None:
        """The GPU that encodes, which the first frames choose by where they are."""
        if self._engine is None or self._size is None:
            self._engine = self._recipe.engine(frames_gpu)
        return self._engine.gpu

    def add_video(self, video: Video, *, in_place: bool) -> None:
        for frames in video.read(self.gpu_for(video.gpu)):
            self.add(frames, None, in_place=in_place)

    def add(self, frames: Frames, seconds: float | None, *, in_place: bool = False) -> None:
        """Frames that are read `in_place` must stay as they are until the recording has ended."""
        if self._size is None:
            assert self._engine is not None
            stream = self._recipe.stream(frames.size, frames.depth, timed=seconds is not None)
            self._native.begin(self._engine, stream, self._recipe.settings, seconds or 0)
            self._size = frames.size
        self._recipe.layout.require_size(frames, self._size)
        if in_place:
            self._keeper.hold(frames.imported)
            frames.clip.in_place = frames.imported.settle()
        try:
            done = 0
            while done < frames.count:
                done = self._native.feed(frames.clip, done, seconds)
        finally:
            self._keeper.keep(frames.imported, self._native.submitted, self._native.received)
            forward_log()

    def drain(self) -> None:
        while not self._native.drain():
            pass

    def warn_of_clipping(self, stacklevel: int) -> None:
        if self.has_clipped and not self._has_warned:
            self._has_warned = True
            warn_of_clipping(self._native.most_clipped, self._recipe.layout.value_range, stacklevel + 1)

    def publish(self, *, is_whole: bool) -> Summary:
        self._native.publish(is_whole)
        if flush := getattr(self._output, "flush", None):
            flush()
        return Summary(**self._native.summary())

    def close(self, is_whole: bool) -> Summary | None:
        """Writes the frames so far, if there are any."""
        try:
            if self.submitted == 0:
                if is_whole:
                    logger.warning("vpipe: a writer was closed with no frame, so it wrote no file")
                return None
            self.drain()
            summary = self.publish(is_whole=is_whole)
        finally:
            self.discard()
        self.warn_of_clipping(stacklevel=CLOSING_DEPTH)
        return summary

    def discard(self) -> None:
        self._native.discard()
        self._keeper.clear()
        forward_log()
