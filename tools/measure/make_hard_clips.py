#!/usr/bin/env python3
"""Makes six Y4M clips that are hard to compress and were never compressed, from a seed. It needs NumPy."""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

try:
    from hard_clips import scenes
    from hard_clips.rendering import to_yuv
    from numpy.random import Generator, default_rng
except ImportError:
    sys.exit(f"{sys.executable} has no NumPy; Debian's python3-numpy is for /usr/bin/python3")


@dataclass(frozen=True)
class Clip:
    name: str
    scene: Callable[[Generator, int, int], scenes.Frames]
    frames: int
    noise: float  # In levels of luma.
    clumping: float = 0.08  # From 0 for white noise to 0.25 for coarse grain.
    size: tuple[int, int] = (960, 544)


CLIPS = (
    Clip("parallax", scenes.parallax, 33, 0.7),
    Clip("ripples", scenes.ripples, 33, 0.7),
    Clip("grain", scenes.film, 49, 3.0, 0.17),
    Clip("street", scenes.street, 17, 0.9),
    Clip("passers_by", scenes.passers_by, 120, 1.6, size=(640, 360)),
    Clip("river", scenes.river, 9, 0.5),
)


def write_clip(clip: Clip, folder: Path, seed: int, most_frames: int) -> Path:
    rng = default_rng([seed, *clip.name.encode()])
    (width, height), path = clip.size, folder / f"{clip.name}.y4m"
    pictures = clip.scene(rng, width, height)
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F30:1 Ip A1:1 C420mpeg2\n".encode())
        for _ in range(min(clip.frames, most_frames)):
            file.write(b"FRAME\n" + to_yuv(next(pictures), rng, clip.noise, clip.clumping))
    return path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=1, help="each gives other scenes and motion [1]")
    parser.add_argument("--only", choices=[clip.name for clip in CLIPS], help="make this clip alone")
    parser.add_argument("--frames", type=int, default=sys.maxsize, help="of each clip, at most")
    parser.add_argument("--jobs", type=int, default=len(CLIPS), help="clips at once [all]")
    args = parser.parse_args()
    if args.seed < 0:
        parser.error("--seed must be at least 0")
    if min(args.frames, args.jobs) < 1:
        parser.error("--frames and --jobs must be at least 1")
    return args


def main() -> None:
    args = parse_arguments()
    clips = [clip for clip in CLIPS if args.only in (None, clip.name)]
    try:
        args.folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(min(args.jobs, len(clips))) as pool:
            for job in [pool.submit(write_clip, clip, args.folder, args.seed, args.frames) for clip in clips]:
                print(job.result(), flush=True)
    except OSError as error:
        sys.exit(f"cannot write to {args.folder}: {error.strerror}")


if __name__ == "__main__":
    main()
