#!/usr/bin/env python3
"""Measures vpipe's and x264's rate-distortion curves and speeds into a JSON file, for draw_curves.py.

The curves of PSNR have both encoders tuned for PSNR, and those of VMAF-NEG have both at their default tuning.

It adds to what the file holds. x264 runs on one thread, where it compresses best and always the same, so its
curves are measured only if they are missing, and --x264-only can measure them on a machine with no GPU.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import product
from pathlib import Path

from bd_rate import Point
from measuring import (
    BUILD,
    CRFS,
    CURVE_FRAMES,
    LOOPED_FRAMES,
    SPEED_FRAMES,
    VPIPE_PRESETS,
    X264_PRESETS,
    Record,
    Settings,
    Source,
    decode,
    load,
    run,
    save,
    vpipe_fps,
    x264_fps,
)
from metrics import VMAF, Metric, add_metric_options, choose_metrics, x264_point


def curves_of(clips: Record, source: Source, metric: Metric) -> Record:
    curves: Record = clips[source.name].setdefault(metric.curves_key, {})
    return curves


def add_x264_curves(clips: Record, sources: Sequence[Source], metric: Metric, pool: Executor) -> None:
    points = {
        (source, preset): [
            pool.submit(x264_point, source, Settings(preset, metric.tune, crf), metric) for crf in CRFS
        ]
        for preset in X264_PRESETS
        for source in sources
        if f"x264 {preset}" not in curves_of(clips, source, metric)
    }
    for (source, preset), curve in points.items():
        curves_of(clips, source, metric)[f"x264 {preset}"] = [point.result() for point in curve]


def add_vpipe_curves(
    clips: Record, sources: Sequence[Source], metric: Metric, pool: Executor, vpipe: Path
) -> None:
    """One process takes all the clips, to start CUDA less often. The pool scores while the next encodes."""
    folder = sources[0].path.parent
    points: dict[tuple[Source, str], list[Future[Point]]] = {}
    for preset, crf in product(VPIPE_PRESETS, CRFS):
        settings = Settings(preset, metric.tune, crf)
        suffix = f".vpipe-{settings.label}.h264"
        options = ("--encoder", "gpu", *settings.for_vpipe(), "-o", folder / ("{name}" + suffix))
        run(vpipe, *(source.path for source in sources), *options)
        for source in sources:
            point = pool.submit(metric.score, source.path.with_suffix(suffix), source)
            points.setdefault((source, preset), []).append(point)
    for (source, preset), curve in points.items():
        curves_of(clips, source, metric)[f"vpipe {preset}"] = [point.result() for point in curve]


def forget_vpipe_in_vmaf(clips: Record, sources: Sequence[Source]) -> None:
    """Otherwise a run with PSNR alone would leave the curves of two builds side by side."""
    for source, preset in product(sources, VPIPE_PRESETS):
        clips[source.name].get(VMAF.curves_key, {}).pop(f"vpipe {preset}", None)


def add_curves(
    clips: Record, metrics: Sequence[Metric], args: argparse.Namespace, folder: Path, pool: Executor
) -> Iterator[str]:
    """Yields what it has added, after each stage."""
    jobs = [pool.submit(decode, clip, args.frames, folder / f"{n}.y4m") for n, clip in enumerate(args.clips)]
    sources = [job.result() for job in jobs]
    for source in sources:
        register(clips, source)
    if not args.x264_only:
        forget_vpipe_in_vmaf(clips, sources)
    for metric in metrics:
        fitting = list(filter(metric.fits, sources))
        if len(fitting) < len(sources):
            print(f"{metric.name} leaves out the clips with a side under {metric.smallest_side}.")
        if fitting:
            add_x264_curves(clips, fitting, metric, pool)
            yield f"x264's curves of {metric.name}"
        if fitting and not args.x264_only:
            add_vpipe_curves(clips, fitting, metric, pool, args.vpipe.absolute())
            yield f"vpipe's curves of {metric.name}"


def measure_speeds(metrics: Sequence[Metric], args: argparse.Namespace, folder: Path) -> Record:
    """Each encoder has the machine to itself, and loops frames that are already decoded."""
    source = decode(args.speed, LOOPED_FRAMES, folder / "speed.y4m")
    speeds: Record = {"clip": source.name, "size": source.size}
    bench, frames = args.bench.absolute(), args.speed_frames
    for metric in metrics:
        ours = {
            f"vpipe {p}": vpipe_fps(bench, args.speed, Settings(p, metric.tune), frames)
            for p in VPIPE_PRESETS
        }
        theirs = {f"x264 {p}": x264_fps(source, Settings(p, metric.tune), frames) for p in X264_PRESETS}
        speeds[metric.fps_key] = ours | theirs
    return speeds


def register(clips: Record, source: Source) -> None:
    known = clips.setdefault(source.name, {"size": source.size, "frames": source.frames, "curves": {}})
    if (known["size"], known["frames"]) != (source.size, source.frames):
        sys.exit(
            f"the file's {source.name} is {known['frames']} frames of {known['size']}, "
            f"not {source.frames} of {source.size}: name a new file"
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="F.json")
    parser.add_argument("clips", type=Path, nargs="*", metavar="CLIP", help="measure the curves of these")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--speed", type=Path, metavar="CLIP", help="measure the speeds on this clip")
    what.add_argument("--x264-only", action="store_true", help="leave vpipe out")
    parser.add_argument("--frames", type=int, default=CURVE_FRAMES, help="of each clip, at most [120]")
    parser.add_argument("--speed-frames", type=int, default=SPEED_FRAMES, help="x264 gets fewer [3000]")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="points at once [the cores]")
    parser.add_argument("--vpipe", type=Path, default=BUILD / "vpipe", help="[build/vpipe]")
    parser.add_argument("--bench", type=Path, default=BUILD / "vpipe-bench", help="[build/vpipe-bench]")
    add_metric_options(parser)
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
    metrics = choose_metrics(args)

    def keep(stage: str) -> None:
        save(args.file, results)
        print(f"{args.file} has {stage}", flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder, pool = Path(name), ThreadPoolExecutor(args.jobs)
        try:
            for stage in add_curves(results["clips"], metrics, args, folder, pool):
                keep(stage)
        finally:
            pool.shutdown(cancel_futures=True)
        if args.speed:
            results["speed"] = measure_speeds(metrics, args, folder)
            keep("the speeds")


if __name__ == "__main__":
    main()
