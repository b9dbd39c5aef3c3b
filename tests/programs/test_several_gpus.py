"""--device cuda:0,1 for files and for the benchmark, on the emulator's GPUs."""

import json
from pathlib import Path

from harness import Done, ProgramTest, program
from test_gpu import emulator

FAST = "--preset fast --gop 16"  # Runs of 32 frames.


class SeveralGpus(ProgramTest):
    def run_on(self, device: str, *arguments: object, name: str = "vpipe-emulated") -> Done:
        return self.succeed(program(name), *arguments, FAST, "--device", device, env=emulator(GPUS="3"))

    def test_one_file_is_split_and_has_one_gpus_bytes(self) -> None:
        self.pattern("in.mkv", 70, "32x32", "-vf setpts=N+floor(N*N/50) -vsync passthrough -c:v ffv1")
        self.run_on("cuda:1", "in.mkv -o one.mp4")
        done = self.run_on(
            "cuda:2,0", "in.mkv -o two.mp4 --recon recon.y4m --stats stats.csv --summary summary.json"
        )
        self.assertIn(b"on cuda:0,cuda:2", done.stderr)
        self.assertEqual(Path("two.mp4").read_bytes(), Path("one.mp4").read_bytes())
        self.assertEqual(self.decode("two.mp4"), self.recon())
        self.assertEqual([int(row["frame"]) for row in self.stats()], list(range(70)))
        self.assertEqual([row["frame"] for row in self.stats() if not row["cost"]], ["32", "64"])
        self.assertEqual(self.summary()["device"], "cuda:0,cuda:2")
        self.assertTrue(0 < self.summary()["gpu_utilization"] <= 1)

    def test_a_stream_that_cannot_be_split_takes_the_first_gpu_and_says_why(self) -> None:
        source = self.noise(2, 16, 16)
        for option in ("--bitrate 1M", "--maxrate 1M", "--low-latency", "--intra-refresh --low-latency"):
            with self.subTest(option):
                done = self.run_on("cuda:1,0", source, option, "-o out.h264 --summary summary.json")
                self.assertRegex(done.stderr.decode(), f"cuda:1 alone, because {option.split()[0]}")
                self.assertEqual(self.summary()["device"], "cuda:1")

    def test_every_gpu_that_is_named_must_be_there(self) -> None:
        command = program("vpipe-emulated"), self.noise(2, 16, 16), "-o out.h264 --device cuda:0,1"
        self.assert_fails("no usable GPU", *command)

    def test_whole_files_are_spread_at_any_kind_of_rate(self) -> None:
        for name in "abc":
            self.noise(6, 16, 16).replace(f"{name}.y4m")
        inputs = "a.y4m b.y4m c.y4m --bitrate 200k --summary summary.json"
        self.run_on("cuda:0", inputs, "-o one-{name}.h264")
        done = self.run_on("cuda:1,2,1", inputs, "-o many-{name}.h264")
        self.assertNotIn(b"alone", done.stderr)
        self.assertEqual((self.summary()["device"], self.summary()["frames_out"]), ("cuda:1,cuda:2", 18))
        self.assertTrue(0 < self.summary()["gpu_utilization"] <= 1)
        for name in "abc":
            self.assertEqual(Path(f"many-{name}.h264").read_bytes(), Path(f"one-{name}.h264").read_bytes())

    def test_the_benchmark_deals_one_stream_and_spreads_several(self) -> None:
        source = self.pattern("in.y4m", 40, "32x16")
        self.run_on("cuda:0", source, "-o expected.h264")
        expected = Path("expected.h264").read_bytes()
        for streams, memory in ((1, "device"), (1, "host"), (3, "device")):
            with self.subTest(streams=streams, memory=memory):
                arguments = "encode", source, f"--streams {streams} --from {memory} -o out.h264"
                figures = json.loads(self.run_on("cuda:1,2", *arguments, name="vpipe-bench-emulated").stdout)
                self.assertEqual(Path("out.h264").read_bytes(), expected)
                self.assertEqual(
                    (figures["device"], figures["bytes"]), ("cuda:1,cuda:2", streams * len(expected))
                )
                self.assertTrue(0 < figures["gpu_utilization"] <= 1)
