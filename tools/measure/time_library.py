"""Times vpipe beside FFmpeg with x264 on two jobs: a folder cut into clips, and a ladder of one long file.

It needs an ffmpeg program with libx264, and a 1080p video of at least five seconds to make the inputs from.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FFMPEG = ["ffmpeg", "-nostdin", "-y"]
X264 = "-c:v libx264 -preset veryfast"
LADDER = {
    "1080p": ("1920:1080", "6M"),
    "720p": ("1280:720", "3M"),
    "480p": ("854:480", "1500k"),
    "360p": ("640:360", "800k"),
}
FILES_AT_ONCE = 8  # Each FFmpeg has threads of its own, so this many fill 16 cores.


def ffmpeg(*words: object) -> str:
    """Strings are split at spaces. Returns the log."""
    split = [part for word in words for part in (word.split() if isinstance(word, str) else [str(word)])]
    return subprocess.run([*FFMPEG, *split], check=True, capture_output=True, text=True).stderr


def psnr_y(reading: str, output: Path, source: Path, graph: str) -> float:
    """Against the source as `graph` makes it, frame by frame."""
    pairs = f"[0]settb=1,setpts=N[a];[1]{graph},settb=1,setpts=N[b];[a][b]psnr=shortest=1"
    log = ffmpeg(reading, "-i", output, "-i", source, f"-an -frames:v 600 -lavfi {pairs} -f null -")
    return float(re.findall(r"PSNR y:(\S+)", log)[0])


def joined(playlist: Path) -> Path:
    """Returns one transport stream of the playlist's segments."""
    names = [line for line in playlist.read_text().splitlines() if not line.startswith("#")]
    whole = playlist.with_suffix(".whole.ts")
    whole.write_bytes(b"".join(playlist.with_name(name).read_bytes() for name in names))
    return whole


def timed(name: str, folder: Path, runs: int, work: Callable[[], object]) -> float:
    """Returns the median. The outputs of the last run stay in `folder`."""
    seconds = []
    for _ in range(runs):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    print(
        f"  {name:14}{statistics.median(seconds):6.2f} s, at worst {max(seconds):.2f} s; {size / 1e6:.1f} MB"
    )
    return statistics.median(seconds)


def make_library(source: Path, raw: Path, files: int, loops: int) -> None:
    """The files are of four encodes, whose headers differ as those of several cameras do."""
    raw.mkdir()
    for kind in range(4):
        ffmpeg("-i", source, f"-an {X264} -crf {19 + kind} -g 60", raw / "part.mp4")
        ffmpeg(f"-stream_loop {loops - 1} -i", raw / "part.mp4", "-c copy", raw / f"{kind:02}.mp4")
    (raw / "part.mp4").unlink()
    for number in range(4, files):
        os.link(raw / f"{number % 4:02}.mp4", raw / f"{number:02}.mp4")


def measure_clips(vpipe: list[str], raw: Path, runs: int, peer_runs: int) -> None:
    ours, theirs = raw.with_name("ours"), raw.with_name("theirs")
    graph = "fps=24,scale=1280:720"

    def with_ffmpeg(file: Path) -> None:
        cuts = "-force_key_frames expr:gte(t,2*n_forced) -f segment -segment_time 2 -reset_timestamps 1"
        (theirs / file.stem).mkdir()
        ffmpeg("-i", file, f"-vf {graph} {X264} {cuts}", theirs / file.stem / "%04d.mp4")

    print(f"{len(list(raw.iterdir()))} files to 720p clips of 2 s at 24 fps")
    options = f"--clips 2 --fps 24 --size 1280x720 --fit cover --manifest {ours}/clips.jsonl".split()
    command = [*vpipe, str(raw), "-o", f"{ours}/{{path}}/{{clip}}.mp4", *options]
    seconds = timed("vpipe", ours, runs, lambda: subprocess.run(command, check=True))
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        peer = timed("x264 veryfast", theirs, peer_runs, lambda: list(pool.map(with_ffmpeg, raw.iterdir())))
    quality = []
    for folder, scaler in ((ours, "lanczos"), (theirs, "bicubic")):
        clips = folder / "clips.txt"
        clips.write_text(
            "".join(f"file {clip.relative_to(folder)}\n" for clip in sorted(folder.glob("00/*.mp4")))
        )
        quality.append(psnr_y("-f concat", clips, raw / "00.mp4", f"{graph}:flags={scaler}"))
    print(f"  {peer / seconds:.1f} times as fast; {quality[0]:.2f} dB against {quality[1]:.2f} dB")


def measure_ladder(vpipe: list[str], long: Path, runs: int, peer_runs: int) -> None:
    ours, theirs = long.with_name("ours"), long.with_name("theirs")
    rungs = ",".join(f"{name}:{rate}" for name, (_, rate) in LADDER.items())
    command = [*vpipe, str(long), "-o", str(ours / "v.m3u8"), "--ladder", rungs]
    keys = "-sc_threshold 0 -force_key_frames expr:gte(t,6*n_forced) -hls_time 6 -hls_list_size 0"
    outputs = [
        f"-vf scale={size} {X264} -b:v {rate} {keys} {theirs}/v-{name}.m3u8"
        for name, (size, rate) in LADDER.items()
    ]
    print(f"a ladder of {rungs}")
    seconds = timed("vpipe", ours, runs, lambda: subprocess.run(command, check=True))
    peer = timed("x264 veryfast", theirs, peer_runs, lambda: ffmpeg("-i", long, *outputs))
    print(f"  {peer / seconds:.1f} times as fast")
    for name, (size, _) in LADDER.items():
        mine, peers = (
            psnr_y("", joined(folder / f"v-{name}.m3u8"), long, f"scale={size}:flags={scaler}")
            for folder, scaler in ((ours, "lanczos"), (theirs, "bicubic"))
        )
        print(f"  {name}: {mine:.2f} dB against {peers:.2f} dB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--vpipe", default="build/vpipe")
    parser.add_argument("--files", type=int, default=64)
    parser.add_argument("--loops", type=int, default=2, help="how often each file repeats the video")
    parser.add_argument(
        "--long-loops", type=int, default=20, help="how often the long file repeats one of those"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer-runs", type=int, default=1)
    arguments = parser.parse_args()
    vpipe = [arguments.vpipe, "-q"]
    with tempfile.TemporaryDirectory() as folder:
        raw, long = Path(folder, "raw"), Path(folder, "long.mp4")
        make_library(arguments.video, raw, arguments.files, arguments.loops)
        ffmpeg(f"-stream_loop {arguments.long_loops - 1} -i", raw / "00.mp4", "-c copy", long)
        measure_clips(vpipe, raw, arguments.runs, arguments.peer_runs)
        measure_ladder(vpipe, long, arguments.runs, arguments.peer_runs)


if __name__ == "__main__":
    main()
