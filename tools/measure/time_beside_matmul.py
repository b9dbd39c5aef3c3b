"""Times live 1080p feeds beside matrix products on another CUDA stream of the same process.

It prints the feeds' latency and the products' speed, each alone and together. It needs PyTorch, a GPU, and an
ffmpeg program.
"""

import argparse
import importlib
import statistics
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

import vpipe

torch: Any = importlib.import_module("torch")

WIDTH, HEIGHT, FPS, PICTURES = 1920, 1080, 30, 60


def decode(path: Path) -> Any:
    """I420 pictures on the GPU."""
    options = f"-frames:v {PICTURES} -vf scale={WIDTH}:{HEIGHT} -pix_fmt yuv420p -f rawvideo -".split()
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(path), *options]
    data = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return torch.frombuffer(bytearray(data), dtype=torch.uint8).view(-1, HEIGHT * 3 // 2, WIDTH).cuda()


class Products:
    """Keeps a stream of its own full of products of two square matrices of bfloat16."""

    def __init__(self, side: int) -> None:
        self._side = side
        self._stopping = threading.Event()
        self._tflops = 0.0
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self) -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            a, b, c = torch.randn(3, self._side, self._side, device="cuda", dtype=torch.bfloat16)
            at_once = max(1, (16384 // self._side) ** 3)
            earlier, count, start = None, 0, 0.0
            while not self._stopping.is_set():
                for _ in range(at_once):
                    torch.matmul(a, b, out=c)
                done = torch.cuda.current_stream().record_event()
                (earlier or done).synchronize()  # One lot stays queued, so that the stream is never idle.
                count, start = (count + at_once, start) if earlier else (0, time.perf_counter())
                earlier = done
            done.synchronize()
            self._tflops = 2e-12 * self._side**3 * count / (time.perf_counter() - start)

    def stop(self) -> float:
        self._stopping.set()
        self._thread.join()
        return self._tflops


def run_feeds(pictures: Any, feeds: int, seconds: float) -> str:
    """Latency runs from when a frame was due until Python has its packet."""
    latencies: list[float] = []

    def take(packet: vpipe.Packet) -> None:
        latencies.append(1000 * (time.perf_counter() - start - packet.pts / FPS))

    settings: Any = {"preset": "fast", "low_latency": True, "frames_held": 2, "pixel_format": "i420"}
    encoders = [
        vpipe.Encoder(WIDTH, HEIGHT, FPS, device="cuda", callback=take, **settings) for _ in range(feeds)
    ]
    start = time.perf_counter()
    with torch.cuda.stream(torch.cuda.Stream(priority=-1)):
        for frame in range(round(seconds * FPS)):
            time.sleep(max(0.0, start + frame / FPS - time.perf_counter()))
            step = frame % (2 * len(pictures) - 2)  # Forwards and back, with no scene cut.
            for encoder in encoders:
                encoder.submit(pictures[min(step, 2 * len(pictures) - 2 - step)], frame)
    for encoder in encoders:
        encoder.finish()
        encoder.wait()
        encoder.close()
    return f"{statistics.median(latencies):.1f} ms, p99 {statistics.quantiles(latencies, n=100)[-1]:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--feeds", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--sides", type=int, nargs="+", default=[2048, 8192], help="of the matrices")
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    pictures = decode(options.clip)
    run_feeds(pictures, 1, 0.2)
    for feeds in options.feeds:
        print(f"{feeds} feeds alone: {run_feeds(pictures, feeds, options.seconds)}")
    for side in options.sides:
        for feeds in (0, *options.feeds, 0):  # Alone before and after, since the GPU's clock drifts.
            products = Products(side)
            time.sleep(0.5 if feeds else options.seconds)
            latency = run_feeds(pictures, feeds, options.seconds) if feeds else "no video"
            print(f"{feeds} feeds beside products of {side}: {latency}; {products.stop():.0f} TFLOP/s")


if __name__ == "__main__":
    main()
