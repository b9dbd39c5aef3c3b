#!/usr/bin/env python3
"""Compares a preset of vpipe with x264 on your clips, by the method of the README's table.

Both encoders code each clip at four CRFs: tuned for PSNR to measure PSNR, and at their default tuning to
measure VMAF-NEG. The BD-rate says how many more bits vpipe needs for the same quality. Both are then timed on
the first clip, tuned for PSNR, from frames that are already decoded.
"""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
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
    Settings,
    Source,
    decode,
    run,
    vpipe_fps,
    x264_fps,
)
from metrics import PSNR, Metric, add_metric_options, choose_metrics, x264_point


def engine_of(vpipe: Path) -> str:
    """What `vpipe --info` says would encode, such as "libx264 on the CPU"."""
    found = re.search(r"would run: *(.+)", run(vpipe, "--info").stdout)
    return found[1] if found else "an unknown encoder"


def vpipe_point(source: Source, settings: Settings, metric: Metric, vpipe: Path) -> Point:
    stream = source.path.with_suffix(f".vpipe-{settings.label}.h264")
    run(vpipe, source.path, *settings.for_vpipe(), "-o", stream)
    return metric.score(stream, source)


def rises(curve: list[Point]) -> bool:
    return all(cheaper[1] < dearer[1] for cheaper, dearer in pairwise(sorted(curve)))


def measure_curves(source: Source, metric: Metric, args: argparse.Namespace) -> list[list[Point]]:
    """Prints and returns the points of vpipe and of x264."""
    print(f"{'':3}{'vpipe':>20}{'x264':>24}")
    print(f"CRF{'kbit/s':>10}{metric.name:>10}{'kbit/s':>14}{metric.name:>10}")
    points = [Settings(args.preset, metric.tune, crf, args.low_latency) for crf in CRFS]
    ours, theirs = [], []
    # x264 runs on one thread, so its points share the cores.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(x264_point, source, replace(p, preset=args.x264_preset), metric) for p in points]
        for point, job in zip(points, jobs, strict=True):
            ours.append(vpipe_point(source, point, metric, args.vpipe))
            theirs.append(job.result())
            row = "{:3}{:10.2f}{:10.2f}{:14.2f}{:10.2f}".format(point.crf, *ours[-1], *theirs[-1])
            print(row, flush=True)
    return [ours, theirs]


def compare_curves(source: Source, metric: Metric, args: argparse.Namespace) -> float | None:
    """Prints and returns the BD-rate, if there is one."""
    print(f"\n{source.name}: {source.frames} frames of {source.size}, {metric.tuning}")
    if not metric.fits(source):
        print(f"The picture is too small for {metric.name}.")
        return None
    ours, theirs = measure_curves(source, metric, args)
    if not (rises(ours) and rises(theirs)):
        print("More bits did not always give a better picture, so this BD-rate means little.")
    try:
        percent = bd_rate(theirs, ours)
    except ValueError as error:
        if metric is PSNR:
            sys.exit(f"{source.name} has no BD-rate: {error}")
        print(
            f"{source.name} has no BD-rate in {metric.name}: {error}"
        )  # An easy clip scores 100 throughout.
        return None
    print(f"BD-rate in {metric.name} {percent:+.1f}% (less is better)")
    return percent


def compare_clips(metrics: list[Metric], args: argparse.Namespace, folder: Path) -> None:
    bd_rates: dict[Metric, list[tuple[float, str]]] = {metric: [] for metric in metrics}
    for clip in args.clips:
        source = decode(clip, args.frames, folder / "source.y4m", args.scale)
        for metric in metrics:
            if (percent := compare_curves(source, metric, args)) is not None:
                bd_rates[metric].append((percent, source.name))
    for metric, clips in bd_rates.items():
        if len(clips) > 1:
            mean, (worst, name) = mean_of([percent for percent, _ in clips]), max(clips)
            print(f"\nBD-rate in {metric.name}, the geometric mean of {len(clips)} clips: {mean:+.1f}%")
            print(f"The worst is {name}: {worst:+.1f}%")


def compare_speeds(engine: str, args: argparse.Namespace, folder: Path) -> None:
    bench = args.bench or args.vpipe.with_name("vpipe-bench")
    if not args.bench and ("GPU encoder" not in engine or "emulated" in engine):
        print("\nSpeed is not measured, because vpipe ran on no real GPU.")
    elif not args.bench and not bench.exists():
        print(f"\nSpeed is not measured. It needs {bench}: cmake --build build --target vpipe_bench")
    else:
        source = decode(args.clips[0], LOOPED_FRAMES, folder / "speed.y4m", args.scale)
        clip = source.path if args.scale else args.clips[0]
        settings = Settings(args.preset, PSNR.tune, low_latency=args.low_latency)
        ours = vpipe_fps(bench.absolute(), clip, settings, args.speed_frames)
        theirs = x264_fps(source, replace(settings, preset=args.x264_preset), args.speed_frames)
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
    add_metric_options(parser)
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
    metrics = choose_metrics(args)

    with tempfile.TemporaryDirectory() as name:
        compare_clips(metrics, args, Path(name))
        compare_speeds(engine, args, Path(name))


if __name__ == "__main__":
    main()
