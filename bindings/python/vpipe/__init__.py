"""H.264 and HEVC from tensors, encoded on the GPU that they are on.

Importing it starts no thread of its own and no CUDA context. So NumPy, which starts threads, is imported only
where it is used.
"""

from . import _native
from . import ray as ray  # A star import must not hide Ray itself, so it is not in __all__.
from ._analysis import Analysis, analyze
from ._batch_writer import BatchWriter
from ._encoder import Encoder
from ._engines import info, release_idle_memory
from ._errors import ClippingWarning, Error, UsageError
from ._jobs import TranscodeOptions
from ._options import Settings
from ._results import FrameStats, Packet, Summary
from ._stages import Motion, PlaneSums, intra_costs, plane_sums, search_motion, stencil
from ._transcode import transcode
from ._write import write_video
from ._write_batch import write_videos
from ._writer import VideoWriter

__version__ = _native.version()

__all__ = [
    "Analysis",
    "BatchWriter",
    "ClippingWarning",
    "Encoder",
    "Error",
    "FrameStats",
    "Motion",
    "Packet",
    "PlaneSums",
    "Settings",
    "Summary",
    "TranscodeOptions",
    "UsageError",
    "VideoWriter",
    "analyze",
    "info",
    "intra_costs",
    "plane_sums",
    "release_idle_memory",
    "search_motion",
    "stencil",
    "transcode",
    "write_video",
    "write_videos",
]
