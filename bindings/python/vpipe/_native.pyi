"""The C++ half. It is private: it trusts the shapes and strides that it is given."""

import enum
from collections.abc import Callable
from typing import Any, overload

HEAVY_CLIPPING: float
SOURCE_DEPTH: int

class Codec(enum.Enum):
    h264 = 0
    hevc = 1

class Device(enum.Enum):
    auto = 0
    cpu = 1
    cuda = 2

class Decoding(enum.Enum):
    auto = 0
    cpu = 1
    nvdec = 2

class Metadata(enum.Enum):
    safe = 0
    all = 1
    none = 2

class Audio(enum.Enum):
    copy = 0
    aac = 1
    none = 2

class SampleType(enum.Enum):
    uint8 = 0
    float16 = 1
    bfloat16 = 2
    float32 = 3
    uint16 = 4

class Hdr(enum.Enum):
    auto = 0
    tonemap = 1
    keep = 2

class PixelFormat(enum.Enum):
    i420 = 0
    nv12 = 6
    grey = 11
    rgb = 12
    bgr = 13
    rgba = 14
    bgra = 15
    rgb_planar = 18
    bgr_planar = 19

class Fit(enum.Enum):
    contain = 0
    cover = 1
    stretch = 2

class Settings:
    codec: Codec
    lossless: bool

@overload
def validate(settings: Settings, /) -> None: ...
@overload
def validate(format: VideoFormat, settings: Settings, /) -> None: ...

class Rational:
    num: int
    den: int
    def __init__(self, num: int, den: int, /) -> None: ...

class Scaling:
    def __init__(self, width: int, height: int, short_side: int, fit: Fit | None, /) -> None: ...

def parse_scaling(option: str, text: str, /) -> list[int]: ...

class MasteringDisplay:
    def __init__(
        self, chromaticities: list[tuple[int, int]], max_luminance: int, min_luminance: int, /
    ) -> None: ...

class LightLevels:
    def __init__(self, max_cll: int, max_fall: int, /) -> None: ...

class FrameColor:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(
        self, primaries: int, transfer: int, matrix: int, max_cll: float, display_peak: float, /
    ) -> None: ...

class VideoFormat:
    bit_depth: int
    grey: bool
    mastering_display: MasteringDisplay | None
    light_levels: LightLevels | None
    width: int
    height: int
    def __init__(
        self,
        width: int,
        height: int,
        rate: Rational,
        time_base: Rational,
        matrix: int,
        full_range: bool,
        scaling: Scaling,
        /,
    ) -> None: ...
    def take_colors(self, frames: FrameColor, hdr: Hdr, /) -> bool: ...

class EngineOptions:
    device: Device
    gpu: int | None
    def __init__(
        self, device: Device, gpu: int | None, encoder: str, gpus: list[int], codec: Codec, /
    ) -> None: ...

class Engine:
    gpu: int | None
    fallback_notice: str

class Tensor:
    dtype: str
    itemsize: int
    shape: list[int]
    strides: list[int]
    def __init__(self, exported: object, on_device: bool, stream: int, /) -> None: ...

class Rgb: ...

def color_named(name: str, /) -> Rgb: ...

class FrameFormat:
    def __init__(
        self,
        pixels: PixelFormat,
        width: int,
        height: int,
        full_range: bool,
        samples: SampleType,
        value_range: tuple[float, float],
        step: int | None,
        background: Rgb | None,
        fit: Fit | None,
        color: FrameColor,
        /,
    ) -> None: ...

def bit_depth_for(first: FrameFormat, lossless: bool, /) -> int: ...

class Clip:
    in_place: bool
    def __init__(
        self, tensor: Tensor, format: FrameFormat, planes: list[tuple[int, int]], stride: int, count: int, /
    ) -> None: ...

class Encoder:
    submitted: int
    received: int
    is_closed: bool
    def __init__(self, engine: Engine, format: VideoFormat, settings: Settings, /) -> None: ...
    def move_to(self, engine: Engine, /) -> None: ...
    def close(self) -> None: ...
    def set_bitrate(self, rates: Settings, /) -> None: ...
    def invalidate(self, pts: int, /) -> None: ...
    def submit(
        self,
        clip: Clip,
        pts: int | None,
        idr: bool,
        qp_offsets: Tensor | None,
        sei: list[tuple[int, bytes]],
        capture_us: int | None,
        /,
    ) -> bool: ...
    def receive(self, append: Callable[[tuple[Any, ...]], None], seconds: float, /) -> bool: ...
    def full(self) -> bool: ...
    def drained(self) -> bool: ...
    def flush(self) -> None: ...
    def finish(self) -> None: ...
    def name(self) -> str: ...
    def device(self) -> str: ...
    def device_memory(self) -> int: ...

class WriterOptions:
    codec: Codec
    metadata: Metadata
    tags: list[tuple[str, str]]
    segment_s: float | None
    clips: Clips | None
    def __init__(self, format: str, audio: Audio, /) -> None: ...

def codec_implied_by(path: bytes, format: str, /) -> Codec | None: ...
def require_container(path: bytes, options: WriterOptions, /) -> None: ...

class Sound:
    @overload
    def __init__(self, values: object, rate: int, /) -> None: ...
    @overload
    def __init__(self, path: bytes, /) -> None: ...

class Recording:
    submitted: int
    received: int
    most_clipped: float
    @overload
    def __init__(self, path: bytes, options: WriterOptions, sound: Sound | None, /) -> None: ...
    @overload
    def __init__(
        self, write: Callable[[bytes], None], streamed: bool, options: WriterOptions, sound: Sound | None, /
    ) -> None: ...
    def begin(self, engine: Engine, format: VideoFormat, settings: Settings, start: float, /) -> None: ...
    def feed(self, clip: Clip, index: int, seconds: float | None, /) -> int: ...
    def drain(self) -> bool: ...
    def publish(self, is_whole: bool, /) -> None: ...
    def discard(self) -> None: ...
    def summary(self) -> dict[str, Any]: ...

class RecordingBatch:
    def __init__(self, engine: Engine, settings: Settings, /) -> None: ...
    def begin(
        self,
        number: int,
        path: bytes,
        options: WriterOptions,
        sound: Sound | None,
        format: VideoFormat,
        start: float,
        /,
    ) -> None: ...
    def add(self, number: int, clip: Clip, offset: int, seconds: float | None, /) -> None: ...
    def add_step(self, numbers: list[int], clip: Clip, seconds: float | None, /) -> None: ...
    def count_step(self) -> None: ...
    def steps_encoded(self) -> int: ...
    def end(self, number: int, is_whole: bool, /) -> None: ...
    def submit_all(self) -> bool: ...
    def reduce_to(self, encoding: int, unfinished: int, /) -> bool: ...
    def finish_ending(self) -> bool: ...
    def take_ended(self) -> list[tuple[int, dict[str, Any] | None, float]]: ...
    def throw_failure(self) -> None: ...
    def discard(self) -> None: ...

class Deinterlacing(enum.Enum):
    frames = 0
    fields = 1

class Clips:
    def __init__(
        self, length_s: float | None, shortest_s: float | None, longest_s: float | None, /
    ) -> None: ...

class ReaderOptions:
    max_frames: int | None
    deinterlace: bool
    deinterlacing: Deinterlacing
    frame_rate: Rational | None
    bit_depth: int
    hdr: Hdr
    background: Rgb | None
    strict: bool
    fit: Fit | None
    start_s: float | None
    duration_s: float | None
    fps: Rational | None
    def set_size(self, scaling: Scaling, /) -> None: ...
    def set_crop(self, text: str, /) -> None: ...

class TranscodeOptions:
    engine: EngineOptions
    manifest: Manifest
    is_resumable: bool
    def __init__(
        self,
        engine: EngineOptions,
        settings: Settings,
        reading: ReaderOptions,
        decoding: Decoding,
        writing: WriterOptions,
        /,
    ) -> None: ...
    def set_ladder(self, text: str, /) -> None: ...

class Job:
    names: list[bytes]
    def __init__(self, number: int, names: list[bytes], /) -> None: ...

class JobList:
    def __init__(
        self,
        inputs: list[bytes],
        stills: list[bytes],
        names: list[bytes],
        recursive: bool,
        options: TranscodeOptions,
        /,
    ) -> None: ...
    def __len__(self) -> int: ...
    def job(self, number: int, /) -> Job: ...
    def shown(self, number: int, /) -> bytes: ...
    def pending(self) -> list[int]: ...
    def require_writable(self, pending: list[int], others: list[bytes], /) -> None: ...
    def begin(self) -> None: ...

class Manifest:
    def __init__(self, path: bytes, /) -> None: ...
    def compact(self) -> None: ...
    def add_failure(self, job: Job, error: str, /) -> None: ...

class Transcoder:
    def __init__(self, options: TranscodeOptions, /) -> None: ...
    def usual_jobs(self) -> int: ...
    def set_jobs(self, jobs: int, /) -> None: ...
    def run(self, job: Job, /) -> None: ...
    def cancel(self) -> None: ...
    def summary(self) -> dict[str, Any]: ...

def is_template(pattern: bytes, /) -> bool: ...

class LookAheadSettings:
    def __init__(
        self, gpu: int | None, depth: int, strength: float, denoise: int, pictures: bool, on_device: bool, /
    ) -> None: ...

class Analysing:
    def __init__(self, format: VideoFormat, settings: LookAheadSettings, /) -> None: ...
    def submit(self, clip: Clip, index: int, /) -> None: ...
    def full(self) -> bool: ...
    def finish(self) -> None: ...
    def receive(self, last: Clip | None, /) -> tuple[bool, list[Any]] | None: ...
    def close(self) -> None: ...

class VideoFile:
    def __init__(self, path: bytes, /) -> None: ...
    def format(self) -> VideoFormat: ...
    def feed(self, look_ahead: Analysing, /) -> float | None: ...
    def close(self) -> None: ...

def search_motion(
    gpu: int | None,
    planes: Tensor,
    references: Tensor,
    predictors: Tensor | None,
    motion: Tensor,
    block_size: int,
    search_range: int,
    bit_price: int,
    /,
) -> None: ...
def intra_costs(gpu: int | None, planes: Tensor, costs: Tensor, block_size: int, /) -> None: ...
def reduce(
    gpu: int | None,
    planes: Tensor,
    references: Tensor | None,
    sums: Tensor,
    samples: SampleType,
    peak: float | None,
    /,
) -> None: ...
def stencil(
    gpus: list[int], memory_budget: int | None, plane: Tensor, result: Tensor, iterations: int, /
) -> None: ...
def choose_engine(options: EngineOptions, /) -> Engine: ...
def parse_bits(option: str, text: str, /) -> int: ...
def parse_seconds(option: str, text: str, /) -> float: ...
def parse_rate(option: str, text: str, /) -> Rational: ...
def parse_size(option: str, text: str, /) -> tuple[int, int]: ...
def gpu_count() -> int: ...
def probe_gpu(index: int, /) -> tuple[bool, str]: ...
def release_idle_memory() -> int: ...
def gpu_build() -> str: ...
def ffmpeg_version() -> str: ...
def version() -> str: ...
def take_log() -> list[tuple[int, str]]: ...
