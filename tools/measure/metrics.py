"""The two measures of a stream's quality, each with the tuning that both encoders get for it."""

import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bd_rate import Point
from measuring import (
    BUILD,
    FFMPEG,
    FRAME_RATE,
    X264_REPEATABLE,
    Settings,
    Source,
    compared,
    psnrs,
    run,
    size_without_sei,
)

VMAF_FILTER = "libvmaf=model=version=vmaf_v0.6.1neg"
NO_VMAF = f"""VMAF-NEG is not measured, because no FFmpeg here has libvmaf. Name one with --vmaf-ffmpeg, or run:
  python3 -m venv {BUILD}/venv && {BUILD}/venv/bin/pip install imageio-ffmpeg"""


@dataclass(frozen=True)
class Metric:
    name: str
    tune: str | None  # None leaves each encoder at its default.
    curves_key: str  # These two say where a file of measurements holds its figures.
    fps_key: str
    smallest_side: int = 0
    libvmaf: str | None = None  # The FFmpeg that has it.

    @property
    def tuning(self) -> str:
        return "both tuned for PSNR" if self.tune else "both at their default tuning"

    def fits(self, source: Source) -> bool:
        return min(map(int, source.size.split("x"))) >= self.smallest_side

    def score(self, stream: Path, source: Source) -> Point:
        """kbit/s and quality."""
        rate = size_without_sei(stream.read_bytes()) * 8 / 1000 * FRAME_RATE / source.frames
        quality = vmaf(self.libvmaf, stream, source.path) if self.libvmaf else psnrs(stream, source.path)[0]
        return round(rate, 3), quality


PSNR = Metric("PSNR", "psnr", "curves", "fps")
VMAF = Metric("VMAF-NEG", None, "vmaf_curves", "vmaf_fps", smallest_side=18)  # libvmaf crashes on less.


def vmaf(ffmpeg: str, stream: Path, original: Path) -> float:
    """The mean over the frames, by the model that gives nothing for sharpening."""
    log = run(ffmpeg, *FFMPEG[1:], *compared(stream, original, VMAF_FILTER)).stderr
    scores = re.findall(r"VMAF score: (\S+)", log)
    if not scores:
        sys.exit(f"{ffmpeg} gave no VMAF score")
    return round(float(scores[-1]), 4)


def has_libvmaf(ffmpeg: str) -> bool:
    return " libvmaf " in run(ffmpeg, "-hide_banner", "-filters").stdout


def installed_ffmpegs() -> Iterator[str]:
    """The one on the PATH, and then that of the imageio-ffmpeg wheel, in this Python or in build/venv."""
    folders = (*map(Path, sys.path), *BUILD.glob("venv/lib/*/site-packages"))
    wheels = (str(path) for folder in folders for path in folder.glob("imageio_ffmpeg/binaries/ffmpeg-*"))
    return filter(shutil.which, ("ffmpeg", *wheels))


def find_libvmaf() -> str | None:
    return next(filter(has_libvmaf, installed_ffmpegs()), None)


def add_metric_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--vmaf-ffmpeg", metavar="FFMPEG", help="one with libvmaf [ffmpeg, or imageio-ffmpeg's]"
    )
    group.add_argument("--psnr-only", action="store_true", help="leave VMAF-NEG out")


def choose_metrics(args: argparse.Namespace) -> list[Metric]:
    """Says what to do if VMAF-NEG cannot be one of them."""
    if args.psnr_only:
        return [PSNR]
    if args.vmaf_ffmpeg and not has_libvmaf(args.vmaf_ffmpeg):
        sys.exit(f"{args.vmaf_ffmpeg} has no libvmaf. `pip install imageio-ffmpeg` brings an FFmpeg with it.")
    ffmpeg = args.vmaf_ffmpeg or find_libvmaf()
    if not ffmpeg:
        print(NO_VMAF)
        return [PSNR]
    return [PSNR, replace(VMAF, libvmaf=ffmpeg)]


def x264_point(source: Source, settings: Settings, metric: Metric) -> Point:
    stream = source.path.with_suffix(f".x264-{settings.label}.h264")
    run(*FFMPEG, "-i", source.path, *settings.for_x264(), *X264_REPEATABLE, "-f", "h264", stream)
    return metric.score(stream, source)
