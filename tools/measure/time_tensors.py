"""Times vpipe's calls beside x264, from CUDA tensors of real video to MP4 files.

It needs PyTorch, a GPU, and an ffmpeg program with libx264.
"""

import argparse
import importlib
import os
import random
import resource
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import vpipe

torch: Any = importlib.import_module("torch")

FRAMES, WIDTH, HEIGHT, FPS, SAMPLE_RATE = 124, 1344, 768, 24, 48000
VIDEOS, VIDEO_FRAMES, SIDE = 256, 64, 256
CORES = len(os.sched_getaffinity(0))
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
EXACT = "bicubic+accurate_rnd+full_chroma_int"


def decode(path: Path) -> Any:
    """(T, 3, H, W) of float32 on the GPU."""
    scale = f"scale={WIDTH}:{HEIGHT}:flags={EXACT}"
    options = f"-an -frames:v {FRAMES} -vsync passthrough -vf {scale} -pix_fmt rgb24 -f rawvideo -"
    data = subprocess.run(
        [*FFMPEG, "-i", str(path), *options.split()], check=True, stdout=subprocess.PIPE
    ).stdout
    if len(data) < FRAMES * HEIGHT * WIDTH * 3:
        raise SystemExit(f"{path} has fewer than {FRAMES} frames")
    pixels = torch.frombuffer(bytearray(data), dtype=torch.uint8).view(FRAMES, HEIGHT, WIDTH, 3)
    return pixels.cuda().permute(0, 3, 1, 2).contiguous() / 255


def luma(frames: Any) -> Any:
    """BT.709, in the codes of limited range."""
    return 16 + 219 * (0.2126 * frames[:, 0] + 0.7152 * frames[:, 1] + 0.0722 * frames[:, 2])


def psnr_y(path: Path, frames: Any) -> float:
    count, _, height, width = frames.shape
    command = [*FFMPEG, "-i", str(path), "-an", "-f", "rawvideo", "-"]
    data = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    planes = torch.frombuffer(bytearray(data), dtype=torch.uint8).view(count, -1, width)[:, :height].cuda()
    return float(10 * torch.log10(255**2 / (planes - luma(frames).round()).square().mean()))


class X264:
    """The colour conversion runs on the GPU while ffmpeg starts, and only I420 goes to pinned host memory."""

    def __init__(self, clip: Any, threads: int = 0) -> None:
        count, _, height, width = clip.shape
        self._host = torch.empty((count, height * width * 3 // 2), dtype=torch.uint8, pin_memory=True)
        self._options = (
            f"-f rawvideo -pix_fmt yuv420p -s {width}x{height} -r {FPS} -i - -c:v libx264 -threads {threads} "
            "-crf 23 -colorspace bt709 -color_primaries bt709 -color_trc bt709 -movflags faststart"
        ).split()

    def write(self, path: Path, frames: Any, preset: str) -> None:
        command = [*FFMPEG, *self._options, "-preset", preset, str(path)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pipesize=1 << 20) as process:
            assert process.stdin
            small = torch.nn.functional.avg_pool2d(frames, 2)
            grey = (luma(small) - 16) / 219
            planes = (
                luma(frames),
                128 + 224 / 1.8556 * (small[:, 2] - grey),
                128 + 224 / 1.5748 * (small[:, 0] - grey),
            )
            self._host.copy_(torch.cat([plane.round().byte().flatten(1) for plane in planes], 1))
            process.stdin.write(self._host.numpy().data)
        if process.returncode != 0:
            raise SystemExit("ffmpeg failed")


def durations(work: Callable[[], object], runs: int, prepare: Callable[[], object] = tuple) -> list[float]:
    """In seconds. The first is that of one more run, which warms up."""
    times = []
    for _ in range(runs + 1):
        prepare()
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times


def milliseconds(work: Callable[[], object], runs: int, prepare: Callable[[], object] = tuple) -> str:
    first, *rest = (1000 * seconds for seconds in durations(work, runs, prepare))
    return f"{statistics.median(rest):7.1f} ms ({min(rest):.1f} to {max(rest):.1f}; first {first:.1f})"


def encode_alone(frames: Any) -> None:
    with vpipe.Encoder(WIDTH, HEIGHT, FPS) as encoder:
        for frame in frames:
            encoder.submit(frame)
        encoder.finish()
        list(encoder)


def beside_busy_python(work: Callable[[], object], runs: int) -> str:
    stop = threading.Event()

    def spin() -> None:
        while not stop.is_set():
            pass

    threading.Thread(target=spin).start()
    try:
        return milliseconds(work, runs)
    finally:
        stop.set()


def measure_opening(runs: int) -> None:
    """The first in a process loads the kernels."""

    def open_and_close() -> None:
        vpipe.Encoder(1920, 1080).close()

    print(f"{'open and close at 1080p':28}{milliseconds(open_and_close, runs)}")
    print(f"{'  with no idle memory':28}{milliseconds(open_and_close, runs, vpipe.release_idle_memory)}")


def measure_clip(frames: Any, out: Path, runs: int) -> None:
    x264 = X264(frames)
    seconds = torch.arange(FRAMES * SAMPLE_RATE // FPS, device="cuda") / SAMPLE_RATE
    sound = 0.3 * torch.sin(2764 * seconds) + 0.05 * torch.randn(2, len(seconds), device="cuda")

    def row(name: str, work: Callable[[], object], count: int = runs) -> None:
        timing = milliseconds(work, count)
        print(f"{name:28}{timing:48}{out.stat().st_size:10,} bytes {psnr_y(out, frames):6.2f} dB")

    print(f"{FRAMES} frames of {WIDTH}x{HEIGHT}")
    row("write_video", lambda: vpipe.write_video(out, frames, FPS))
    row(
        "  with stereo audio",
        lambda: vpipe.write_video(out, frames, FPS, audio=sound, sample_rate=SAMPLE_RATE),
    )
    row("  preset fast", lambda: vpipe.write_video(out, frames, FPS, preset="fast"))
    row("x264 ultrafast", lambda: x264.write(out, frames, "ultrafast"), 3)
    row("x264 veryfast", lambda: x264.write(out, frames, "veryfast"), 3)
    row("x264 medium", lambda: x264.write(out, frames, "medium"), 3)
    print(
        f"{'write_video, busy Python':28}{beside_busy_python(lambda: vpipe.write_video(out, frames, FPS), runs)}"
    )
    print(f"{'Encoder, to packets':28}{milliseconds(lambda: encode_alone(frames), runs)}")
    print(f"{'analyze, on the device':28}{milliseconds(lambda: vpipe.analyze(frames, on_device=True), runs)}")
    print(f"GPU utilization of write_video: {vpipe.write_video(out, frames, FPS).gpu_utilization:.2f}")


def crops(frames: Any, videos: int) -> Any:
    """(B, T, 3, H, W): squares of the clip at half its size, each from a seeded place and time."""
    small, places = torch.nn.functional.avg_pool2d(frames, 2), random.Random(1)

    def crop() -> Any:
        ends = (FRAMES - VIDEO_FRAMES, HEIGHT // 2 - SIDE, WIDTH // 2 - SIDE)
        t, y, x = (places.randint(0, end) for end in ends)
        return small[t : t + VIDEO_FRAMES, :, y : y + SIDE, x : x + SIDE]

    return (torch.stack([crop() for _ in range(videos)]) * 255).round_().div_(255)


def write_by_steps(paths: list[Path], batch: Any) -> None:
    with vpipe.BatchWriter(paths, FPS) as writer:
        for step in batch.unbind(1):
            writer.append(step)


def measure_batch(frames: Any, folder: Path, runs: int) -> None:
    batch = crops(frames, VIDEOS)
    packed = (batch * 255).round_().byte().permute(0, 1, 3, 4, 2).contiguous()
    paths = [folder / f"{number}.mp4" for number in range(VIDEOS)]
    peers = [X264(batch[0], threads=1) for _ in range(CORES)]

    def write_with_x264(core: int) -> None:
        for path, clip in zip(paths[core::CORES], batch[core::CORES]):
            peers[core].write(path, clip, "veryfast")

    def remove_files() -> None:
        for path in paths:
            path.unlink(missing_ok=True)

    def row(name: str, work: Callable[[], object], count: int = runs, judged: bool = False) -> None:
        first, *rest = (VIDEOS * VIDEO_FRAMES / seconds for seconds in durations(work, count, remove_files))
        speed = (
            f"{statistics.median(rest):7,.0f} fps ({min(rest):,.0f} to {max(rest):,.0f}; first {first:,.0f})"
        )
        line = f"{name:28}{speed:52}{sum(path.stat().st_size for path in paths):11,} bytes"
        if judged:
            psnrs = list(pool.map(psnr_y, paths, batch))
            line += f" {statistics.median(psnrs):6.2f} dB (worst {min(psnrs):.2f})"
        print(line)

    print(f"{VIDEOS} videos of {VIDEO_FRAMES} frames of {SIDE}x{SIDE}")
    with ThreadPoolExecutor(CORES) as pool:
        row("write_videos, float32", lambda: vpipe.write_videos(paths, batch, FPS), judged=True)
        row("  uint8", lambda: vpipe.write_videos(paths, packed, FPS))
        row("  preset fast", lambda: vpipe.write_videos(paths, batch, FPS, preset="fast"), judged=True)
        row("BatchWriter, uint8", lambda: write_by_steps(paths, packed), 3)
        row(f"x264 veryfast, {CORES} at once", lambda: list(pool.map(write_with_x264, range(CORES))), 1, True)


def holdings() -> tuple[int, ...]:
    """Resident megabytes, megabytes on the GPU, threads and open files."""
    free, total = torch.cuda.mem_get_info()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    threads, files = (len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd"))
    return resident // 10**6, (total - free) // 10**6, threads, files


def report_growth(name: str, work: Callable[[], object]) -> None:
    """Prints how much more the process holds than before: at the most, and afterwards."""
    vpipe.release_idle_memory()
    samples = [before := holdings()]
    start = time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        while not done.done():
            samples.append(holdings())
            time.sleep(0.02)
        done.result()
    seconds, after = time.perf_counter() - start, holdings()
    units = ("MB resident", "MB on the GPU", "threads", "files")
    growth = zip(units, map(max, zip(*samples)), after, before)
    print(
        f"{name:28}{seconds:5.1f} s;",
        ", ".join(f"{a - c:+} then {b - c:+} {unit}" for unit, a, b, c in growth),
    )


def measure_memory(frames: Any, folder: Path) -> None:
    """Every video of a batch is one clip, so that the batch itself takes no memory."""
    clip = crops(frames, 1)

    def write_copies(write: Callable[[list[Path], Any], object], count: int) -> None:
        write([folder / f"{number}.mp4" for number in range(count)], clip.expand(count, -1, -1, -1, -1))

    def write_from_threads() -> None:
        with ThreadPoolExecutor(64) as pool:
            list(pool.map(lambda number: vpipe.write_video(folder / f"{number}.mp4", frames), range(64)))

    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    vpipe.write_video(folder / "first.mp4", frames)  # It makes what a GPU keeps for good.
    report_growth("write_video on 64 threads", write_from_threads)
    report_growth("write_videos, 1,000", lambda: write_copies(vpipe.write_videos, 1000))
    report_growth("write_videos, 10,000", lambda: write_copies(vpipe.write_videos, 10_000))
    report_growth("BatchWriter, 1,024", lambda: write_copies(write_by_steps, 1024))


def main() -> None:
    parts = ["opening", "clip", "batch", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help=f"each of at least {FRAMES} frames")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    torch.zeros(1, device="cuda")
    if "opening" in arguments.only:
        measure_opening(arguments.runs)
    for source in arguments.videos:
        print(f"{source.name} on {vpipe.info()['cuda:0']}")
        frames = decode(source)
        with tempfile.TemporaryDirectory() as folder:
            if "clip" in arguments.only:
                measure_clip(frames, Path(folder, "out.mp4"), arguments.runs)
            if "batch" in arguments.only:
                measure_batch(frames, Path(folder), arguments.runs)
            if "memory" in arguments.only:
                measure_memory(frames, Path(folder))


if __name__ == "__main__":
    main()
