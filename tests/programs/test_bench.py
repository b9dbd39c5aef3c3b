"""What vpipe-bench encodes and reports. How fast it ran is no part of any test."""

import json
import os
from pathlib import Path
from typing import Any

from harness import ProgramTest, picture_bytes, program


class Bench(ProgramTest):
    def bench(self, name: str, *arguments: object) -> dict[str, Any]:
        figures: dict[str, Any] = json.loads(self.succeed(program(name), "encode", *arguments).stdout)
        return figures

    def test_the_clip_is_looped_for_each_stream(self) -> None:
        figures = self.bench("vpipe-bench", self.noise(4), "--device cpu --frames 10 --streams 3 -o out.h264")
        self.assertEqual(len(self.decode("out.h264")), 10 * picture_bytes(32, 32))
        expected = {"frames": 30, "streams": 3, "device": "cpu", "gpu_utilization": None, "entropy_us": None}
        self.assertEqual({key: figures[key] for key in expected}, expected)
        self.assertEqual(figures["bytes"], 3 * Path("out.h264").stat().st_size)
        self.assertLessEqual(figures["latency_ms_p50"], figures["latency_ms_p99"])

    def test_an_encoder_may_reorder_and_hold_many_frames(self) -> None:
        source, options = self.pattern("in.y4m", 130), "--device cpu --preset slow --crf 27.5 --bframes 16"
        figures = self.bench("vpipe-bench", source, options, "--streams 2 -o out.h264")
        stream = Path("out.h264").read_bytes()
        self.assertEqual(stream, self.succeed(program("vpipe"), source, options, "-o -").stdout)
        self.assertEqual((figures["frames"], figures["bytes"]), (260, 2 * len(stream)))
        self.assertGreater(self.probe("out.h264")["has_b_frames"], 0)

    def test_pace_is_never_exceeded(self) -> None:
        figures = self.bench("vpipe-bench", self.noise(11), "--device cpu --pace 100")
        self.assertLessEqual(figures["fps"], 110)  # The last of 11 frames is due after 10 periods.

    def test_frames_from_any_memory_give_the_bytes_of_vpipe(self) -> None:
        source = self.pattern("in.y4m", 6, "50x34")
        expected = self.succeed(program("vpipe-emulated"), source, "-o - --qp 30").stdout
        for memory in ("host", "device"):
            with self.subTest(memory):
                figures = self.bench(
                    "vpipe-bench-emulated", source, "--qp 30 --streams 2 -o out.bin --from", memory
                )
                self.assertEqual(Path("out.bin").read_bytes(), expected)
                self.assertEqual((figures["bytes"], figures["encoder"]), (2 * len(expected), "gpu"))
                self.assertNotIn(None, figures.values())

    def test_the_psnr_of_the_repeat_is_that_of_a_run_that_measures_it(self) -> None:
        command = ("vpipe-bench-emulated", self.pattern("in.y4m", 6, "50x34"), "--streams 2")
        figures = self.bench(*command)
        self.assertAlmostEqual(figures["psnr_y"], self.bench(*command, "--psnr")["psnr_y"], delta=1e-9)
        self.assertIsNone(self.bench(*command, "--no-psnr")["psnr_y"])
        self.assertGreaterEqual(figures["device_bytes"], figures["device_bytes_per_stream"])

    def test_a_paced_run_gives_the_latency_of_key_frames(self) -> None:
        figures = self.bench("vpipe-bench", self.noise(6), "--device cpu --low-latency --pace 100 --gop 2")
        self.assertTrue(0 < figures["key_latency_ms_p50"] <= figures["key_latency_ms_max"])

    def test_the_analysis_is_the_same_wherever_it_runs(self) -> None:
        command = (program("vpipe-bench-emulated"), "analyze", self.pattern("in.y4m", 6), "--frames 20")
        found = []
        for options in ("--device cpu", "--device cuda --from host", "--device cuda --from device"):
            figures = json.loads(self.succeed(*command, "--range 4", options).stdout)
            self.assertEqual((figures["frames"], figures["device"][:3]), (20, options.split()[1][:3]))
            found.append([figures[name] for name in ("inter_cost", "intra_cost", "search_cost")])
        self.assertEqual(found, 3 * found[:1])
        self.assertTrue(0 < found[0][0] < found[0][1])
        self.assert_fails("block", *command, "--block-size 12", status=2)

    def test_device_memory_needs_a_gpu(self) -> None:
        command = (program("vpipe-bench"), "encode", self.noise(), "--from device")
        self.assert_fails("no usable GPU", *command, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
        self.assert_fails("needs the GPU encoder", *command, "--encoder libx264", status=2)

    def test_wrong_usage_exits_with_2(self) -> None:
        self.assert_fails("subcommand", program("vpipe-bench"), status=2)
        for arguments in ("--streams 0", "--pace 0", "--from disk", "-o -"):
            option = arguments.split()[0]
            self.assert_fails(option, program("vpipe-bench"), "encode", self.noise(), arguments, status=2)


class Experiments(ProgramTest):
    """Each checks its own results, and fails if one is wrong."""

    def figures(self, *arguments: object, gpus: int = 1) -> dict[str, Any]:
        environment = {**os.environ, "VPIPE_EMULATOR_GPUS": str(gpus)}
        done = self.succeed(program("vpipe-bench-emulated"), *arguments, "--repeats 1", env=environment)
        figures: dict[str, Any] = json.loads(done.stdout)
        self.assertEqual(figures.pop("gpu"), "emulated GPU")
        self.assertTrue(all(value >= 0 for value in figures.values()), figures)
        return figures

    def size(self, most: int) -> str:
        return f"--size {self.random.randint(1, most)}x{self.random.randint(1, most)}"

    def test_reduce(self) -> None:
        figures = self.figures("reduce", self.size(20), "--count", self.random.randint(1, 9))
        for way in ("naive", "batched", "queued"):
            self.assertTrue(0 < figures[f"{way}_gpu_utilization"] <= 1, figures)

    def test_stencil(self) -> None:
        figures = self.figures("stencil --size 150x120 --iterations 9 --budget 50k --device cuda:1,0", gpus=2)
        self.assertTrue(0 < figures["bands_device_memory"] <= 50_000)
        self.assertLessEqual({"single_vs_copy", "fused_vs_copy", "split_vs_one_part"}, set(figures))
        for most in (1, 40):
            self.figures("stencil", self.size(most), "--iterations", self.random.randint(1, 5))

    def test_transfer(self) -> None:
        for batch in (1, 3, 99):
            figures = self.figures("transfer", self.size(20), "--count 10 --batch", batch)
            self.assertIn("double_buffered_vs_link", figures)

    def test_completion(self) -> None:
        figures = self.figures("completion --count 5 --threads 3 --kernel-us 1")
        many = [f"{way}_{count}" for count in (1, 2, 3) for way in ("threads", "control", "batching")]
        ways = ["synchronize", "event", "callback", "flag", *many]
        self.assertEqual(list(figures), [way + unit for way in ways for unit in ("_us", "_cpu_us")])

    def test_they_need_a_gpu(self) -> None:
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        for name in ("reduce", "stencil", "transfer", "completion"):
            self.assert_fails("needs a GPU", program("vpipe-bench"), name, env=hidden)
        self.assert_fails("no CUDA device 7", program("vpipe-bench-emulated"), "stencil --device cuda:0,7")

    def test_wrong_usage_exits_with_2(self) -> None:
        for reason, arguments in (
            ("--count must be", "reduce --count 0"),
            ("--size must have", "transfer --size 99999x1"),
            ("--size must have", "stencil --size 100x"),
            ("--threads must be", "completion --threads 17"),
            ("must name a GPU", "stencil --device cpu"),
            ("one GPU", "reduce --device cuda:0,0"),
            ("budget of 10 bytes is too small", "stencil --size 9x30 --iterations 2 --budget 10"),
        ):
            self.assert_fails(reason, program("vpipe-bench-emulated"), arguments, status=2)
