"""A batch of whole clips to files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._frames import Frame, Frames, Video
from ._options import Path, Rate, implied_codec
from ._outputs import PathChecker, Tags, sound_from, writer_options
from ._ranges import refuse_other_range
from ._recipe import Recipe, VideoOptions
from ._results import Summary
from ._tensors import Tensor, gpu_of, import_for, is_tensor
from ._videos import Videos, listed, one_each, require_one_each, resolved

if TYPE_CHECKING:
    from typing_extensions import Unpack


def write_videos(
    paths: Iterable[Path],
    batch: Tensor | Sequence[Tensor | Iterable[Frame]],
    fps: Rate = 24,
    *,
    audio: Tensor | Sequence[Tensor | Path | None] | None = None,
    sample_rate: int | None = None,
    format: str | None = None,
    metadata: Tags | Sequence[Tags | None] | None = None,
    **options: Unpack[VideoOptions],
) -> list[Summary]:
    """Writes each clip of a batch to its path, with the bytes that `write_video` would give it.

    `batch` is a tensor of shape (B, T, C, H, W) or (B, T, H, W, C), or a list of clips, which may differ in
    size and length. `audio` has an item for each video. `metadata` is one dict for all, or a list of them.
    If a video fails, or on Ctrl-C, those that are finished stay, and the rest leave nothing.
    """
    paths = listed(paths)
    recipe = Recipe(fps, implied_codec(next(iter(paths), None), format), **options)
    names = resolved(PathChecker(writer_options(format, None, recipe.settings)), paths)
    require_one_each("batch", batch, len(names), "videos")
    tags, sounds = one_each("metadata", metadata, len(names)), one_each("audio", audio, len(names))
    for own in tags:
        writer_options(format, own, recipe.settings)
    if not names:
        return []
    clips = _StackedClips(batch, recipe) if is_tensor(batch) else _ListedClips(batch, recipe)
    if not recipe.states_range:
        refuse_other_range(batch)
    summaries: list[Any] = [None] * len(names)

    def on_end(number: int, summary: Summary | None) -> None:
        summaries[number] = summary
        clips.release(number)

    videos = Videos(recipe, clips.gpu, on_end)
    try:
        streams = {kind: recipe.stream(*kind) for kind in set(clips.kinds)}
        for number, name in enumerate(names):
            stream, sound = streams[clips.kinds[number]], sound_from(sounds[number], sample_rate)
            videos.reduce_to(videos.at_once(stream) - 1)
            videos.native.throw_failure()
            videos.native.begin(
                number, name, writer_options(format, tags[number], recipe.settings), sound, stream, 0
            )
            clips.add(videos, number)
            videos.native.end(number, True)
        videos.reduce_to(0, ending=0)
        videos.native.throw_failure()
    finally:
        videos.discard()
    videos.warn_of_clipping(stacklevel=2)
    return summaries


class _StackedClips:
    """Those of one tensor, which is read in place."""

    def __init__(self, batch: Any, recipe: Recipe) -> None:
        self.gpu = gpu_of(batch, "batch")
        imported = import_for(recipe.engine(self.gpu).gpu, batch, "batch")
        self._first = recipe.layout.first_clip(imported)
        self._stride = self._first.imported.native.strides[0]
        self.kinds = [(self._first.size, self._first.depth)] * imported.shape[0]

    def add(self, videos: Videos, number: int) -> None:
        if number == 0:
            self._first.clip.in_place = self._first.imported.settle()
        videos.native.add(number, self._first.clip, number * self._stride, None)

    def release(self, number: int) -> None:
        """The tensor outlives all its videos."""


class _ListedClips:
    """Each is anything that `write_video` takes."""

    def __init__(self, batch: Any, recipe: Recipe) -> None:
        self._batch, self._recipe = batch, recipe
        self._iterators: dict[int, Video] = {}  # These can be opened only once.
        self._read: dict[int, list[Frames]] = {}  # What the videos in flight may still read.
        self.kinds: list[tuple[tuple[int, int], int]] = []  # The size and the depth of each.
        self.gpu: int | None = None
        for number, clip in enumerate(batch):
            video = self._open(number)
            self.kinds.append((video.size, video.depth))
            self.gpu = video.gpu if self.gpu is None else self.gpu
            if not is_tensor(clip) and not isinstance(clip, (list, tuple)):
                self._iterators[number] = video

    def add(self, videos: Videos, number: int) -> None:
        video = self._iterators.pop(number, None) or self._open(number)
        kept = self._read[number] = []
        for frames in video.read(videos.gpu):
            if video.is_clip:
                frames.clip.in_place = frames.imported.settle()
            if video.is_clip or (frames.imported.gpu is not None and not frames.imported.keep_for_stream()):
                kept.append(frames)
            videos.native.add(number, frames.clip, 0, None)
            if not video.is_clip:
                videos.submit_all()
                videos.native.throw_failure()

    def release(self, number: int) -> None:
        self._read.pop(number, None)

    def _open(self, number: int) -> Video:
        return Video(self._batch[number], self._recipe.layout.anew(), listed=True)
