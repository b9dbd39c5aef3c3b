#!/usr/bin/env python3
"""Measures vpipe's and x264's rate-distortion curves and speeds into a JSON file, for draw_curves.py.

It adds to what the file holds. x264 runs on one thread, where it compresses best and always the same, so its
curves are measured only if they are missing, and --x264-only can measure them on a machine with no GPU.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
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
    Source,
    decode,
    load,
    run,
    save,
    score,
    vpipe_fps,
    vpipe_options,
    x264_fps,
    x264_point,
)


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
            options = ("--encoder", "gpu", *vpipe_options(preset, crf))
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
    fps = {f"vpipe {preset}": vpipe_fps(bench, clip, preset, frames) for preset in VPIPE_PRESETS}
    source = decode(clip, LOOPED_FRAMES, folder / "speed.y4m")
    fps |= {f"x264 {preset}": x264_fps(source, preset, frames) for preset in X264_PRESETS}
    return {"clip": source.name, "size": source.size, "fps": fps}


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
