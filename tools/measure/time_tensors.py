"""Times vpipe.write_video beside x264, from a float CUDA tensor of real video to an MP4 file.

It needs PyTorch, a GPU, and an ffmpeg program with libx264.
"""

import argparse
import importlib
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import vpipe

torch: Any = importlib.import_module("torch")

FRAMES, WIDTH, HEIGHT, FPS, SAMPLE_RATE = 124, 1344, 768, 24, 48000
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
    command = [*FFMPEG, "-i", str(path), "-an", "-f", "rawvideo", "-"]
    data = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    planes = torch.frombuffer(bytearray(data), dtype=torch.uint8).view(FRAMES, -1, WIDTH)[:, :HEIGHT].cuda()
    return float(10 * torch.log10(255**2 / (planes - luma(frames).round()).square().mean()))


class X264:
    """The colour conversion runs on the GPU while ffmpeg starts, and only I420 goes to pinned host memory."""

    def __init__(self) -> None:
        self._host = torch.empty((FRAMES, HEIGHT * WIDTH * 3 // 2), dtype=torch.uint8, pin_memory=True)

    def write(self, path: Path, frames: Any, preset: str) -> None:
        source = f"-f rawvideo -pix_fmt yuv420p -s {WIDTH}x{HEIGHT} -r {FPS} -i -"
        tags = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -movflags faststart"
        command = [*FFMPEG, *f"{source} -c:v libx264 -preset {preset} -crf 23 {tags}".split(), str(path)]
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


def milliseconds(work: Callable[[], object], runs: int, prepare: Callable[[], object] = tuple) -> str:
    """After one run to warm up."""
    times = []
    for _ in range(runs + 1):
        prepare()
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(times[1:]):7.1f} ms ({min(times[1:]):.1f} to {max(times[1:]):.1f}; first {times[0]:.1f})"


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


def measure(source: Path, out: Path, runs: int) -> None:
    frames, x264 = decode(source), X264()
    seconds = torch.arange(FRAMES * SAMPLE_RATE // FPS, device="cuda") / SAMPLE_RATE
    sound = 0.3 * torch.sin(2764 * seconds) + 0.05 * torch.randn(2, len(seconds), device="cuda")

    def row(name: str, work: Callable[[], object], count: int = runs) -> None:
        timing = milliseconds(work, count)
        print(f"{name:28}{timing:48}{out.stat().st_size:10,} bytes {psnr_y(out, frames):6.2f} dB")

    print(f"{source.name}: {FRAMES} frames of {WIDTH}x{HEIGHT} on {vpipe.info()['cuda:0']}")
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help=f"each of at least {FRAMES} frames")
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    torch.zeros(1, device="cuda")
    measure_opening(arguments.runs)
    with tempfile.TemporaryDirectory() as folder:
        for source in arguments.videos:
            measure(source, Path(folder, "out.mp4"), arguments.runs)


if __name__ == "__main__":
    main()
