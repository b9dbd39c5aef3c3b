"""`vpipe.transcode` on a Ray cluster. It needs `pip install 'ray[data]'` on every machine."""

from __future__ import annotations

import collections
import importlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._encoder import Encoder
from ._errors import Error, UsageError
from ._jobs import Jobs, TranscodeOptions, native_options
from ._log import forward_log, logger
from ._options import Path, file_name, implied_codec

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_DEATHS = 3  # A file that kills every worker must not hold the run up for ever.
_GPU_TIMEOUT_S = 60  # A worker has its GPU to itself, so one that is silent for this long has hung.
_MOST_CALLS = 1024
_COLUMNS = {
    "string": "source output rendition thumbnail error target",
    "int64": "clip width height frames bytes scene_cuts source_width source_height",
    "float64": "start_s end_s fps psnr_y motion source_fps",
    "bool_": "complete",
}


def transcode(input: Path | Iterable[Path] | None, output: Path, **options: Unpack[TranscodeOptions]) -> Any:
    """Converts files as `vpipe.transcode` does, with one long-lived worker for each GPU of the cluster.

    Returns the manifest as a `ray.data.Dataset`. A file that fails has a row with its `error`, and raises
    nothing. Unless `manifest` names it, the file is manifest.jsonl in the folder of all the outputs. `jobs` is
    how many files each worker has in flight. Every name must mean the same file on every machine.
    """
    ray = importlib.import_module("ray")
    if options.get("device", "auto") not in ("auto", "cpu", "cuda"):
        raise UsageError("Ray gives each worker its GPU, so device is auto, cpu or cuda")
    manifest = os.path.abspath(file_name("manifest", options.get("manifest") or _usual_manifest(output)))
    options["manifest"] = manifest
    if options.get("codec") is None and implied_codec(output, options.get("format")) == _native.Codec.hevc:
        options["codec"] = "hevc"  # The workers' options must say it, since they are made without an output.
    try:
        jobs = Jobs(input, output, options)
    finally:
        forward_log()
    if not ray.is_initialized():
        ray.init()
    if jobs.pending:
        _Dispatcher(ray, jobs, options).run()
    jobs.end()
    return _read_manifest(manifest)


def _usual_manifest(output: Path) -> bytes:
    return os.path.join(os.path.dirname(file_name("output", output).split(b"{")[0]), b"manifest.jsonl")


def _read_manifest(path: bytes) -> Any:
    """The types are stated, since a block of failures would not show them."""
    arrow, json = importlib.import_module("pyarrow"), importlib.import_module("pyarrow.json")
    columns = [(name, getattr(arrow, kind)()) for kind, names in _COLUMNS.items() for name in names.split()]
    schema = arrow.schema([*columns, ("changes", arrow.list_(arrow.string()))])
    with open(path, "rb") as lines:
        table = (
            json.read_json(lines, parse_options=json.ParseOptions(explicit_schema=schema))
            if lines.peek(1)
            else schema.empty_table()
        )
    rows_in_block = 1000
    blocks = [table.slice(at, rows_in_block) for at in range(0, max(len(table), 1), rows_in_block)]
    return importlib.import_module("ray.data").from_arrow(blocks)


class _Worker:
    """Its process keeps the CUDA context, the decoders and the memory pools from file to file."""

    def __init__(self, options: TranscodeOptions, folder: str) -> None:
        os.chdir(folder)
        self._device = options["device"]
        self._check_device()
        native = native_options(options)
        native.manifest = _native.Manifest(file_name("manifest", options["manifest"]))
        self._transcoder = _native.Transcoder(native)
        self._jobs = options.get("jobs") or self._transcoder.usual_jobs()
        self._transcoder.set_jobs(self._jobs)

    def jobs(self) -> int:
        return self._jobs

    def run(self, number: int, names: list[bytes]) -> str | None:
        """Returns the error, if there is one."""
        try:
            self._transcoder.run(_native.Job(number, names))
        except Error as error:
            self._leave_if_gpu_failed()
            return str(error)
        finally:
            forward_log()
        return None

    def _check_device(self) -> None:
        Encoder(16, 16, device=self._device).close()

    def _leave_if_gpu_failed(self) -> None:
        """A GPU that faulted stays failed in this process, and would fail every file that is left."""
        try:
            self._check_device()
        except Error:
            os._exit(1)


@dataclass(eq=False)
class _Slot:
    """The driver's view of one worker."""

    actor: Any
    room: int = 0  # How many files it takes at once, or 0 until it has started.
    running: set[int] = field(default_factory=set)


class _Dispatcher:
    """When a worker dies, any of its files may be the cause. Each of them then has a worker to itself."""

    def __init__(self, ray: Any, jobs: Jobs, options: TranscodeOptions) -> None:
        self._ray, self._jobs = ray, jobs
        # The largest go first, or one would end alone.
        self._left = collections.deque(sorted(jobs.pending, key=self._size_of, reverse=True))
        self._suspects: collections.deque[int] = collections.deque()
        self._deaths: collections.Counter[int] = collections.Counter()
        self._calls: dict[Any, tuple[_Slot, int | None]] = {}
        self._slots: list[_Slot] = []
        self._start_error: Exception | None = None

        machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = sum(int(machine.get("GPU", 0)) for machine in machines)
        if options.get("device") == "cuda" and not gpus:
            raise Error("device is cuda, and the Ray cluster has no GPU")
        self._uses_gpus = (
            gpus > 0 and options.get("device") != "cpu" and options.get("encoder", "auto") in ("auto", "gpu")
        )
        self._options: TranscodeOptions = {
            "gpu_timeout_s": _GPU_TIMEOUT_S,
            **options,
            "device": "cuda" if self._uses_gpus else "cpu",
        }
        # libx264 spreads over a machine's cores by itself.
        self._workers = gpus if self._uses_gpus else max(1, sum("CPU" in machine for machine in machines))

    def run(self) -> None:
        try:
            for _ in range(min(self._workers, len(self._left))):
                self._start_worker()
            while self._left or self._suspects or any(slot.running for slot in self._slots):
                if not self._calls:
                    raise Error(f"no worker could start: {self._start_error}")
                self._take(self._ray.wait(list(self._calls))[0][0])
                for slot in self._slots:
                    self._fill(slot)
        finally:
            for slot in self._slots:
                self._ray.kill(slot.actor)

    def _size_of(self, number: int) -> int:
        try:
            return os.path.getsize(self._jobs.all.job(number).names[0])
        except OSError:
            return 0

    def _start_worker(self) -> None:
        resources = {"num_gpus": 1, "num_cpus": 0} if self._uses_gpus else {"num_cpus": 1}
        kind = self._ray.remote(max_concurrency=_MOST_CALLS, scheduling_strategy="SPREAD", **resources)(
            _Worker
        )
        slot = _Slot(kind.remote(self._options, os.getcwd()))
        self._slots.append(slot)
        self._calls[slot.actor.jobs.remote()] = (slot, None)

    def _fill(self, slot: _Slot) -> None:
        while len(slot.running) < slot.room and not slot.running & self._deaths.keys():
            if self._suspects and not slot.running:
                number = self._suspects.popleft()
            elif self._left:
                number = self._left.popleft()
            else:
                return
            slot.running.add(number)
            self._calls[slot.actor.run.remote(number, self._jobs.all.job(number).names)] = (slot, number)

    def _take(self, call: Any) -> None:
        slot, number = self._calls.pop(call)
        try:
            result = self._ray.get(call)
        except self._ray.exceptions.RayActorError as error:
            self._replace(slot, error)
            return
        if number is None:
            slot.room = result
            return
        slot.running.remove(number)
        if result is not None:
            logger.error("vpipe: %s failed: %s", os.fsdecode(self._jobs.all.shown(number)), result)

    def _replace(self, slot: _Slot, error: Exception) -> None:
        """A worker that could not even start is not replaced, since its machine would fail again."""
        self._ray.kill(slot.actor)
        self._slots.remove(slot)
        self._calls = {call: work for call, work in self._calls.items() if work[0] is not slot}
        for number in sorted(slot.running):
            self._retry(number)
        if slot.room:
            self._start_worker()
        else:
            self._start_error = error
            logger.error("vpipe: a worker could not start: %s", error)

    def _retry(self, number: int) -> None:
        job, manifest = self._jobs.all.job(number), self._jobs.manifest
        assert manifest
        self._deaths[number] += 1
        if self._deaths[number] < _MOST_DEATHS:
            self._suspects.append(number)
        else:
            manifest.add_failure(job, f"{_MOST_DEATHS} workers died on it")
            logger.error(
                "vpipe: %d workers died on %s", _MOST_DEATHS, os.fsdecode(self._jobs.all.shown(number))
            )
