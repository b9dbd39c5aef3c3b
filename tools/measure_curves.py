#!/usr/bin/env python3
"""Measures vpipe's and x264's rate-distortion curves and speeds into a JSON file, for draw_curves.py.

It adds to what the file holds. x264 runs on one thread, where it compresses best and always the same, so its
curves are measured only if they are missing, and --x264-only can measure them on a machine with no GPU.
"""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from bd_rate import Point
from compare import FFMPEG, run

CRFS = (22, 27, 32, 37)
VPIPE_PRESETS = ("fast", "medium", "slow")
# Without it, x264's AVX-512 code for mbtree reads memory that it never wrote, at some widths.
X264_REPEATABLE = ("-threads", 1, "-x264-params", "cpu-independent=1")
X264_PRESETS = {"veryfast": 5, "medium": 10, "veryslow": 25}  # Timed on this many times fewer frames.
SPEED_CRF = 23
FRAME_RATE = 30  # What CRF means depends on the rate, so every clip is given the same.
LOOPED_FRAMES = 172  # As many as vpipe-bench loops at 1080p.
HIGHEST_PSNR = 70.0  # A plane with no error would otherwise make the mean infinite.
SEI = 6
EVEN_SIZE = "scale=trunc(iw/2)*2:trunc(ih/2)*2:flags=lanczos+bitexact+accurate_rnd"
TO_EVEN_420 = ("-map", "0:V:0", "-vf", EVEN_SIZE, "-pix_fmt", "yuv420p")

Record = dict[str, Any]


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    size: str
    frames: int
    rate: Fraction


def layout_of(y4m: Path) -> tuple[bytes, str, Fraction, int]:
    """Its header, its pictures' size, its frame rate, and the bytes of each frame."""
    with y4m.open("rb") as file:
        header = file.readline()
    tags = {word[0]: word[1:] for word in header.decode().split()}
    step = len(b"FRAME\n") + int(tags["W"]) * int(tags["H"]) * 3 // 2
    return header, f"{tags['W']}x{tags['H']}", Fraction(tags["F"].replace(":", "/")), step


def read_source(name: str, y4m: Path) -> Source:
    header, size, rate, step = layout_of(y4m)
    return Source(name, y4m, size, (y4m.stat().st_size - len(header)) // step, rate)


def decode(clip: Path, frames: int, path: Path) -> Source:
    run(*FFMPEG, "-r", FRAME_RATE, "-i", f"file:{clip}", *TO_EVEN_420, "-frames:v", frames, path)
    return read_source(clip.stem, path)


def psnrs(stream: Path, original: Path) -> tuple[float, list[float]]:
    """From the whole clip's error in Y, U and V, weighted 6:1:1; and of each frame's luma."""
    graph = "[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]psnr=f=-"  # Pairs the frames by number.
    inputs = ("-threads", 1, "-f", "h264", "-i", stream, "-i", original)
    done = run(*FFMPEG, "-xerror", *inputs, "-lavfi", graph, "-f", "null", "-")
    whole = re.findall(r"PSNR y:(\S+) u:(\S+) v:(\S+)", done.stderr)[-1]
    y, u, v = (min(float(db), HIGHEST_PSNR) for db in whole)
    frames = [min(float(db), HIGHEST_PSNR) for db in re.findall(r"psnr_y:(\S+)", done.stdout)]
    return round((6 * y + u + v) / 8, 4), frames


def size_without_sei(stream: bytes) -> int:
    """x264 writes its options there."""
    return sum(3 + len(unit) for unit in stream.split(b"\0\0\1")[1:] if unit[0] & 31 != SEI)


def score(stream: Path, source: Source) -> Point:
    """kbit/s and PSNR."""
    size = size_without_sei(stream.read_bytes())
    return round(size * 8 / 1000 * FRAME_RATE / source.frames, 3), psnrs(stream, source.path)[0]


def x264_options(preset: str, crf: int) -> tuple[object, ...]:
    return "-c:v", "libx264", "-preset", preset, "-tune", "psnr", "-crf", crf, "-g", 250


def x264_point(source: Source, preset: str, crf: int) -> Point:
    stream = source.path.with_suffix(f".x264-{preset}-{crf}.h264")
    run(*FFMPEG, "-i", source.path, *x264_options(preset, crf), *X264_REPEATABLE, "-f", "h264", stream)
    return score(stream, source)


def add_x264_curves(clips: Record, sources: Sequence[Source], pool: Executor) -> None:
    points = {
        (source.name, preset): [pool.submit(x264_point, source, preset, crf) for crf in CRFS]
        for preset in X264_PRESETS
        for source in sources
        if f"x264 {preset}" not in clips[source.name]["curves"]
    }
    for (name, preset), curve in points.items():
        clips[name]["curves"][f"x264 {preset}"] = [point.result() for point in curve]


def add_vpipe_curves(clips: Record, sources: Sequence[Source], pool: Executor, vpipe: Path) -> None:
    """One process takes all the clips, to start CUDA less often. The pool scores while the next encodes."""
    folder = sources[0].path.parent
    points = []
    for preset in VPIPE_PRESETS:
        for crf in CRFS:
            options = ("--encoder", "gpu", "--preset", preset, "--tune", "psnr", "--crf", crf)
            suffix = f".vpipe-{preset}-{crf}.h264"
            run(vpipe, *(source.path for source in sources), *options, "-o", folder / ("{name}" + suffix))
            points += [(s, preset, pool.submit(score, s.path.with_suffix(suffix), s)) for s in sources]
    curves: dict[tuple[str, str], list[Point]] = {}
    for source, preset, point in points:
        curves.setdefault((source.name, preset), []).append(point.result())
    for (name, preset), curve in curves.items():
        clips[name]["curves"][f"vpipe {preset}"] = curve


def measure_speeds(clip: Path, frames: int, bench: Path, folder: Path) -> Record:
    """Each encoder has the machine to itself, and loops frames that are already decoded."""
    fps = {}
    for preset in VPIPE_PRESETS:
        options = ("--from", "device", "--frames", frames, "--tune", "psnr", "--crf", SPEED_CRF)
        figures = json.loads(run(bench, "encode", clip.absolute(), *options, "--preset", preset).stdout)
        fps[f"vpipe {preset}"] = round(figures["fps"], 2)
    source = decode(clip, LOOPED_FRAMES, folder / "speed.y4m")
    for preset, divisor in X264_PRESETS.items():
        count = max(frames // divisor, 1)
        looped = ("-stream_loop", -1, "-i", source.path, "-frames:v", count)
        start = time.perf_counter()
        run(*FFMPEG, *looped, *x264_options(preset, SPEED_CRF), "-f", "null", "-")
        fps[f"x264 {preset}"] = round(count / (time.perf_counter() - start), 2)
    return {"clip": source.name, "size": source.size, "fps": fps}


def register(clips: Record, source: Source) -> None:
    known = clips.setdefault(source.name, {"size": source.size, "frames": source.frames, "curves": {}})
    if (known["size"], known["frames"]) != (source.size, source.frames):
        sys.exit(
            f"the file's {source.name} is {known['frames']} frames of {known['size']}, "
            f"not {source.frames} of {source.size}: name a new file"
        )


def load(path: Path) -> Record:
    try:
        results: Record = json.loads(path.read_text()) if path.exists() else {"clips": {}}
        results["clips"].keys()
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        sys.exit(f"{path} is not a file of measurements")
    return results


def save(path: Path, results: Record) -> None:
    try:
        path.write_text(json.dumps(results) + "\n")
    except OSError as error:
        sys.exit(f"cannot write {path}: {error.strerror}")


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="F.json")
    parser.add_argument("clips", type=Path, nargs="*", metavar="CLIP", help="measure the curves of these")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--speed", type=Path, metavar="CLIP", help="measure the speeds on this clip")
    what.add_argument("--x264-only", action="store_true", help="leave vpipe out")
    parser.add_argument("--frames", type=int, default=120, help="the most of each clip for a curve [120]")
    parser.add_argument("--speed-frames", type=int, default=3000, help="for vpipe; x264 gets fewer [3000]")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="points at once [the cores]")
    parser.add_argument("--vpipe", type=Path, default=build / "vpipe", help="[build/vpipe]")
    parser.add_argument("--bench", type=Path, default=build / "vpipe-bench", help="[build/vpipe-bench]")
    args = parser.parse_intermixed_args()
    if not args.clips and not args.speed:
        parser.error("name a clip, or give --speed")
    if min(args.frames, args.speed_frames, args.jobs) < 1:
        parser.error("--frames, --speed-frames and --jobs must be at least 1")
    if len({clip.stem for clip in args.clips}) < len(args.clips):
        parser.error("two clips have the same name")
    return args


def main() -> None:
    args = parse_arguments()
    results = load(args.file)

    def keep(stage: str) -> None:
        save(args.file, results)
        print(f"{args.file} has {stage}", flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder, pool = Path(name), ThreadPoolExecutor(args.jobs)
        try:
            jobs = [
                pool.submit(decode, c, args.frames, folder / f"{n}.y4m") for n, c in enumerate(args.clips)
            ]
            sources = [job.result() for job in jobs]
            for source in sources:
                register(results["clips"], source)
            if sources:
                add_x264_curves(results["clips"], sources, pool)
                keep("x264's curves")
            if sources and not args.x264_only:
                add_vpipe_curves(results["clips"], sources, pool, args.vpipe.absolute())
                keep("vpipe's curves")
        finally:
            pool.shutdown(cancel_futures=True)
        if args.speed:
            results["speed"] = measure_speeds(args.speed, args.speed_frames, args.bench.absolute(), folder)
            keep("the speeds")


if __name__ == "__main__":
    main()
