"""What `write_videos` and `BatchWriter` share: their lists of arguments, and the videos in flight."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _native
from ._errors import UsageError
from ._log import forward_log, warn_of_clipping
from ._outputs import PathChecker
from ._recipe import Recipe
from ._results import Summary
from ._tensors import Import, Keeper, is_tensor

# As many videos are encoded at once as have this many 16x16 blocks in a frame of each, which fills a GPU.
_BLOCKS_AT_ONCE = 12_288
_FEWEST_AT_ONCE = 4
_MOST_AT_ONCE = 48
_MOST_ENDING = 64  # Videos that have all their frames, and are on their way to the disk.


def listed(paths: Any) -> list[Any]:
    if isinstance(paths, (str, bytes, os.PathLike)) or not isinstance(paths, Iterable):
        raise UsageError(f"paths must be a list with a path for each video, not {paths!r}")
    return list(paths)


def resolved(checker: PathChecker, paths: list[Any]) -> list[bytes]:
    names = [checker.resolve(path) for path in paths]
    seen = set()
    for name, path in zip(names, paths):
        if name in seen:
            raise UsageError(f"{os.fsdecode(path)} is the path of two videos")
        seen.add(name)
    return names


def require_one_each(name: str, items: Any, paths: int, kind: str = "items") -> None:
    """`items` is a list, or a tensor whose first axis counts them."""
    if is_tensor(items):
        shape = Import(items, name).shape
        found, count = f"{name} of shape {shape}", shape[0] if shape else 0
    elif isinstance(items, (list, tuple)):
        found, count = name, len(items)
    else:
        raise UsageError(f"{name} must be a tensor or a list of {kind}, not {type(items).__name__}")
    if count != paths:
        raise UsageError(f"{found} has {count} {kind}, but there are {paths} paths")


def one_each(name: str, items: Any, paths: int) -> Any:
    """None and a dict stand for as many of themselves."""
    if items is None or isinstance(items, Mapping):
        return [items] * paths
    require_one_each(name, items, paths)
    return items


class Videos:
    """`on_end` gets each video's number, and its summary unless it failed."""

    def __init__(
        self, recipe: Recipe, frames_gpu: int | None, on_end: Callable[[int, Summary | None], object]
    ) -> None:
        engine = recipe.engine(frames_gpu)
        self.gpu = engine.gpu
        self.native = _native.RecordingBatch(engine, recipe.settings)
        self.keeper = Keeper()
        self._value_range = recipe.layout.value_range
        self._on_end = on_end
        self._most_clipped = 0.0
        self._has_warned = False

    def at_once(self, stream: _native.VideoFormat) -> int:
        """How many such videos to encode side by side. libavcodec's encoders have threads of their own."""
        blocks = math.ceil(stream.width / 16) * math.ceil(stream.height / 16)
        wanted = 0 if self.gpu is None else _BLOCKS_AT_ONCE // blocks
        return min(max(wanted, _FEWEST_AT_ONCE), _MOST_AT_ONCE)

    def submit_all(self) -> None:
        self._work_until(self.native.submit_all)

    def reduce_to(self, encoding: int, ending: int = _MOST_ENDING) -> None:
        """Works until no more than that many videos are being encoded, and `ending` more are unfinished."""
        self._work_until(lambda: self.native.reduce_to(encoding, encoding + ending))

    def finish_ending(self) -> None:
        self._work_until(self.native.finish_ending)

    def warn_of_clipping(self, stacklevel: int) -> None:
        if self._most_clipped >= _native.HEAVY_CLIPPING and not self._has_warned:
            self._has_warned = True
            warn_of_clipping(self._most_clipped, self._value_range, stacklevel + 1)

    def discard(self) -> None:
        self.native.discard()
        self.keeper.clear()
        forward_log()

    def _work_until(self, work: Callable[[], bool]) -> None:
        """`work` returns after a tick at most, and says whether it is done."""
        while not work():
            self._take_news()
        self._take_news()

    def _take_news(self) -> None:
        for number, members, clipped in self.native.take_ended():
            self._most_clipped = max(self._most_clipped, clipped)
            self._on_end(number, None if members is None else Summary(**members))
        forward_log()
