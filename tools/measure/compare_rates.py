#!/usr/bin/env python3
"""Prints how well vpipe and x264 veryfast hold a bitrate and a cap on each clip, and the PSNR that they get:
over the clip, in its worst frame, and as the largest fall from one frame to the next.

A clip's bitrate is what x264 spends on it at --crf. x264 runs on one thread, where it compresses best and
always the same, so what --json holds is not measured again, and --x264-only can fill it with no GPU.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product
from pathlib import Path
from statistics import mean

from buffer_model import underflows
from measuring import (
    BUILD,
    FFMPEG,
    VPIPE_PRESETS,
    X264_REPEATABLE,
    Record,
    Source,
    layout_of,
    load,
    psnrs,
    read_source,
    run,
    save,
    size_without_sei,
    to_even_420,
)
from rate_scenes import FRAME_RATE, SCENES, write_scene

KINDS = ("average", "cbr-1s", "cbr-0.25s", "cbr-frame", "vbr-2s", "capped-crf")
ORDERS = {"": (), "-ll": ("--low-latency",), "-ir": ("--low-latency", "--intra-refresh")}
MODES = tuple(kind + order for order in ORDERS for kind in KINDS)
CAPPED_CRF = 20
LEAST_BITS_A_PIXEL = 0.03  # A CRF spends next to nothing on a still scene.
MARGIN = 3  # In dB.
FAIR_OVERSHOOT = 15  # In percent.

Rates = dict[str, int]
"""Values of --crf, --bitrate, --maxrate and --bufsize, by those names."""


@dataclass(frozen=True)
class Case:
    source: Source
    mode: str
    gop: int
    target: int

    def order(self) -> str:
        return self.mode[-3:] if self.mode[-3:] in ORDERS else ""

    def rates(self) -> Rates:
        return rates_of(self.mode.removesuffix(self.order()), self.target, self.source.rate)


@dataclass(frozen=True)
class Row:
    """Each result has a "bitrate", a count of "underflows", a "psnr", its "worst" frame's and a "fall"."""

    case: Case
    ours: Record
    theirs: Record

    def gain(self) -> float:
        return float(self.ours["psnr"] - self.theirs["psnr"])

    def error(self, result: Record) -> float:
        """In percent. A capped CRF may spend less than its cap."""
        error = 100 * float(result["bitrate"] / self.case.target - 1)
        return max(error, 0) if self.case.mode.startswith("capped") else error

    def worst_gain(self) -> float:
        return float(self.ours["worst"] - self.theirs["worst"])

    def fall_gain(self) -> float:
        return float(self.theirs["fall"] - self.ours["fall"])

    def fair(self) -> bool:
        """Whether x264 kept to the same buffer, and about to the same average."""
        over = "bitrate" in self.case.rates() and self.error(self.theirs) > FAIR_OVERSHOOT
        return self.theirs["underflows"] == 0 and not over

    def behind(self) -> bool:
        return min(self.worst_gain(), self.fall_gain()) < -MARGIN


def write_source(clip: Path, seconds: float, path: Path) -> None:
    """A short clip plays forwards and backwards in turn, since a loop would add cuts."""
    draft = path.with_suffix(".part")
    run(*FFMPEG, "-i", f"file:{clip}", *to_even_420(), "-t", seconds + 1, "-f", "yuv4mpegpipe", draft)
    header, _, rate, step = layout_of(draft)
    have, wanted = (draft.stat().st_size - len(header)) // step, max(round(seconds * rate), 1)
    if have == 0:
        sys.exit(f"{clip} has no frames")
    order = [*range(have), *range(have - 2, 0, -1)]
    with draft.open("r+b") as file:
        for frame in range(have, wanted):
            file.seek(len(header) + order[frame % len(order)] * step)
            picture = file.read(step)
            file.seek(0, os.SEEK_END)
            file.write(picture)
        file.truncate(len(header) + wanted * step)
    draft.replace(path)


def source_of(clip: Path, seconds: float, folder: Path) -> Source:
    path = folder / f"{clip.stem}-{seconds:g}s.y4m"
    if not path.exists():
        write_source(clip, seconds, path)
    return read_source(clip.stem, path)


def scene_of(name: str, args: argparse.Namespace, folder: Path) -> Source:
    width, height = args.size
    path = folder / f"{name}-{args.seed}-{width}x{height}-{args.seconds:g}s.y4m"
    if not path.exists():
        draft = path.with_suffix(".part")
        write_scene(name, draft, width, height, max(round(args.seconds * FRAME_RATE), 1), args.seed)
        draft.replace(path)
    return read_source(f"{name} {args.seed}", path)


def rates_of(kind: str, bitrate: int, frame_rate: Fraction) -> Rates:
    def cbr(seconds: Fraction) -> Rates:
        return {"bitrate": bitrate, "maxrate": bitrate, "bufsize": 1000 * -(-bitrate * seconds // 1000)}

    return {
        "average": {"bitrate": bitrate},
        "cbr-1s": cbr(Fraction(1)),
        "cbr-0.25s": cbr(Fraction(1, 4)),
        "cbr-frame": cbr(1 / frame_rate),
        "vbr-2s": {"bitrate": bitrate, "maxrate": bitrate * 3 // 2, "bufsize": 3 * bitrate},
        "capped-crf": {"crf": CAPPED_CRF, "maxrate": bitrate, "bufsize": bitrate},
    }[kind]


def frame_sizes(stream: bytes) -> list[int]:
    """In coding order, without SEI. The units between two pictures belong to the second."""
    sizes, pending = [], 0
    for unit in stream.split(b"\0\0\1")[1:]:
        pending += size_without_sei(b"\0\0\1" + unit)
        if unit[0] & 31 in (1, 5):
            if unit[1] & 0x80:  # first_mb_in_slice is 0.
                sizes.append(0)
            sizes[-1] += pending
            pending = 0
    return sizes


def measure(source: Source, rates: Rates, *command: object) -> Record:
    """Runs `command`, which takes the output's name last."""
    with tempfile.TemporaryDirectory() as folder:
        stream = Path(folder) / "stream.h264"
        run(*command, stream)
        sizes = frame_sizes(stream.read_bytes())
        if len(sizes) != source.frames:
            sys.exit(f"{command[0]} wrote {len(sizes)} of {source.name}'s {source.frames} frames")
        packets = [(n / source.rate, size) for n, size in enumerate(sizes)]
        whole, frames = psnrs(stream, source.path)
        return {
            "bitrate": round(8 * sum(sizes) * source.rate / source.frames),
            "underflows": underflows(packets, rates["maxrate"], rates["bufsize"])
            if "maxrate" in rates
            else 0,
            "psnr": whole,
            "worst": min(frames),
            "fall": round(max([0, *(before - after for before, after in pairwise(frames))]), 2),
        }


def x264_result(source: Source, rates: Rates, order: str, gop: int, known: Record) -> Record:
    options = f"-preset veryfast -tune psnr{',zerolatency' if order else ''} -g {gop}"
    options += " -intra-refresh 1 -sc_threshold 0" * (order == "-ir")
    options += "".join(f" -{'b:v' if name == 'bitrate' else name} {n}" for name, n in rates.items())
    if "bufsize" in rates:
        options += f" -rc_init_occupancy {rates['bufsize'] * 9 // 10}"
    key = f"{source.frames} frames of {source.size} at {source.rate}: {options}"
    if "worst" not in known.get(key, {}):
        encode = ("-i", source.path, "-c:v", "libx264", *options.split(), *X264_REPEATABLE, "-f", "h264")
        known[key] = measure(source, rates, *FFMPEG, *encode)
    result: Record = known[key]
    return result


def target_of(source: Source, crf: int, gop: int, least_bits_a_pixel: float, known: Record) -> int:
    width, height = map(int, source.size.split("x"))
    spent = x264_result(source, {"crf": crf}, "", gop, known)["bitrate"]
    least = round(least_bits_a_pixel * width * height * source.rate)
    return int(round(max(spent, least, 1000), -3))  # x264 counts in kilobits.


def vpipe_result(case: Case, *command: object) -> Record:
    options = ["--tune", "psnr", "--gop", case.gop, *ORDERS[case.order()]]
    options += [f"--{name}={n}" for name, n in case.rates().items()]
    return measure(case.source, case.rates(), *command, case.source.path, *options, "-o")


def print_row(row: Row) -> None:
    case, both = row.case, (row.ours, row.theirs)
    print(
        f"{case.source.name:24.24}{case.mode:14}{case.gop:4}{case.target // 1000:7}",
        *(f"{100 * result['bitrate'] / case.target:6.1f}" for result in both),
        *(f"{result['underflows']:6}" for result in both),
        *(f"{result[figure]:6.2f}" for figure in ("psnr", "worst", "fall") for result in both),
        *["behind"] * row.behind(),
        flush=True,
    )


def print_summary(rows: Sequence[Row]) -> None:
    print(f"\n{'':14}{'PSNR gain':>14}{'worst rate %':>14}{'underflows':>14}{'least gain in':>14}")
    print(f"{'mode':14}{'mean':>7}{'worst':>7}" + f"{'vpipe':>7}{'x264':>7}" * 2 + f"{'worst':>7}{'fall':>7}")
    for mode in dict.fromkeys(row.case.mode for row in rows):
        own = [row for row in rows if row.case.mode == mode]
        gains = [row.gain() for row in own]
        print(
            f"{mode:14}{mean(gains):+7.2f}{min(gains):+7.2f}",
            f"{max((row.error(row.ours) for row in own), key=abs):+6.1f}",
            f"{max((row.error(row.theirs) for row in own), key=abs):+6.1f}",
            f"{sum(row.ours['underflows'] for row in own):6}",
            f"{sum(row.theirs['underflows'] for row in own):6}",
            f"{min(row.worst_gain() for row in own):+6.2f}",
            f"{min(row.fall_gain() for row in own):+6.2f}",
        )
    print(
        f"\n{sum(row.behind() for row in rows)} of {len(rows)} are over {MARGIN} dB behind in the worst frame or "
        f"the largest fall; in {sum(row.behind() and not row.fair() for row in rows)} of those, x264 broke the "
        f"buffer or spent over {FAIR_OVERSHOOT}% too much."
    )


def compare(args: argparse.Namespace, clips: Record, folder: Path, pool: Executor) -> None:
    def prepare(clip: Path | str) -> list[Case]:
        is_scene = isinstance(clip, str)
        source = (
            scene_of(clip, args, folder) if isinstance(clip, str) else source_of(clip, args.seconds, folder)
        )
        known, least = clips.setdefault(source.name, {}), LEAST_BITS_A_PIXEL * is_scene
        return [
            Case(source, mode, gop, target_of(source, args.crf, gop, least, known))
            for gop, mode in product(args.gops, args.modes)
        ]

    vpipe = args.vpipe.absolute(), "--encoder", args.encoder, "--preset", args.preset
    jobs: list[tuple[Case, Future[Record] | None, Future[Record]]] = []
    for cases in pool.map(prepare, [*args.clips, *args.scenes]):
        for case in cases:
            ours = None if args.x264_only else pool.submit(vpipe_result, case, *vpipe)
            terms = case.source, case.rates(), case.order(), case.gop, clips[case.source.name]
            jobs.append((case, ours, pool.submit(x264_result, *terms)))
    if not args.x264_only:
        titles = "% of target", "underflows", "PSNR", "worst frame", "largest fall"
        print(f"{'':49}" + "".join(f"{title:>14}" for title in titles))
        print(f"{'clip':24}{'mode':14}{'GOP':>4}{'kbit/s':>7}" + f"{'vpipe':>7}{'x264':>7}" * len(titles))
    rows = []
    for case, ours, theirs in jobs:
        anchor = theirs.result()
        if ours:
            rows.append(Row(case, ours.result(), anchor))
            print_row(rows[-1])
    if rows:
        print_summary(rows)


def size_of(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d*[02468])x([1-9]\d*[02468])", text)):
        raise argparse.ArgumentTypeError(f"takes an even width and height such as 1280x720, not {text!r}")
    return int(found[1]), int(found[2])


def parse_arguments() -> argparse.Namespace:
    modes = f"of {', '.join(KINDS)}; with -ll after it for --low-latency, or -ir for --intra-refresh [all]"
    scenes = f"made-up clips, of {', '.join(SCENES)}"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="*", metavar="CLIP")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=[], metavar="SCENE", help=scenes)
    parser.add_argument(
        "--size", type=size_of, default=(1920, 1080), metavar="WxH", help="theirs [1920x1080]"
    )
    parser.add_argument("--seed", type=int, default=1, help="theirs [1]")
    parser.add_argument("--gops", type=int, nargs="+", default=[250], metavar="N", help="[250]")
    parser.add_argument(
        "--vpipe", type=Path, default=BUILD / "vpipe", metavar="PROGRAM", help="[build/vpipe]"
    )
    parser.add_argument("--encoder", default="gpu", help="vpipe's [gpu]")
    parser.add_argument("--preset", choices=VPIPE_PRESETS, default="fast", help="vpipe's [fast]")
    parser.add_argument("--seconds", type=float, default=10, help="of each clip [10]")
    parser.add_argument("--crf", type=int, default=25, help="x264's, which sets each clip's bitrate [25]")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, metavar="MODE", help=modes)
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="keep the clips' raw copies here")
    parser.add_argument("--json", type=Path, metavar="F", help="keep x264's results here")
    parser.add_argument("--x264-only", action="store_true", help="only fill --json")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="encodes at once [the cores]")
    args = parser.parse_args()
    if not 0 < args.seconds < float("inf") or min(args.jobs, *args.gops) < 1:
        parser.error("--seconds, --gops and --jobs must be more than 0")
    if not args.clips and not args.scenes:
        parser.error("give a CLIP or --scenes")
    if args.x264_only and not args.json:
        parser.error("--x264-only needs --json")
    if len({clip.stem for clip in args.clips}) < len(args.clips):
        parser.error("two clips have the same name")
    return args


def main() -> None:
    args = parse_arguments()
    results = load(args.json) if args.json else {"clips": {}}
    with tempfile.TemporaryDirectory() as name:
        folder, pool = (args.cache or Path(name)).absolute(), ThreadPoolExecutor(args.jobs)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            compare(args, results["clips"], folder, pool)
        except OSError as error:
            sys.exit(str(error))
        finally:
            pool.shutdown(cancel_futures=True)
            if args.json:
                save(args.json, results)


if __name__ == "__main__":
    main()
