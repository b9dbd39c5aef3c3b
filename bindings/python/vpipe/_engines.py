"""Where the work runs."""

import re

from . import _native
from ._errors import UsageError
from ._log import logger

_announced: set[str] = set()


def engine_options(
    device: object, encoder: str, usual_gpu: int | None, codec: _native.Codec = _native.Codec.h264
) -> _native.EngineOptions:
    """`device` may be a torch.device too. One that names no GPU by its number takes `usual_gpu`."""
    match = re.fullmatch(r"(auto|cpu|cuda)|cuda:\d{1,4}(,(cuda:)?\d{1,4})*", str(device).strip().lower())
    if not match:
        raise UsageError(f"device is auto, cpu, cuda or cuda:N[,N...], not {device!r}")
    if not isinstance(encoder, str):
        raise UsageError(f"encoder is auto, gpu or the name of one of libavcodec's, not {encoder!r}")
    gpus = [int(number) for number in re.findall(r"\d+", match[0])]
    return _native.EngineOptions(
        _native.Device[match[1] or "cuda"], gpus[0] if gpus else usual_gpu, encoder, gpus, codec
    )


def choose_engine(options: _native.EngineOptions) -> _native.Engine:
    """Says, once for each reason, if libavcodec stands in for a GPU."""
    engine = _native.choose_engine(options)
    if engine.fallback_notice and engine.fallback_notice not in _announced:
        _announced.add(engine.fallback_notice)
        logger.warning("vpipe: %s", engine.fallback_notice)
    return engine


def gpu_for_stages(device: object, usual_gpu: int | None) -> int | None:
    """None is the CPU, which gives the same results."""
    options = engine_options(device, "auto", usual_gpu)
    if "," in str(device):
        raise UsageError(f"the stages run on one device, not {device!r}")
    if options.device == _native.Device.cpu:
        return None
    gpu = options.gpu or 0
    return gpu if options.device == _native.Device.cuda or _native.probe_gpu(gpu)[0] else None


def info() -> dict[str, str]:
    """The build and the GPUs, with the reason if one is not usable. It starts the driver, but no context."""
    lines = {"vpipe": _native.version(), "build": _native.gpu_build(), "FFmpeg": _native.ffmpeg_version()}
    for index in range(max(1, _native.gpu_count())):
        usable, description = _native.probe_gpu(index)
        lines[f"cuda:{index}"] = description if usable else f"not usable: {description}"
    return lines


def release_idle_memory() -> int:
    """Gives back the GPU memory that closed encoders left for the next, and returns how many bytes it was."""
    return _native.release_idle_memory()
