"""vpipe.ray, on Ray clusters of this machine alone."""

import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import HANG_SECONDS, ProgramTest, y4m

DRIVER = """
import json, ray, vpipe
ray.init("local", include_dashboard=False)
for input, output, options in json.load(open("calls.json")):
    rows = vpipe.ray.transcode(input, output, preset="fast", **options).take_all()
    print("rows:", json.dumps(rows), flush=True)
"""


class RayTranscode(ProgramTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if not importlib.util.find_spec("ray"):
            raise unittest.SkipTest("Ray is not installed")

    def setUp(self):
        super().setUp()
        home = tempfile.TemporaryDirectory(prefix="ray")  # Short, since it holds sockets.
        self.addCleanup(home.cleanup)
        # Without this file Ray asks the clouds' metadata addresses where it runs, even with its statistics off.
        Path(home.name, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        settings = {
            "HOME": home.name,
            # The emulator needs its thread-local memory to be of the fast kind, and Ray would load it first.
            "LD_PRELOAD": "libstdc++.so.6",
            "RAY_TMPDIR": home.name,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, it then listens on loopback.
        }
        environment = mock.patch.dict(os.environ, settings)
        environment.start()
        self.addCleanup(environment.stop)
        Path("in").mkdir()

    def launch(self, *calls, gpus=0):
        resources = f'{{"CPU": 2, "GPU": {gpus}, "TPU": 0}}'
        Path("driver.py").write_text(DRIVER)
        Path("calls.json").write_text(json.dumps(calls))
        with open("log", "wb") as log:
            self.driver = self.start(
                Path(sys.executable),
                "driver.py",
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, "RAY_OVERRIDE_RESOURCES": resources},
            )
        self.addCleanup(
            lambda: (self.driver.terminate(), self.driver.wait(HANG_SECONDS))
        )  # It stops its cluster.

    def wait_until(self, condition):
        super().wait_until(lambda: self.driver.poll() is not None or condition())
        self.assertIsNone(self.driver.poll(), Path("log").read_text(errors="replace"))

    def results(self):
        """The rows that each call gave."""
        text = self.driver.communicate(timeout=2 * HANG_SECONDS)[0].decode()
        self.assertEqual(self.driver.returncode, 0, text + Path("log").read_text(errors="replace"))
        return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("rows:")]

    def video(self, name, frames):
        path = Path("in", name)
        path.parent.mkdir(exist_ok=True)
        self.noise(frames, 16, 16).replace(path)

    def worker_at(self, folder, killed):
        """Waits until a new worker has begun to write there."""

        def writers():
            return {int(file.name.split("-")[1]) for file in Path(folder).glob(".vpipe-[0-9]*")} - killed

        self.wait_until(writers)
        (worker,) = writers()
        return worker

    def kill_in_mid_file(self, pipe, folder, killed):
        """A pipe keeps its worker in the middle of the file for as long as the test likes."""
        worker = self.worker_at(folder, killed)
        with self.opened(pipe) as feed:
            feed.write(y4m(16, 16, [bytes(384)] * 20))
            os.kill(worker, signal.SIGKILL)
            killed.add(worker)

    def opened(self, pipe):
        descriptors = []

        def has_reader():
            try:
                descriptors.append(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
            except OSError:
                return False
            return True

        self.wait_until(has_reader)
        return open(descriptors[0], "wb", buffering=0)

    def test_two_gpus_outlast_a_bad_file_and_a_killed_worker_and_a_second_run_skips_the_rest(self):
        lengths = {"a": 3, "sub folder/süß 動画": 7, "sub folder/b": 12}
        for name, frames in lengths.items():
            self.video(f"{name}.y4m", frames)
        Path("in/bad.mp4").write_bytes(self.random.randbytes(999))
        os.mkfifo("slow.y4m")
        options = {"recursive": True, "clips": 0.2, "size": "8p", "skip_existing": True}
        call = (["in", "slow.y4m"], "out/{path}/{clip}.mp4", options)
        self.launch(call, call, gpus=2)
        killed = set()
        self.kill_in_mid_file("slow.y4m", "out/slow", killed)
        self.worker_at("out/slow", killed)
        with self.opened("slow.y4m") as feed:
            feed.write(y4m(16, 16, [bytes(384)] * 7))
        lengths["slow"] = 7

        first, second = self.results()
        self.assertCountEqual(first, second)
        self.assertEqual([row["source"] for row in first if row["error"]], ["in/bad.mp4"])
        clips = {
            f"out/{name}/000{at // 5}.mp4": min(frames - at, 5)
            for name, frames in lengths.items()
            for at in range(0, frames, 5)
        }
        self.assertCountEqual(
            [(row["output"], row["frames"]) for row in first if not row["error"]], clips.items()
        )
        self.assertCountEqual(
            [name for name in self.files() if name.startswith("out/") and "segments" not in name],
            [*clips, "out/manifest.jsonl"],
        )
        for name, frames in clips.items():
            self.assertEqual(len(self.decode(Path(name))), frames * 96)

    def test_with_no_gpu_files_run_side_by_side_and_one_that_kills_its_workers_is_given_up(self):
        for name in ("fatal", "innocent"):
            os.mkfifo(f"{name}.y4m")
        self.launch((["fatal.y4m", "innocent.y4m"], "out/{name}/v.mp4", {"manifest": "m.jsonl", "jobs": 2}))
        killed = set()
        self.assertEqual(self.worker_at("out/innocent", killed), self.worker_at("out/fatal", killed))
        for _ in range(3):
            self.kill_in_mid_file("fatal.y4m", "out/fatal", killed)
            if len(killed) == 2:  # Each now has the worker to itself, in turn.
                self.worker_at("out/innocent", killed)
                with self.opened("innocent.y4m") as feed:
                    feed.write(y4m(16, 16, [bytes(384)] * 3))
        (rows,) = self.results()
        self.assertCountEqual(
            [(row["source"], row["frames"], row["error"]) for row in rows],
            [("innocent.y4m", 3, None), ("fatal.y4m", None, "3 workers died on it")],
        )
