from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class FrameStats:
    """What is known of one frame. A figure that was not measured is None."""

    frame: int  # Counts from 0, in the order of submission.
    type: Literal["I", "P", "B"]
    qp: int | None
    psnr_y: float | None  # Ask for it with statistics=True.
    cost: int | None
    scene_cut: bool | None
    clipped: float | None  # The share of a floating-point frame's values that are NaN or out of range.
    gpu_us: float | None
    gpu_utilization: float | None
    latency_us: float
    stages: dict[str, float | None]  # Microseconds in each.
    capture_us: int | None = None  # As it was submitted.
    motion: float | None = None  # The pixels that the mean 16x16 block has moved since the frame before.


@dataclass(frozen=True)
class Packet:
    """One coded picture."""

    data: bytes = field(repr=False)  # Annex B; a key frame starts with its SPS and PPS.
    pts: int
    dts: int
    duration: int  # 0 is unknown.
    keyframe: bool  # A decoder can start here; with intra refresh, it may be a P picture.
    stats: FrameStats = field(repr=False)

    def __bytes__(self) -> bytes:
        return self.data


@dataclass(frozen=True)
class Summary:
    """The figures of the program's --summary."""

    frames_in: int
    frames_out: int
    frames_dropped: int
    decode_errors: int
    bytes: int
    fps: float
    psnr_y: float | None  # Ask for it with statistics=True.
    encoder: str  # "gpu", or the name of libavcodec's.
    device: str
    gpu_utilization: float | None
    video_bytes: int
    nvdec_frames: int
    complete: bool  # False if the input was damaged or incomplete.
    files: int = 1  # The inputs that were converted.
    files_skipped: int = 0

    def to_dict(self) -> dict[str, Any]:
        """The same figures as a plain dictionary, which `json.dumps` takes."""
        return asdict(self)
