from __future__ import annotations

import collections
import contextlib
import dataclasses
import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import _native
from ._delivery import Delivery
from ._directions import Sei, qp_map, sei_messages
from ._engines import choose_engine, engine_options
from ._errors import Error, UsageError
from ._frames import Channels, Frame, Frames, Layout, PixelFormat
from ._log import forward_log, logger, warn_of_clipping
from ._options import Color, Matrix, Rate, settings_from, whole
from ._results import FrameStats, Packet
from ._signal import Signal, StreamOptions
from ._tensors import Import, Keeper, Tensor, current_gpu, gpu_of, import_for

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_SHORT_WAIT = 0.0005  # Seconds.
_LARGEST_PTS = 2**62


class Encoder:
    """One H.264 or HEVC stream. Every frame submitted gives one packet, in coding order.

    Take the packets with `poll`, `receive` or a `for` loop, or pass a `callback`, which gets them on a thread
    of the encoder's own. Any thread may make any call; each one that waits releases the GIL and gives way to
    Ctrl-C. With `device="auto"`, it runs on the GPU that its first frame is on.

    It opens before it has seen a frame, so it has 8 bits unless `bit_depth` or an HDR `transfer` asks for more.
    """

    def __init__(
        self,
        width: int,
        height: int,
        fps: Rate = 25,
        *,
        pixel_format: PixelFormat | None = None,
        channels: Channels | None = None,
        value_range: tuple[float, float] = (0, 1),
        matrix: Matrix | None = None,
        full_range: bool = False,
        background: Color | None = None,
        time_base: Rate | None = None,
        device: object = "auto",
        encoder: str = "auto",
        callback: Callable[[Packet], object] | None = None,
        **settings: Unpack[StreamOptions],
    ) -> None:
        if callback is not None and not callable(callback):
            raise UsageError(f"callback must be callable, not {type(callback).__name__}")
        self._size = (whole("width", width), whole("height", height))
        layout = Layout(pixel_format, channels, value_range, full_range, background)
        signal = Signal(settings, matrix, layout.is_yuv)
        self._layout = dataclasses.replace(layout, lossless=signal.settings.lossless, colors=signal.color)
        stream = signal.stream(self._size, fps, 8, full_range, time_base)
        engine = choose_engine(engine_options(device, encoder, current_gpu(), signal.settings.codec))
        self._native = _native.Encoder(engine, stream, signal.settings)
        self._close = weakref.finalize(self, self._native.close)
        self._gpu = engine.gpu
        self._may_move = engine.gpu is not None and ":" not in str(device)
        self._holds_back = engine.gpu is None and not settings.get("low_latency")
        self._has_time_base = time_base is not None
        self._process = os.getpid()

        self._feeding = threading.RLock()
        self._feeder: int | None = None
        self._keeper = Keeper()
        self._awaited: int | None = None  # How many frames came before the last flush or finish.
        self._finished = False

        self._draining = threading.RLock()
        self._drainer: int | None = None
        self._ready: collections.deque[tuple[Any, ...]] = collections.deque()
        self._warned = False

        self._delivery = None
        if callback is not None:
            self._callback = callback
            self._delivery = Delivery(self._native, weakref.WeakMethod(self._deliver))
        forward_log()

    @property
    def name(self) -> str:
        """Either "gpu", or the name of libavcodec's encoder."""
        with self._call():
            return self._native.name()

    @property
    def device(self) -> str:
        """Either "cuda:N" or "cpu"."""
        with self._call():
            return self._native.device()

    @property
    def device_memory(self) -> int:
        """The bytes of GPU memory that it holds."""
        with self._call():
            return self._native.device_memory()

    def submit(
        self,
        frame: Frame,
        pts: int | None = None,
        *,
        idr: bool = False,
        qp_offsets: Tensor | None = None,
        sei: Sei | Iterable[Sei] = (),
        capture_us: int | None = None,
    ) -> None:
        """Queues a frame, and waits only if there is no room. The caller may overwrite or drop it at once.

        `pts` is the frame's number unless it is given. `idr` makes it a key frame. `qp_offsets` has a value
        for each 16x16 block; lower is better. An SEI message is `(type, payload)`, or user data: bytes that
        start with a UUID. `capture_us`, such as `time.monotonic_ns() // 1000`, comes back in the statistics.
        """
        with self._call():
            if pts is None and self._has_time_base:
                raise UsageError("with a time_base, every frame needs its pts")
            pts = None if pts is None else whole("pts", pts, _LARGEST_PTS)
            capture_us = None if capture_us is None else whole("capture_us", capture_us, _LARGEST_PTS)
            tensor, layout = self._layout.take(frame)
            self._move_to(gpu_of(tensor, "a frame"))
            frames = layout.frames(import_for(self._gpu, tensor, "a frame"), batched=False)
            frames.require_size(self._size)
            offsets = (
                None if qp_offsets is None else qp_map(qp_offsets, frames.imported, self._size, self._gpu)
            )
            messages = sei_messages(sei)
            while not self._try_submit(frames, pts, bool(idr), offsets, messages, capture_us):
                self._make_room()

    def set_bitrate(
        self, bitrate: int | None = None, *, maxrate: int | None = None, bufsize: int | None = None
    ) -> None:
        """Changes the rates that it was opened with, with no key frame. Those left out keep in proportion."""
        with self._call(), self._feeding:
            self._native.set_bitrate(
                settings_from({"bitrate": bitrate, "maxrate": maxrate, "bufsize": bufsize})
            )
            self._may_move = False

    def invalidate(self, pts: int) -> None:
        """With `low_latency`: the frame with this `pts`, and so all after it, did not reach the decoder.

        The next frame predicts only from older ones. If over `recovery_frames` are lost, it is a key frame.
        """
        with self._call(), self._feeding:
            self._native.invalidate(whole("pts", pts, _LARGEST_PTS))

    def flush(self) -> None:
        """The packets of all frames so far will come with no further frame; more may follow."""
        with self._call(), self._feeding:
            self._native.flush()
            self._awaited = self._native.submitted

    def finish(self) -> None:
        """No frame follows. It does not wait."""
        with self._call(), self._feeding:
            self._finished, self._may_move, self._awaited = True, False, self._native.submitted
            self._native.finish()

    def poll(self) -> list[Packet]:
        """The packets that are ready now."""
        with self._call():
            self._become_drainer()
            while self._take(0):
                pass
            with self._draining:
                self._check_clipping(self._ready, stacklevel=3)
                return [_packet(*self._ready.popleft()) for _ in range(len(self._ready))]

    def receive(self, timeout: float | None = None) -> Packet | None:
        """Waits for the next packet; on the thread that submits, that cuts the look-ahead short.

        None after `timeout` seconds, after the last packet, or if only a frame from this thread could help.
        """
        with self._call():
            self._become_drainer()
            deadline = time.monotonic() + (math.inf if timeout is None else timeout)
            while True:
                self._take(deadline - time.monotonic(), unless_ready=True)
                if self._ready:
                    with contextlib.suppress(IndexError):  # Another thread took it.
                        self._check_clipping([self._ready[0]], stacklevel=3)
                        return _packet(*self._ready.popleft())
                if self._is_dry() or time.monotonic() >= deadline:
                    return None

    def __iter__(self) -> Iterator[Packet]:
        """What `receive` gives, until that is None."""
        return iter(self.receive, None)

    def wait(self, timeout: float | None = None) -> bool:
        """Until the callback has had every packet up to the last `flush` or `finish`; False on a timeout."""
        with self._call():
            if self._delivery is None:
                raise UsageError("wait() is for an encoder with a callback; without one, call receive()")
            if self._awaited is None:
                raise UsageError("wait() needs a flush() or finish() before it")
            done = self._delivery.wait(
                0 if self._holds_back and not self._finished else self._awaited, timeout
            )
            self._raise_if_unusable()
            return done

    def close(self) -> None:
        """Drops the frames not yet received, and waits for the callback to return. It may be called again."""
        if os.getpid() != self._process:
            return
        self._close()
        self._keeper.clear()
        if self._delivery is not None:
            self._delivery.join()
            self._delivery.raise_failure(again=False)
        forward_log()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """Closes it. With a callback, and no exception, it finishes and waits first."""
        try:
            if kind is None and self._delivery is not None and self._close.alive:
                self.finish()
                self.wait()
            elif kind is None and self._close.alive and (lost := self._untaken()):
                logger.warning("vpipe: %d frames were dropped: call finish(), then take their packets", lost)
        finally:
            self.close()

    @contextlib.contextmanager
    def _call(self) -> Iterator[None]:
        self._raise_if_unusable()
        try:
            yield
        finally:
            forward_log()

    def _raise_if_unusable(self) -> None:
        if os.getpid() != self._process:
            raise Error("an encoder cannot be used after fork; start processes with the 'spawn' method")
        if self._delivery is not None:
            self._delivery.raise_failure(again=True)
        if not self._close.alive:
            raise UsageError("the encoder is closed")

    def _move_to(self, gpu: int | None) -> None:
        with self._feeding:
            if self._may_move and self._native.submitted == 0 and gpu not in (None, self._gpu):
                self._native.move_to(choose_engine(engine_options("cuda", "gpu", gpu)))
                self._gpu = gpu

    def _try_submit(
        self,
        frames: Frames,
        pts: int | None,
        idr: bool,
        offsets: Import | None,
        sei: list[tuple[int, bytes]],
        capture_us: int | None,
    ) -> bool:
        """False if it is full."""
        with self._feeding:
            self._feeder = threading.get_ident()
            try:
                while not self._native.submit(
                    frames.clip, pts, idr, offsets.native if offsets else None, sei, capture_us
                ):
                    if self._native.full():
                        return False
                return True
            finally:
                for imported in filter(None, (frames.imported, offsets)):
                    self._keeper.keep(imported, self._native.submitted, self._native.received)

    def _make_room(self) -> None:
        """Waits for the thread that takes the packets, which may need the locks. With none, they are kept."""
        self._raise_if_unusable()
        if self._delivery is not None and self._delivery.is_this_thread():
            raise UsageError("the encoder is full, and its own callback cannot wait for room")
        if self._delivery is None and self._drainer in (None, threading.get_ident()):
            self._take(_SHORT_WAIT)  # A libavcodec encoder can make room without giving a packet.
        else:
            time.sleep(_SHORT_WAIT)

    def _become_drainer(self) -> None:
        if self._delivery is not None:
            raise UsageError("the encoder has a callback, which gets all its packets")
        self._drainer = threading.get_ident()

    def _take(self, seconds: float, *, unless_ready: bool = False) -> bool:
        """Moves a packet to `_ready`, if one comes within `seconds` and a tick."""
        with self._draining:
            return not (unless_ready and self._ready) and self._native.receive(self._ready.append, seconds)

    def _untaken(self) -> int:
        return self._native.submitted - self._native.received + len(self._ready)

    def _is_dry(self) -> bool:
        if self._finished:
            return not self._untaken()
        is_empty = self._native.received == self._native.submitted
        return self._feeder == threading.get_ident() and (is_empty or self._holds_back)

    def _check_clipping(self, packets: Iterable[tuple[Any, ...]], stacklevel: int) -> None:
        share = max((stats["clipped"] or 0 for *_, stats in packets), default=0)
        if share >= _native.HEAVY_CLIPPING and not self._warned:
            self._warned = True
            warn_of_clipping(share, self._layout.value_range, stacklevel)

    def _deliver(self, members: tuple[Any, ...]) -> None:
        self._check_clipping([members], stacklevel=1)
        self._callback(_packet(*members))


def _packet(data: bytes, pts: int, dts: int, duration: int, keyframe: bool, stats: dict[str, Any]) -> Packet:
    return Packet(data, pts, dts, duration, keyframe, FrameStats(**stats))
