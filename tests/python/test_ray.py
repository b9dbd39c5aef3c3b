"""samples/ray_transcode.py, on Ray clusters of this machine alone."""

import importlib.util
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import HANG_SECONDS, ProgramTest, y4m

SAMPLE = Path(__file__).resolve().parents[2] / "samples/ray_transcode.py"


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

    def launch(self, output="out", gpus=0):
        resources = f'{{"CPU": 2, "GPU": {gpus}, "TPU": 0}}'
        with open("log", "wb") as log:
            process = self.start(
                Path(sys.executable),
                SAMPLE,
                f"in {output} --address local --preset fast",
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, "RAY_OVERRIDE_RESOURCES": resources},
            )
        self.addCleanup(
            lambda: (process.terminate(), process.wait(HANG_SECONDS))
        )  # It then stops its cluster.
        self.sample = process
        return process

    def wait_until(self, condition):
        super().wait_until(lambda: self.sample.poll() is not None or condition())
        self.assertIsNone(self.sample.poll(), Path("log").read_text(errors="replace"))

    def finish(self, process, status, last_line):
        text = process.communicate(timeout=2 * HANG_SECONDS)[0].decode()
        context = text + Path("log").read_text(errors="replace")
        self.assertEqual(process.returncode, status, context)
        self.assertIn(last_line, text.splitlines(), context)
        return text

    def video(self, name, frames):
        path = Path("in", name)
        path.parent.mkdir(exist_ok=True)
        self.noise(frames, 16, 16).replace(path)

    def kill_in_mid_file(self, pipe, killed):
        """Gives a worker the start of a video, and kills it once it has begun to write."""
        scratch = Path("out", pipe.parent.relative_to("in"))

        def writers():
            return {int(file.name.split("-")[1]) for file in scratch.glob(".partial-*/.vpipe-*")} - killed

        with self.opened(pipe) as feed:
            feed.write(y4m(16, 16, [bytes(384)] * 20))
            self.wait_until(writers)
            (worker,) = writers()
            self.assertEqual(list(scratch.glob("*.mp4")), [])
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

    def test_two_gpus_outlast_a_bad_file_and_killed_workers_and_a_second_run_skips_all(self):
        lengths = {"a.y4m": 3, "a.Y4M": 4, "sub folder/süß 動画.y4m": 5, os.fsdecode(b"\xff\n.y4m"): 2}
        for name, frames in lengths.items():
            self.video(name, frames)
        self.pattern("in/a.mkv", 6, "32x32")
        lengths["a.mkv"] = 6
        Path("in/bad.mp4").write_bytes(self.random.randbytes(999))
        Path("in/notes.txt").touch()
        # A pipe keeps its worker in the middle of the file for as long as the test likes.
        pipe = Path("in/slow/once.y4m")
        pipe.parent.mkdir()
        os.mkfifo(pipe)

        run = self.launch(gpus=2)
        killed = set()
        self.kill_in_mid_file(pipe, killed)
        self.wait_until(lambda: len(list(Path("out/slow").glob(".partial-*/*.begun"))) == 2)
        with self.opened(pipe) as feed:
            feed.write(y4m(16, 16, [bytes(384)] * 7))
        lengths["slow/once.y4m"] = 7
        text = self.finish(run, 1, "6 done, 0 skipped, 1 failed")
        self.assertRegex(text, r"failed: bad\.mp4: .+")
        workers = re.findall(r"encoder gpu, process (\d+)", text)
        self.assertEqual(len(workers), 6)
        self.assertLessEqual(len(set(workers)), 3)

        outputs = {name for name in self.files() if name.startswith("out/")}
        self.assertEqual(outputs, {f"out/{name}.mp4" for name in lengths})
        for name, frames in lengths.items():
            self.assertEqual(
                len(self.decode(Path(f"out/{name}.mp4"))), frames * (1536 if "mkv" in name else 384)
            )

        Path("in/bad.mp4").unlink()
        times = [os.stat(name).st_mtime_ns for name in outputs]
        self.finish(self.launch(gpus=2), 0, "0 done, 6 skipped, 0 failed")
        self.assertEqual([os.stat(name).st_mtime_ns for name in outputs], times)

    def test_with_no_gpu_it_takes_up_what_is_left_and_gives_up_a_file_that_kills_its_workers(self):
        for name in ("new.y4m", "changed.y4m", "done.y4m"):
            self.video(name, 3)
        Path("out").mkdir()
        Path("out/done.y4m.mp4").write_text("kept")
        Path("out/changed.y4m.mp4").write_text("stale")
        os.utime("out/changed.y4m.mp4", (0, 0))
        pipe = Path("in/slow/fatal.y4m")
        pipe.parent.mkdir()
        os.mkfifo(pipe)

        run = self.launch()
        killed = set()
        for attempt in range(1, 4):
            self.wait_until(lambda n=attempt: len(list(Path("out/slow").glob(".partial-*/*.begun"))) == n)
            self.kill_in_mid_file(pipe, killed)
        text = self.finish(run, 1, "2 done, 1 skipped, 1 failed")
        self.assertIn("fatal.y4m: 3 workers died on it", text)
        self.assertNotIn("encoder gpu", text)
        self.assertEqual(list(Path("out/slow").iterdir()), [])
        self.assertEqual(Path("out/done.y4m.mp4").read_text(), "kept")
        self.assertEqual(
            [len(self.decode(f"out/{name}.y4m.mp4")) for name in ("new", "changed")], [3 * 384] * 2
        )

    def test_outputs_are_never_taken_for_inputs(self):
        self.video("a.y4m", 1)
        Path("in/out").mkdir()
        Path("in/out/a.y4m.mp4").touch()
        self.finish(self.launch("in/out"), 0, "0 done, 1 skipped, 0 failed")
        done = self.attempt(Path(sys.executable), SAMPLE, "in .")
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"must not be VIDEOS or hold it", done.stderr)
