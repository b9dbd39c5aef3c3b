"""What the measuring scripts share: the settings of both encoders, the PSNR of a stream, and the timing.

These are the method behind the README's table, so a change here changes what its figures mean.
"""

import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
FFMPEG = ("ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-y")

VPIPE_PRESETS = ("ultrafast", "fast", "medium", "slow")
X264_PRESETS = {"veryfast": 5, "medium": 10, "veryslow": 25}  # Timed on this many times fewer frames.
X264_ANCHOR = "medium"  # BD-rates are against this preset.
# Without it, x264's AVX-512 code for mbtree reads memory that it never wrote, at some widths.
X264_REPEATABLE = ("-threads", 1, "-x264-params", "cpu-independent=1")

CRFS = (22, 27, 32, 37)
CURVE_FRAMES = 120
FRAME_RATE = 30  # What CRF means depends on the rate, so every clip is given the same.
SPEED_CRF = 23
SPEED_FRAMES = 3000
LOOPED_FRAMES = 172  # As many as vpipe-bench loops at 1080p.
HIGHEST_PSNR = 70.0  # A plane with no error would otherwise make the mean infinite.
SEI = 6

Record = dict[str, Any]


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    size: str
    frames: int
    rate: Fraction


@dataclass(frozen=True)
class Settings:
    """Those of either encoder, with one of its own presets."""

    preset: str
    tune: str | None  # None is the encoder's default tuning.
    crf: int = SPEED_CRF
    low_latency: bool = False

    @property
    def label(self) -> str:
        return f"{self.preset}-{self.tune or 'default'}-{self.crf}"

    def for_vpipe(self) -> tuple[object, ...]:
        tune = ("--tune", self.tune) if self.tune else ()
        return "--preset", self.preset, *tune, "--crf", self.crf, *["--low-latency"] * self.low_latency

    def for_x264(self) -> tuple[object, ...]:
        names = ",".join(filter(None, (self.tune, "zerolatency" * self.low_latency)))
        tune = ("-tune", names) if names else ()
        return "-c:v", "libx264", "-preset", self.preset, *tune, "-crf", self.crf, "-g", 250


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


def to_even_420(width: int | None = None) -> tuple[str, ...]:
    """FFmpeg's options for a clip's video at an even size: its own, or scaled to `width`."""
    size = f"{width}:-2" if width else "trunc(iw/2)*2:trunc(ih/2)*2"
    return "-map", "0:V:0", "-vf", f"scale={size}:flags=lanczos+bitexact+accurate_rnd", "-pix_fmt", "yuv420p"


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


def decode(clip: Path, frames: int, path: Path, width: int | None = None) -> Source:
    if not run("ffprobe", "-show_streams", "-select_streams", "V", f"file:{clip}").stdout:
        sys.exit(f"{clip} has no video")
    run(*FFMPEG, "-r", FRAME_RATE, "-i", f"file:{clip}", *to_even_420(width), "-frames:v", frames, path)
    return read_source(clip.stem, path)


def compared(stream: Path, original: Path, measure: str) -> tuple[object, ...]:
    """FFmpeg's arguments to give both to the filter `measure`, with their frames paired by number."""
    graph = f"[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]{measure}"
    inputs = ("-threads", 1, "-f", "h264", "-i", stream, "-i", original)
    return "-xerror", *inputs, "-lavfi", graph, "-f", "null", "-"


def psnrs(stream: Path, original: Path) -> tuple[float, list[float]]:
    """From the whole clip's error in Y, U and V, weighted 6:1:1; and of each frame's luma."""
    done = run(*FFMPEG, *compared(stream, original, "psnr=f=-"))
    whole = re.findall(r"PSNR y:(\S+) u:(\S+) v:(\S+)", done.stderr)[-1]
    y, u, v = (min(float(db), HIGHEST_PSNR) for db in whole)
    frames = [min(float(db), HIGHEST_PSNR) for db in re.findall(r"psnr_y:(\S+)", done.stdout)]
    return round((6 * y + u + v) / 8, 4), frames


def size_without_sei(stream: bytes) -> int:
    """x264 writes its options there."""
    return sum(3 + len(unit) for unit in stream.split(b"\0\0\1")[1:] if unit[0] & 31 != SEI)


def vpipe_fps(bench: Path, clip: Path, settings: Settings, frames: int) -> float:
    """The speed of one stream whose frames are already in the GPU's memory."""
    timing = ("--from", "device", "--no-psnr", "--frames", frames)
    options = (*timing, *settings.for_vpipe())
    return round(float(json.loads(run(bench, "encode", clip.absolute(), *options).stdout)["fps"]), 2)


def x264_fps(source: Source, settings: Settings, frames: int) -> float:
    """The speed on all cores, over raw frames. `frames` is vpipe's count, of which x264 gets a share."""
    count = max(frames // X264_PRESETS[settings.preset], 1)
    looped = ("-stream_loop", -1, "-i", source.path, "-frames:v", count)
    start = time.perf_counter()
    run(*FFMPEG, *looped, *settings.for_x264(), "-f", "null", "-")
    return round(count / (time.perf_counter() - start), 2)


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
