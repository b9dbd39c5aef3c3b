"""Shows vpipe's peak memory, threads and open files for 1,000 and 10,000 files, and for as many clips."""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

HEADER = b"YUV4MPEG2 W64 H64 F10:1 Ip C420mpeg2\n"
FRAME = b"FRAME\n" + bytes(range(256)) * 24


def measure(name: str, command: list[str], folder: Path, outputs: int) -> None:
    options = [
        "-q",
        "--clips",
        "0.2",
        "--skip-existing",
        "--manifest",
        "m.jsonl",
        "-o",
        "out/{path}/{clip}.mp4",
    ]
    start = time.perf_counter()
    # The program would give a small file fewer hardware queues, and so less memory.
    queues = {**os.environ, "CUDA_DEVICE_MAX_CONNECTIONS": "8"}
    process = subprocess.Popen([*command, *options], cwd=folder, env=queues)
    kilobytes = threads = files = 0
    while process.poll() is None:
        with contextlib.suppress(OSError, KeyError):  # The process has just ended.
            status = dict(
                line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
            )
            kilobytes = max(kilobytes, int(status["VmRSS"].split()[0]))
            threads = max(threads, int(status["Threads"]))
            files = max(files, len(os.listdir(f"/proc/{process.pid}/fd")))
        time.sleep(0.005)
    if process.returncode != 0 or len((folder / "m.jsonl").read_text().splitlines()) != outputs:
        raise SystemExit(f"{name}: the run failed")
    print(
        f"{name:14}{kilobytes / 1000:7.1f} MB {threads:4} threads {files:4} open files {time.perf_counter() - start:6.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vpipe", type=Path, default="build/vpipe")
    vpipe = str(parser.parse_args().vpipe.resolve())
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count):
                video = Path(folder, "raw", str(number // 100), f"{number}.y4m")
                video.parent.mkdir(parents=True, exist_ok=True)
                video.write_bytes(HEADER + FRAME * 2)
            measure(f"{count} files", [vpipe, "raw", "--recursive"], Path(folder), count)
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "long.y4m").write_bytes(HEADER + FRAME * 2 * count)
            measure(f"{count} clips", [vpipe, "long.y4m"], Path(folder), count)


if __name__ == "__main__":
    main()
