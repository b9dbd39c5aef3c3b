#!/usr/bin/env python3
"""Compares a preset of vpipe with x264 on your clips, by the method of the README's table.

Both encoders are tuned for PSNR, and code each clip at four CRFs. The BD-rate says how many more bits vpipe
needs for the same quality. Both are then timed on the first clip, from frames that are already decoded.
"""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "measure"))

from bd_rate import Point, bd_rate, mean_of
from measuring import (
    BUILD,
    CRFS,
    CURVE_FRAMES,
    LOOPED_FRAMES,
    SPEED_FRAMES,
    VPIPE_PRESETS,
    X264_ANCHOR,
    X264_PRESETS,
    Source,
    decode,
    run,
    score,
    vpipe_fps,
    vpipe_options,
    x264_fps,
    x264_point,
)


def engine_of(vpipe: Path) -> str:
    """What `vpipe --info` says would encode, such as "libx264 on the CPU"."""
    found = re.search(r"would run: *(.+)", run(vpipe, "--info").stdout)
    return found[1] if found else "an unknown encoder"


def vpipe_point(source: Source, crf: int, args: argparse.Namespace) -> Point:
    stream = source.path.with_suffix(f".vpipe-{crf}.h264")
    run(args.vpipe, source.path, *vpipe_options(args.preset, crf, args.low_latency), "-o", stream)
    return score(stream, source)


def rises(curve: list[Point]) -> bool:
    return all(cheaper[1] < dearer[1] for cheaper, dearer in pairwise(sorted(curve)))


def compare_curves(source: Source, args: argparse.Namespace) -> float:
    """Prints both encoders' points, and returns the BD-rate."""
    print(f"\n{source.name}: {source.frames} frames of {source.size}")
    print(f"{'':3}{'vpipe':>18}{'x264':>22}\nCRF{'kbit/s':>10}{'PSNR':>8}{'kbit/s':>14}{'PSNR':>8}")
    ours, theirs = [], []
    with ThreadPoolExecutor(
        os.cpu_count()
    ) as pool:  # x264 runs on one thread, so its points share the cores.
        jobs = [pool.submit(x264_point, source, args.x264_preset, crf, args.low_latency) for crf in CRFS]
        for crf, job in zip(CRFS, jobs, strict=True):
            ours.append(vpipe_point(source, crf, args))
            theirs.append(job.result())
            print("{:3}{:10.2f}{:8.2f}{:14.2f}{:8.2f}".format(crf, *ours[-1], *theirs[-1]), flush=True)
    if not (rises(ours) and rises(theirs)):
        print("More bits did not always give a better picture, so this BD-rate means little.")
    try:
        percent = bd_rate(theirs, ours)
    except ValueError as error:
        sys.exit(f"{source.name} has no BD-rate: {error}")
    print(f"BD-rate {percent:+.1f}% (less is better)")
    return percent


def compare_speeds(engine: str, args: argparse.Namespace, folder: Path) -> None:
    bench = args.bench or args.vpipe.with_name("vpipe-bench")
    if not args.bench and ("GPU encoder" not in engine or "emulated" in engine):
        print("\nSpeed is not measured, because vpipe ran on no real GPU.")
    elif not args.bench and not bench.exists():
        print(f"\nSpeed is not measured. It needs {bench}: cmake --build build --target vpipe_bench")
    else:
        source = decode(args.clips[0], LOOPED_FRAMES, folder / "speed.y4m", args.scale)
        clip = source.path if args.scale else args.clips[0]
        ours = vpipe_fps(bench.absolute(), clip, args.preset, args.speed_frames, args.low_latency)
        theirs = x264_fps(source, args.x264_preset, args.speed_frames, args.low_latency)
        print(f"\nSpeed on {source.name}, {source.size}: vpipe {ours:,.1f} fps, x264 {theirs:,.1f} fps")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+", metavar="CLIP")
    parser.add_argument("--preset", choices=VPIPE_PRESETS, default="medium", help="vpipe's [medium]")
    parser.add_argument("--x264-preset", choices=X264_PRESETS, default=X264_ANCHOR, help="x264's [medium]")
    parser.add_argument("--low-latency", action="store_true", help="against x264's zerolatency")
    parser.add_argument("--frames", type=int, default=CURVE_FRAMES, help="of each clip, at most [120]")
    parser.add_argument("--scale", type=int, metavar="WIDTH", help="resize the clips to this width first")
    parser.add_argument("--speed-frames", type=int, default=SPEED_FRAMES, help="to time vpipe on [3000]")
    parser.add_argument("--vpipe", type=Path, default=BUILD / "vpipe", help="the program [build/vpipe]")
    parser.add_argument("--bench", type=Path, help="the benchmark [vpipe-bench, beside the program]")
    args = parser.parse_intermixed_args()
    if min(args.frames, args.speed_frames) < 1:
        parser.error("--frames and --speed-frames must be at least 1")
    if args.scale is not None and (args.scale < 2 or args.scale % 2):
        parser.error("--scale must be an even width")
    args.vpipe = args.vpipe.absolute()
    return args


def main() -> None:
    args = parse_arguments()
    engine = engine_of(args.vpipe)
    mode = ", both with low latency" * args.low_latency
    print(f"vpipe {args.preset} against x264 {args.x264_preset}{mode}. vpipe runs {engine}.")
    if "GPU encoder" not in engine:
        print("To judge vpipe's own encoder with no GPU, add: --vpipe build/vpipe-emulated --scale 352")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = (decode(clip, args.frames, folder / "source.y4m", args.scale) for clip in args.clips)
        bd_rates = [compare_curves(source, args) for source in sources]
        if len(bd_rates) > 1:
            print(f"\nBD-rate, the geometric mean of {len(bd_rates)} clips: {mean_of(bd_rates):+.1f}%")
        compare_speeds(engine, args, folder)


if __name__ == "__main__":
    main()
