"""Writers, which take a video a frame at a time."""

from __future__ import annotations

import math
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._errors import Error, UsageError
from ._frames import Frame, Video
from ._log import logger
from ._options import Path, Rate, implied_codec
from ._outputs import BinaryFile, Tags, sound_from, writer_options
from ._ranges import refuse_other_range
from ._recipe import Recipe, VideoOptions
from ._recording import Recording
from ._results import Summary
from ._tensors import Tensor, gpu_of, import_for

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_Result = TypeVar("_Result")
_LONGEST_PAUSE = 86_400  # Seconds. MP4 cannot hold a much longer one.


class Clock:
    """Checks that the times of a writer's frames rise. A first frame that has no time is at 0."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._last: float | None = None

    @property
    def next(self) -> float:
        """When the next frame comes, unless it has a time."""
        return 0 if self._last is None else self._last + self._period

    def check(self, time: Any) -> float | None:
        """Returns the next frame's time as a float. It changes nothing."""
        if time is None:
            return None
        try:
            seconds = math.nan if isinstance(time, (str, bytes)) else float(time)
        except (TypeError, ValueError, OverflowError):
            seconds = math.nan
        if not math.isfinite(seconds):
            raise UsageError(f"time must be a number of seconds, not {time!r}")
        if self._last is not None and seconds <= self._last:
            raise UsageError(f"time must rise, but {seconds} follows {self._last}")
        if self._last is not None and seconds - self._last > _LONGEST_PAUSE:
            raise UsageError(f"time is in seconds, so {seconds} comes over a day after {self._last}")
        return seconds

    def advance(self, seconds: float | None, frames: int = 1) -> None:
        if seconds is not None:
            self._last = seconds
        elif frames > 0:
            self._last = self.next + (frames - 1) * self._period


class Writer(Generic[_Result]):
    """Calls `close` once: when it is asked to, leaves a `with` block or is collected, or at exit.

    `close` is told whether the video is whole, and must not refer to the writer. The result is `empty`
    until then.
    """

    def __init__(self, close: Callable[[bool], _Result], empty: _Result) -> None:
        process = self._process = os.getpid()

        def close_unless_forked(is_whole: bool) -> _Result:
            return close(is_whole) if os.getpid() == process else empty

        # Python keeps the last exception that nothing caught. One since now has cut the video short.
        uncaught = id(getattr(sys, "last_value", None))

        def close_unasked() -> _Result:
            return close_unless_forked(id(getattr(sys, "last_value", None)) == uncaught)

        self._lock = threading.RLock()
        self._close_once = close_unless_forked
        self._finalizer = weakref.finalize(self, close_unasked)
        self._result = empty

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            self._close(is_whole=kind is None)
        except Exception as failure:
            if kind is None:
                raise
            logger.error("vpipe: some frames were not written: %s", failure)

    def _close(self, *, is_whole: bool) -> _Result:
        with self._lock:
            if self._finalizer.detach():
                self._result = self._close_once(is_whole)
            return self._result

    def _require_open(self) -> None:
        if os.getpid() != self._process:
            raise Error("a writer cannot be used after fork; start processes with the 'spawn' method")
        if self.closed:
            raise UsageError("the writer is closed")


class VideoWriter(Writer[Summary | None]):
    """Writes a video a frame at a time. It takes `write_video`'s arguments, less the frames.

    The file takes its name when the writer is closed. If an exception leaves the `with` block, the frames so
    far are still written; an earlier file then stays, and they go to NAME.part.EXT.
    """

    def __init__(
        self,
        output: Path | BinaryFile,
        fps: Rate = 24,
        *,
        audio: Tensor | Path | None = None,
        sample_rate: int | None = None,
        format: str | None = None,
        metadata: Tags | None = None,
        **options: Unpack[VideoOptions],
    ) -> None:
        self._recipe = Recipe(fps, implied_codec(output, format), **options)
        self._recording = Recording(
            output,
            self._recipe,
            writer_options(format, metadata, self._recipe.settings),
            sound_from(audio, sample_rate),
        )
        self._clock = Clock(self._recipe.period)
        super().__init__(self._recording.close, None)

    @property
    def summary(self) -> Summary | None:
        """None until the video is written."""
        return self._result

    def append(self, frame: Frame, time: float | None = None) -> None:
        """Queues a frame, which the caller may overwrite or drop at once.

        `time` is in seconds on any clock, and must rise. The video starts with its first frame. Without a
        `time`, a frame comes 1 / fps after the one before.
        """
        with self._lock:
            self._require_open()
            seconds = self._clock.check(time)
            tensor, layout = self._recipe.layout.take(frame)
            gpu = self._recording.gpu_for(gpu_of(tensor, "a frame"))
            self._recording.add(layout.frames(import_for(gpu, tensor, "a frame"), batched=False), seconds)
            self._clock.advance(seconds)
            self._recording.warn_of_clipping(stacklevel=2)

    def extend(self, frames: Tensor | Iterable[Frame]) -> None:
        """Appends a clip, or an iterable of frames."""
        with self._lock:
            self._require_open()
            before = self._recording.submitted
            if not before and not self._recipe.states_range:
                refuse_other_range(frames)
            try:
                self._recording.add_video(Video(frames, self._recipe.layout), in_place=False)
            finally:
                self._clock.advance(None, self._recording.submitted - before)
            self._recording.warn_of_clipping(stacklevel=2)

    def close(self) -> Summary | None:
        """Ends the video, and returns `summary`. With no frame there is no file. It may be called again."""
        return self._close(is_whole=True)

    # These are the names in imageio and OpenCV.
    def isOpened(self) -> bool:
        return not self.closed

    append_data = write = append
    release = close
