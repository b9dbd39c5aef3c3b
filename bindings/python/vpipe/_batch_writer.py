"""The videos of many simulators, a step at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import UsageError
from ._frames import Frame, Frames, Layout
from ._options import Path, Rate, implied_codec, whole
from ._outputs import PathChecker, Tags, writer_options
from ._recipe import Recipe, VideoOptions
from ._recording import CLOSING_DEPTH
from ._results import Summary
from ._tensors import Tensor, gpu_of, import_for, is_tensor
from ._videos import Videos, listed, one_each, require_one_each, resolved
from ._writer import Clock, Writer

if TYPE_CHECKING:
    from typing_extensions import Unpack

_NO_VIDEO = -1
# As many videos may be ending as are being recorded, or else this many, before a step waits for them.
_FEWEST_ENDING = 16


class BatchWriter(Writer[list[Summary | None]]):
    """Writes a video for each of B environments, a step at a time. It takes `write_videos`' keywords.

    An environment whose path is None is not recorded. If an exception leaves the `with` block, the frames so
    far are still written, as with `VideoWriter`.
    """

    def __init__(
        self,
        paths: Iterable[Path | None],
        fps: Rate = 24,
        *,
        format: str | None = None,
        metadata: Tags | Sequence[Tags | None] | None = None,
        **options: Unpack[VideoOptions],
    ) -> None:
        paths = listed(paths)
        first = next((path for path in paths if path is not None), None)
        self._episodes = _Episodes(
            Recipe(fps, implied_codec(first, format), **options), format, paths, metadata
        )
        super().__init__(self._episodes.close, [])

    def append(self, step: Tensor | Sequence[Frame], time: float | None = None) -> None:
        """Queues a frame for each video: a tensor of shape (B, H, W, C) or (B, C, H, W), or a list of B.

        The caller may overwrite or drop them at once. `time` is as in `VideoWriter.append`. If a video fails,
        the call raises its error once the others have their frames, and they go on.
        """
        with self._lock:
            self._require_open()
            self._episodes.queue(step, time)
            self._episodes.submit()

    def restart(self, index: int, path: Path | None, *, metadata: Tags | None = None) -> None:
        """Ends the video of environment `index`, whose later frames go to `path`, or with None nowhere.

        The video that has ended is written during the next calls. `metadata` replaces the environment's own.
        """
        with self._lock:
            self._require_open()
            if isinstance(index, bool) or "bool" in str(getattr(index, "dtype", "")):
                raise UsageError(
                    "index is an environment's number, and no flag; of a mask, take its nonzero()"
                )
            self._episodes.restart(whole("index", index), path, metadata)

    def wait(self) -> None:
        """Waits until every video that `restart` has ended has its name."""
        with self._lock:
            self._require_open()
            self._episodes.wait()

    def close(self) -> list[Summary | None]:
        """Ends the videos, and returns each environment's last summary, or None if it has no frame."""
        return self._close(is_whole=True)


class _Episodes:
    """Each environment's present video. One begins with its first frame, and gets a new number."""

    def __init__(self, recipe: Recipe, format: str | None, paths: list[Any], metadata: Any) -> None:
        if not paths:
            raise UsageError("there are no paths")
        self._recipe, self._format = recipe, format
        self._layouts = [recipe.layout.anew() for _ in paths]
        self._checker = PathChecker(writer_options(format, None, recipe.settings))
        self._options = [
            writer_options(format, tags, recipe.settings)
            for tags in one_each("metadata", metadata, len(paths))
        ]
        recorded = [index for index, path in enumerate(paths) if path is not None]
        names = resolved(self._checker, [paths[index] for index in recorded])
        self._names = dict(zip(recorded, names))  # By environment.
        self._owners = dict(zip(names, recorded))  # The same, the other way round.
        self._unbegun = set(recorded)
        self._numbers = [_NO_VIDEO] * len(paths)
        self._next_number = 0
        self._ending: dict[int, bytes] = {}  # By number.
        self._summaries: dict[int, Summary | None] = {}  # By number, of videos that are not `_ending`.
        self._videos: Videos | None = None
        self._size: tuple[int, int] | None = None
        self._queued: list[Frames] = []
        self._clock = Clock(recipe.period)
        self._steps = 0

    def queue(self, step: Any, time: float | None) -> None:
        """If it raises, it has queued nothing."""
        require_one_each("the step", step, len(self._numbers), "frames")
        seconds = self._clock.check(time)
        self._submit_queued()
        stacked = is_tensor(step)
        taken = [(step, self._recipe.layout)] if stacked else [*map(Layout.take, self._layouts, step)]
        videos = self._videos or Videos(self._recipe, gpu_of(taken[0][0], "a frame"), self._on_end)
        imports = [(import_for(videos.gpu, tensor, "a frame"), layout) for tensor, layout in taken]
        found = [
            layout.step(each) if stacked else layout.frames(each, batched=False) for each, layout in imports
        ]
        if found[0].imported.is_captured():
            raise UsageError(
                "the step's stream is being captured into a CUDA graph; append after the capture has ended"
            )
        size = self._size or found[0].size
        for frames in found:
            self._recipe.layout.require_size(frames, size)
        stream = (
            self._recipe.stream(size, found[0].depth, timed=seconds is not None) if self._unbegun else None
        )
        self._videos, self._size, self._queued = videos, size, found
        if stream is not None:
            self._begin(videos, stream, self._clock.next if seconds is None else seconds)
        self._clock.advance(seconds)
        if stacked:
            videos.native.add_step(self._numbers, found[0].clip, seconds)
        else:
            for number, frames in zip(self._numbers, found):
                videos.native.add(number, frames.clip, 0, seconds)

    def submit(self) -> None:
        assert self._videos is not None
        self._submit_queued()
        self._videos.reduce_to(len(self._names) + max(len(self._names), _FEWEST_ENDING))
        self._videos.native.throw_failure()
        self._videos.warn_of_clipping(stacklevel=3)

    def restart(self, index: int, path: Any, metadata: Any) -> None:
        if not 0 <= index < len(self._numbers):
            raise UsageError(f"index must be from 0 to {len(self._numbers) - 1}, not {index}")
        name = None if path is None else self._checker.resolve(path)
        if name is not None and self._owners.get(name, index) != index:
            raise UsageError(f"{os.fsdecode(path)} is the path of two videos")
        if metadata is not None:
            self._options[index] = writer_options(self._format, metadata, self._recipe.settings)
        self._end(index)
        if name is not None:
            self._names[index], self._owners[name] = name, index
            self._unbegun.add(index)

    def wait(self) -> None:
        if self._videos is not None:
            self._submit_queued()
            self._videos.finish_ending()
            self._videos.native.throw_failure()

    def close(self, is_whole: bool) -> list[Summary | None]:
        if self._videos is None:
            return [None] * len(self._numbers)
        try:
            for number in self._numbers:
                self._videos.native.end(number, is_whole)
            self._videos.reduce_to(0, ending=0)
            self._videos.native.throw_failure()
        finally:
            self._videos.discard()
        self._videos.warn_of_clipping(stacklevel=CLOSING_DEPTH)
        return [self._summaries.get(number) for number in self._numbers]

    def _begin(self, videos: Videos, stream: _native.VideoFormat, start: float) -> None:
        # Of two videos with one name, the later must be the one that stays.
        if not set(self._ending.values()).isdisjoint(self._names[index] for index in self._unbegun):
            videos.finish_ending()
        for index in sorted(self._unbegun):
            self._unbegun.remove(index)
            self._numbers[index] = self._next_number
            self._next_number += 1
            videos.native.begin(
                self._numbers[index], self._names[index], self._options[index], None, stream, start
            )

    def _end(self, index: int) -> None:
        number, self._numbers[index] = self._numbers[index], _NO_VIDEO
        self._unbegun.discard(index)
        if (name := self._names.pop(index, None)) is None:
            return
        del self._owners[name]
        if number in self._summaries:  # It has failed.
            del self._summaries[number]
        elif number != _NO_VIDEO and self._videos is not None:
            self._ending[number] = name
            self._videos.native.end(number, True)

    def _submit_queued(self) -> None:
        """A step that Ctrl-C cut short is completed here, so that the videos stay in step."""
        if self._videos is None or not self._queued:
            return
        self._videos.submit_all()
        self._videos.native.count_step()
        self._steps += 1
        encoded = self._videos.native.steps_encoded()
        for frames in self._queued:
            self._videos.keeper.keep(frames.imported, self._steps, encoded)
        self._queued = []

    def _on_end(self, number: int, summary: Summary | None) -> None:
        if self._ending.pop(number, None) is None:
            self._summaries[number] = summary
