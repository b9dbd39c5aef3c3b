"""Tensors by DLPack, and what DLPack does not say: a library's current stream, and when it reuses memory."""

from __future__ import annotations

import collections
import contextlib
import math
import sys
import time
from typing import Any, Protocol

from . import _native
from ._errors import UsageError

_HOST = (1, 3)  # DLPack's kDLCPU and kDLCUDAHost.
_CUDA = (2, 13)  # kDLCUDA and kDLCUDAManaged.
_LEGACY_STREAM = 1
_NO_SYNCHRONISATION = -1


class Tensor(Protocol):
    """An array of PyTorch, CuPy, NumPy or another library that exports DLPack."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


def is_tensor(value: object) -> bool:
    return hasattr(value, "__dlpack_device__")


def _belongs_to(value: object, library: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def gpu_of(tensor: Any, what: str) -> int | None:
    if not is_tensor(tensor):
        raise UsageError(f"{what} must be a tensor that supports DLPack, not {type(tensor).__name__}")
    kind, index = tensor.__dlpack_device__()
    if kind not in _HOST + _CUDA:
        raise UsageError(f"{what} must be in host or CUDA memory, not on a device of DLPack's type {kind}")
    return int(index) if kind in _CUDA else None


def current_gpu() -> int | None:
    """PyTorch's or CuPy's, if the process uses one: a context on another GPU would cost memory there."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return int(torch.cuda.current_device())
    if (cupy := sys.modules.get("cupy")) and _native.probe_gpu(0)[0]:
        return int(cupy.cuda.runtime.getDevice())
    return None


class _HostCopy:
    """Asks a tensor's library for a copy in host memory, which NumPy can ask for only from 2.1 on."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_HOST[0], 0)

    def __dlpack__(self, *, stream: Any = None) -> Any:
        try:
            return self._tensor.__dlpack__(dl_device=self.__dlpack_device__(), copy=True)
        except (TypeError, BufferError) as error:
            kind = type(self._tensor).__name__
            raise UsageError(f"this {kind} cannot copy itself to the host; move it there first") from error


class Import:
    """A tensor as the library takes it. Its reads go on the stream that is current now, with no wait."""

    def __init__(self, tensor: Any, what: str) -> None:
        self.gpu = gpu_of(tensor, what)
        self.source = tensor
        self.library: Any = None  # PyTorch or CuPy.
        self._stream: Any = None
        try:
            exported, self.stream_handle = self._export(tensor)
            self.native = _native.Tensor(exported, self.gpu is not None, self.stream_handle)
        except (TypeError, BufferError) as error:
            kind = getattr(tensor, "dtype", "its type")
            raise UsageError(f"DLPack cannot carry {what}, with {kind} and these strides") from error
        self.shape = tuple(self.native.shape)

    def _export(self, tensor: Any) -> tuple[Any, int]:
        if _belongs_to(tensor, "torch", "Tensor"):
            self.library = torch = sys.modules["torch"]
            self.source = tensor.detach()
            self._stream = None if self.gpu is None else torch.cuda.current_stream(self.gpu)
            # Its __dlpack__ refuses a tensor that is not on the current device.
            return torch.utils.dlpack.to_dlpack(self.source), getattr(self._stream, "cuda_stream", 0)
        if _belongs_to(tensor, "cupy", "ndarray"):
            self.library = sys.modules["cupy"]
            with tensor.device:
                self._stream = self.library.cuda.get_current_stream()
                return tensor.__dlpack__(stream=_NO_SYNCHRONISATION), self._stream.ptr
        if self.gpu is None:
            return tensor, 0
        return tensor.__dlpack__(stream=_LEGACY_STREAM), _LEGACY_STREAM

    @property
    def is_torch(self) -> bool:
        return self.library is not None and self.library.__name__ == "torch"

    def event(self) -> Any:
        """After all that is now queued on its stream; None if its library has no such thing."""
        if self._stream is None:
            return None
        if self.is_torch:
            return self._stream.record_event()
        with self.source.device:
            return self._stream.record(self.library.cuda.Event(disable_timing=True))

    def wait(self) -> None:
        """For the work that makes it. Unlike a synchronisation, this gives way to Ctrl-C."""
        event, pause = self.event(), 1e-5
        while event is not None and not (event.query() if self.is_torch else event.done):
            time.sleep(pause := min(2 * pause, 1e-3))

    def is_captured(self) -> bool:
        """Whether its stream's work is going into a CUDA graph, and so cannot be waited for."""
        if self._stream is None:
            return False
        if self.is_torch:
            with self.library.cuda.device(self.gpu):
                return bool(self.library.cuda.is_current_stream_capturing())
        return bool(self._stream.is_capturing())

    def settle(self) -> bool:
        """Waits until any stream may read a device tensor. Returns False if it cannot tell when that is."""
        if self._stream is None or self.is_captured():
            return False
        self.wait()
        return True

    def on_host(self) -> Any:
        """The tensor, or a copy in host memory."""
        import numpy

        if self.gpu is None:
            return self.source
        self.wait()
        if self.library is None:
            return numpy.from_dlpack(_HostCopy(self.source))
        return self.source.cpu() if self.is_torch else self.source.get()

    @property
    def module(self) -> Any:
        """The library that can make tensors where this one is."""
        import numpy

        if self.library is None and self.gpu is not None:
            raise UsageError(f"a {type(self.source).__name__} on a GPU must be PyTorch's or CuPy's for this")
        return self.library or numpy

    def as_contiguous(self, dtype: str) -> Import:
        """Itself, or a copy on the same device and stream."""
        strides = [
            self.native.itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))
        ]
        if (self.native.dtype, self.native.strides) == (dtype, strides):
            return self
        if self.is_torch:
            copy = self.source.to(getattr(self.library, dtype)).contiguous()
        else:
            with self._on_its_device():
                source = (
                    self.source if hasattr(self.source, "astype") else self.module.from_dlpack(self.source)
                )
                copy = self.module.ascontiguousarray(source, dtype)
        self.keep_for_stream()
        return Import(copy, "a copy")

    def empty_beside(self, shape: tuple[int, ...], dtype: str) -> Import:
        import numpy

        if self.gpu is None:
            return Import(numpy.empty(shape, dtype), "a result")
        if self.is_torch:
            return Import(self.source.new_empty(shape, dtype=getattr(self.library, dtype)), "a result")
        with self._on_its_device():
            return Import(self.module.empty(shape, dtype), "a result")

    def _on_its_device(self) -> Any:
        return contextlib.nullcontext() if self.library is None else self.source.device

    def keep_for_stream(self) -> bool:
        """Has its allocator wait for the stream before it reuses the memory; False if it cannot."""
        if self.is_torch and self.gpu is not None:
            self.source.record_stream(self._stream)
        return self.is_torch


def import_for(gpu: int | None, tensor: Any, what: str) -> Import:
    """For work on CUDA device `gpu`, or with None on the CPU."""
    imported = Import(tensor, what)
    if imported.gpu is None or imported.gpu == gpu:
        return imported
    if gpu is not None:
        raise UsageError(f"{what} is on cuda:{imported.gpu}, but the work runs on cuda:{gpu}")
    return Import(imported.on_host(), what)


class Keeper:
    """Keeps device memory alive until it has been read, so that the caller may drop a tensor at once."""

    def __init__(self) -> None:
        self._kept: collections.deque[tuple[int, Import, Any]] = collections.deque()
        self._held: list[Import] = []

    def hold(self, imported: Import) -> None:
        """Keeps a tensor that is read in place, until `clear`."""
        self._held.append(imported)

    def keep(self, imported: Import, submitted: int, received: int) -> None:
        """Call it once the read is queued, with the counts of frames. They are read in order."""
        if imported.gpu is not None and not imported.keep_for_stream():
            self._kept.append((submitted, imported, imported.event()))
        while self._kept:
            needed, _, event = self._kept[0]
            if received < needed and not (event is not None and event.done):
                break
            self._kept.popleft()

    def clear(self) -> None:
        self._kept, self._held = collections.deque(), []
