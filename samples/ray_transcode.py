"""Transcodes a folder on a Ray cluster, with one long-lived vpipe actor for each GPU.

    pip install . 'ray[data]'                               # on every machine
    python samples/ray_transcode.py VIDEOS OUTPUT           # add --address for a cluster that is running

Both folders must have the same path on every machine. VIDEOS/trip/a.mov becomes OUTPUT/trip/a.mov.mp4, so no
two inputs share an output. Run it again to take up what is left; run only one at a time on an OUTPUT.

An output gets its name only when it is whole and on the disk, and counts as done unless its input is newer.
Ray restarts a worker that dies, and gives it its file again. A file that fails is reported, the others go on,
and the exit status is 1. With no GPU in the cluster, each machine has one actor that runs libavcodec.
"""

import argparse
import hashlib
import os
import shutil
import sys
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray
import ray.data
import vpipe

SUFFIXES = ".264 .avi .flv .h264 .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ts .webm .wmv .y4m"
MOST_ATTEMPTS = 3  # A file that kills every worker must not hold the run up for ever.
GPU_TIMEOUT_S = 60  # An actor has its GPU to itself, so one that is silent for this long has hung.


def output_of(name: Path, outputs: Path) -> Path:
    return outputs / f"{name}.mp4"


def scratch_of(output: Path) -> Path:
    """Holds all that a killed worker leaves. Its name is short, however long the output's is."""
    return output.with_name(f".partial-{hashlib.sha256(os.fsencode(output.name)).hexdigest()[:16]}")


def is_done(source: Path, output: Path) -> bool:
    try:
        return output.is_file() and output.stat().st_mtime >= source.stat().st_mtime
    except OSError:
        return False  # The worker will say why.


def printable(text: object) -> str:
    """A file's name need not be UTF-8, and may hold a line break."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


class Transcoder:
    """Its process keeps the CUDA context, the kernels and the memory pools from file to file."""

    def __init__(self, inputs: Path, outputs: Path, device: str, settings: vpipe.Settings, run: str) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.device, self.settings, self.run = device, settings, run
        self.check_device()

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        name = Path(os.fsdecode(row["name"]))
        output = output_of(name, self.outputs)
        try:
            outcome, detail = "done", self.convert(self.inputs / name, output)
        except (vpipe.Error, OSError) as error:
            self.leave_if_gpu_failed(error)
            outcome, detail = "failed", str(error)
        shutil.rmtree(scratch_of(output), ignore_errors=True)
        return {"outcome": outcome, "report": printable(f"{name}: {detail}")}

    def convert(self, source: Path, output: Path) -> str:
        if is_done(source, output):
            return "by a worker that died before it could say so"
        partial = self.begin_attempt(scratch_of(output))
        summary = vpipe.transcode(source, partial, device=self.device, **self.settings)
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(output)
        damage = f", {summary.decode_errors} decode errors" if summary.decode_errors else ""
        return f"{summary.frames_out} frames{damage}; encoder {summary.encoder}, process {os.getpid()}"

    def begin_attempt(self, scratch: Path) -> Path:
        """Each leaves a mark, which outlives the worker. Returns the file to write."""
        scratch.mkdir(parents=True, exist_ok=True)
        attempts = len(list(scratch.glob(f"{self.run}-*.begun")))
        if attempts >= MOST_ATTEMPTS:
            raise OSError(f"{attempts} workers died on it")
        mark = scratch / f"{self.run}-{attempts}.begun"
        mark.touch()
        return mark.with_suffix(".mp4")

    def check_device(self) -> None:
        vpipe.Encoder(16, 16, device=self.device).close()

    def leave_if_gpu_failed(self, error: Exception) -> None:
        """A GPU that faulted stays failed in this process, and would fail every file that is left."""
        if self.device == "cpu":
            return
        try:
            self.check_device()
        except vpipe.Error:
            print(f"restarting the worker: {printable(error)}", file=sys.stderr, flush=True)
            os._exit(1)


def find_videos(inputs: Path, outputs: Path, errors: list[OSError]) -> Iterator[Path]:
    """Relative to `inputs`. It passes over hidden names, links to folders, and `outputs`."""
    for folder, folders, files in os.walk(inputs, onerror=errors.append):
        folders[:] = [name for name in folders if name[0] != "." and Path(folder, name) != outputs]
        for name in files:
            if name[0] != "." and Path(name).suffix.lower() in SUFFIXES.split():
                yield Path(folder, name).relative_to(inputs)


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def transcode_all(names: list[Path], options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Gives a row for each file, as it ends."""
    ray.init(options.address, include_dashboard=False)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    gpus = sum(int(machine.get("GPU", 0)) for machine in machines)
    # libx264 spreads over a machine's cores by itself.
    actors = gpus or max(1, sum("CPU" in machine for machine in machines))
    settings = vpipe.Settings(preset=options.preset, crf=options.crf, gpu_timeout_s=GPU_TIMEOUT_S)
    # A block is what Ray hands out and retries, so each file is one. The largest go first, or one would end
    # alone. Ray shows each actor only its own GPU.
    names = sorted(names, key=lambda name: (-size_of(options.inputs / name), name))
    files = ray.data.from_items(
        [{"name": os.fsencode(name)} for name in names], override_num_blocks=len(names)
    )
    # By default Ray Data spreads actors over the machines, restarts them, and retries their blocks.
    results = files.map(
        Transcoder,
        fn_constructor_args=(
            options.inputs,
            options.outputs,
            "cuda" if gpus else "cpu",
            settings,
            uuid.uuid4().hex,
        ),
        compute=ray.data.ActorPoolStrategy(size=min(actors, len(names)), max_tasks_in_flight_per_actor=1),
        num_gpus=1 if gpus else 0,
        num_cpus=0 if gpus else 1,
    )
    yield from results.iter_rows()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", metavar="VIDEOS", type=lambda name: Path(name).resolve())
    parser.add_argument("outputs", metavar="OUTPUT", type=lambda name: Path(name).resolve())
    parser.add_argument("--address", help="the cluster's, or 'local' for a new one; the default is Ray's")
    parser.add_argument("--preset", default="medium", help="ultrafast, fast, medium or slow")
    parser.add_argument("--crf", type=float, default=23)
    options = parser.parse_args()
    if not options.inputs.is_dir():
        parser.error(f"{options.inputs} is not a folder")
    if options.inputs.is_relative_to(options.outputs):
        parser.error("OUTPUT must not be VIDEOS or hold it: an output could replace an input")
    if not 0 <= options.crf <= 51:
        parser.error(f"--crf must be from 0 to 51, not {options.crf:g}")
    return options


def main() -> int:
    options = parse_options()
    errors: list[OSError] = []
    videos = list(find_videos(options.inputs, options.outputs, errors))
    left = [name for name in videos if not is_done(options.inputs / name, output_of(name, options.outputs))]
    tally = Counter(skipped=len(videos) - len(left), failed=len(errors))
    for error in errors:
        print(f"failed: {printable(error)}")
    for row in transcode_all(left, options) if left else ():
        tally[row["outcome"]] += 1
        print(f"{row['outcome']}: {row['report']}", flush=True)
    print(f"{tally['done']} done, {tally['skipped']} skipped, {tally['failed']} failed")
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
