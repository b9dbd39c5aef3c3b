#!/usr/bin/env python3
"""Prints vpipe beside x264 on one clip: speed, bit rate and luma PSNR at four QPs, and the BD-rate.

x264 runs through ffmpeg as veryfast, Baseline and zerolatency. Both are tuned for PSNR and read the same
raw copy of the clip. Speeds are of whole processes, so on a short clip CUDA's start-up weighs heavily.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from bd_rate import bd_rate

QPS = (22, 27, 32, 37)
FFMPEG = ("ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-y")
X264 = "-c:v libx264 -preset veryfast -tune psnr,zerolatency -profile:v baseline -g 250 -f h264"
VPIPE = "--preset fast --low-latency --profile baseline --tune psnr --gop 250"


@dataclass(frozen=True)
class Source:
    path: Path
    size: str
    frames: int
    seconds: float


@dataclass(frozen=True)
class Result:
    fps: float
    kbps: float
    psnr: float

    def __str__(self) -> str:
        return f"{self.fps:9.1f}{self.kbps:10.1f}{self.psnr:8.2f}"


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    if done.returncode != 0:
        reason = done.stderr.strip().splitlines()[-1:] or [f"status {done.returncode}"]
        sys.exit(f"{words[0]} failed: {reason[0]}")
    return done


def decode(clip: Path, frames: int, width: int | None, path: Path) -> Source:
    if not run("ffprobe", "-show_streams", "-select_streams", "V", f"file:{clip}").stdout:
        sys.exit(f"{clip} has no video")
    size = f"{width}:-2" if width else "trunc(iw/2)*2:trunc(ih/2)*2"
    convert = ("-vf", f"scale={size}", "-pix_fmt", "yuv420p", "-vsync", "passthrough")
    run(*FFMPEG, "-i", f"file:{clip}", "-map", "0:V:0", "-frames:v", frames, *convert, path)
    probe = run("ffprobe", "-count_packets", "-show_streams", "-of", "json", path)
    video = json.loads(probe.stdout)["streams"][0]
    count = int(video["nb_read_packets"])
    seconds = float(count / Fraction(video["r_frame_rate"]))
    return Source(path, f"{video['width']}x{video['height']}", count, seconds)


def luma_psnr(stream: Path, source: Source) -> float:
    # A raw stream has no timestamps, so frames are paired by number.
    graph = "[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]psnr"
    log = run(*FFMPEG, "-f", "h264", "-i", stream, "-i", source.path, "-lavfi", graph, "-f", "null", "-")
    return float(re.findall(r"PSNR y:(\S+)", log.stderr)[-1])


def measure(source: Source, stream: Path, *command: object) -> Result:
    """Runs `command`, which takes the output's name last."""
    start = time.perf_counter()
    run(*command, stream)
    fps = source.frames / (time.perf_counter() - start)
    return Result(fps, stream.stat().st_size * 8 / 1000 / source.seconds, luma_psnr(stream, source))


def compare(source: Source, vpipe: Path, folder: Path) -> None:
    stream, summary = folder / "stream.h264", folder / "summary.json"
    columns = f"{'fps':>9}{'kbit/s':>10}{'PSNR':>8}"
    print(f"{'':2}{'vpipe':>27}{'x264':>31}\nQP{columns}    {columns}")
    ours, theirs = [], []
    for qp in QPS:
        options = (*VPIPE.split(), "--qp", qp, "--summary", summary)
        ours.append(measure(source, stream, vpipe, source.path, *options, "-o"))
        theirs.append(measure(source, stream, *FFMPEG, "-i", source.path, *X264.split(), "-qp", qp))
        print(f"{qp}{ours[-1]}    {theirs[-1]}", flush=True)

    ran = json.loads(summary.read_text())
    speed = sum(1 / result.fps for result in theirs) / sum(1 / result.fps for result in ours)
    print(f"vpipe (encoder {ran['encoder']}, device {ran['device']}) ran at {speed:.2f} times x264's speed")
    try:
        delta = bd_rate([(r.kbps, r.psnr) for r in theirs], [(r.kbps, r.psnr) for r in ours])
    except ValueError as error:
        sys.exit(f"no BD-rate: {error}")
    print(f"BD-rate {delta:+.1f}% (less is better)")


def main() -> None:
    built = Path(__file__).resolve().parent.parent / "build" / "vpipe"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--vpipe", type=Path, default=built, help="the program to run [build/vpipe]")
    parser.add_argument("--frames", type=int, default=300, help="use at most this many [300]")
    parser.add_argument("--scale", type=int, metavar="WIDTH", help="resize the clip to this width first")
    args = parser.parse_args()
    if args.frames < 1:
        parser.error("--frames must be at least 1")
    if args.scale is not None and (args.scale < 2 or args.scale % 2):
        parser.error("--scale must be an even width")

    with tempfile.TemporaryDirectory() as name:
        source = decode(args.clip, args.frames, args.scale, Path(name) / "source.y4m")
        print(f"{args.clip.name}: {source.frames} frames of {source.size}")
        compare(source, args.vpipe.absolute(), Path(name))


if __name__ == "__main__":
    main()
