"""Where a video goes, and the sound and tags that go with it."""

from __future__ import annotations

import errno
import io
import numbers
import os
from collections.abc import Mapping
from typing import Any, Protocol

from . import _native
from ._errors import Error, UsageError
from ._options import file_name, whole
from ._tensors import Import, import_for, is_tensor

Tags = Mapping[str, str | float]


class BinaryFile(Protocol):
    def write(self, data: bytes, /) -> object: ...


def writer_options(format: str | None, metadata: Any, settings: _native.Settings) -> _native.WriterOptions:
    options = _native.WriterOptions(str(format or ""), _native.Audio.copy)
    options.codec = settings.codec
    if metadata is not None and not isinstance(metadata, Mapping):
        raise UsageError(f"metadata is a dict of tags, such as {{'title': 'A cat'}}, not {metadata!r}")
    options.tags = [_tag(key, value) for key, value in (metadata or {}).items()]
    return options


def _tag(key: object, value: object) -> tuple[str, str]:
    if not isinstance(key, str) or not key or not key.isprintable():
        raise UsageError(f"a key of metadata must be text, not {key!r}")
    if not isinstance(value, (str, numbers.Real)) or "\0" in str(value):
        raise UsageError(f"metadata[{key!r}] must be text or a number, not {value!r}")
    return key, str(value).encode(errors="replace").decode()


def is_streamed(output: Any) -> bool:
    """Whether it may get bytes before the video is whole. A link may lead to a pipe."""
    if hasattr(output, "write"):
        return not (hasattr(output, "seekable") and output.seekable())
    name = file_name("output", output)
    return name == b"-" or os.path.islink(name) or (os.path.exists(name) and not os.path.isfile(name))


def open_recording(
    output: Any, options: _native.WriterOptions, sound: _native.Sound | None
) -> _native.Recording:
    if not hasattr(output, "write"):
        return _native.Recording(file_name("output", output), options, sound)
    if isinstance(output, io.TextIOBase):
        raise UsageError("output must be a binary file, not a text file")

    def write(data: bytes) -> None:
        count = output.write(data)
        while isinstance(output, io.RawIOBase) and count != len(data):  # Only these take part of it.
            if count is None:
                raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
            count = output.write(data := data[count:])

    return _native.Recording(write, is_streamed(output), options, sound)


class PathChecker:
    """Finds the usual mistakes in a batch's paths before any file is written. It asks about a folder once."""

    _MOST_FOLDERS = 1024

    def __init__(self, options: _native.WriterOptions) -> None:
        self._options = options
        self._folders: dict[tuple[bytes, bytes], bytes] = {}

    def resolve(self, path: object) -> bytes:
        """A name that is the same for two paths to one place, and that outlasts a change of directory."""
        name = file_name("each path", path)
        folder, base = os.path.split(name if os.path.isabs(name) else os.path.join(os.getcwdb(), name))
        if name == b"-" or (os.path.exists(name) and not os.path.isfile(name)):
            raise UsageError(f"each path must name a regular file, which {os.fsdecode(name)!r} is not")
        kind = (folder, os.path.splitext(base)[1])
        if kind not in self._folders:
            _native.require_container(name, self._options)
            if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
                reason = errno.EACCES if os.path.isdir(folder) else errno.ENOENT
                raise Error(f"cannot write {os.fsdecode(name)}: {os.strerror(reason)}")
            if len(self._folders) == self._MOST_FOLDERS:
                self._folders.clear()
            self._folders[kind] = os.path.realpath(folder)
        return os.path.join(self._folders[kind], base)


def sound_from(audio: Any, sample_rate: int | None) -> _native.Sound | None:
    if is_tensor(audio):
        if sample_rate is None:
            raise UsageError("audio samples need their sample_rate")
        return _native.Sound(
            _interleaved(import_for(None, audio, "audio")), whole("sample_rate", sample_rate)
        )
    if audio is None:
        return None
    name = file_name("audio that is no tensor", audio)
    if sample_rate is not None:
        raise UsageError("sample_rate is for audio that is a tensor; a file has its own")
    return _native.Sound(name)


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
