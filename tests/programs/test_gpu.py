"""The programs with our own encoder, on the emulator's GPUs."""

import os
from pathlib import Path

from harness import SEED, ProgramTest, picture_bytes, program


def emulator(**variables: str) -> dict[str, str]:
    return {**os.environ, **{f"VPIPE_EMULATOR_{name}": value for name, value in variables.items()}}


class Encoding(ProgramTest):
    def test_a_decoder_shows_the_reconstruction(self) -> None:
        for _ in range(3):
            width, height = (2 * self.random.randint(1, 30) for _ in range(2))
            qp = self.random.randint(0, 51)
            with self.subTest(seed=SEED, width=width, height=height, qp=qp):
                source = self.noise(5, width, height)
                self.succeed(program("vpipe-emulated"), source, "-o out.h264 --recon recon.y4m --qp", qp)
                self.assertEqual(len(self.recon()), 5 * picture_bytes(width, height))
                self.assertEqual(self.recon(), self.decode("out.h264"))

    def test_b_frames_keep_their_times_in_every_container(self) -> None:
        self.pattern("in.mkv", 24, "32x32", "-vf setpts=N+floor(N*N/20) -vsync passthrough -c:v ffv1")
        times = self.frame_times("in.mkv")
        for name in ("out.mp4", "out.mov", "out.mkv", "out.ts", "out.flv", "out.m3u8"):
            with self.subTest(name):
                self.succeed(
                    program("vpipe-emulated"), "in.mkv --preset fast --gop 13 --recon recon.y4m -o", name
                )
                self.assertEqual(self.decode(name), self.recon())
                found = self.describe(name, "-show_packets")["packets"]
                shown = [packet["pts"] for packet in found]
                self.assertNotEqual(shown, sorted(shown))
                decoded = [packet["dts"] for packet in found if "dts" in packet]
                self.assertEqual(decoded, sorted(set(decoded)))
                self.assertTrue(all(packet.get("dts", 0) <= packet["pts"] for packet in found))
                ours = self.frame_times(name)
                self.assertEqual([round(time - ours[0], 3) for time in ours], times)

    def test_every_figure_is_reported(self) -> None:
        reports = "-o out.bin --gop 4 --qp 30 --bframes 0 --stats stats.csv --summary summary.json"
        done = self.succeed(program("vpipe-emulated"), self.pattern("in.y4m", 6), reports)
        self.assertRegex(
            done.stderr,
            rb"\Avpipe: 6 frames .* GPU busy \d+%; the GPU encoder on cuda:0 .*\n\Z",
        )
        rows, summary = self.stats(), self.summary()
        self.assertEqual(
            [row["type"] + row["qp"] for row in rows], ["I27", "P30", "P30", "P30", "I27", "P30"]
        )
        self.assertEqual([column for column, cell in rows[1].items() if not cell], ["capture_us"])
        self.assertEqual((summary["encoder"], summary["device"]), ("gpu", "cuda:0"))
        self.assertEqual(summary["bytes"], Path("out.bin").stat().st_size)
        # The run's utilization is a weighted mean of its frames'.
        shares = [float(row["gpu_utilization"]) for row in rows]
        self.assertTrue(min(shares) - 1e-4 <= summary["gpu_utilization"] <= max(shares) + 1e-4)


class Devices(ProgramTest):
    def test_a_gpu_is_chosen_by_its_index(self) -> None:
        command = (program("vpipe-emulated"), self.noise(2), "-o out.bin --summary summary.json")
        self.assert_fails("no usable GPU", *command, "--device cuda:2", env=emulator(GPUS="2"))
        self.succeed(*command, "--device cuda:1", env=emulator(GPUS="2"))
        self.assertEqual(self.summary()["device"], "cuda:1")
        self.assertRegex(
            self.succeed(*command, "--info", env=emulator(GPUS="2")).stdout, b"cuda:0:.*\ncuda:1:"
        )

    def test_naming_a_codec_leaves_the_gpu_alone(self) -> None:
        self.succeed(program("vpipe-emulated"), self.noise(), "-o out.bin --encoder libx264 --summary s.json")
        self.assertEqual(self.summary("s.json")["device"], "cpu")

    def test_each_reason_for_having_no_gpu_is_told_apart(self) -> None:
        command = (program("vpipe-emulated"), self.noise(), "-o out.bin")
        reasons = set()
        for fault in ("no_device", "old_driver", "unsupported_gpu", "no_memory_pools", "no_code"):
            with self.subTest(fault):
                env = emulator(FAULT=fault)
                self.assert_fails("no usable GPU", *command, "--encoder gpu", env=env)
                refusal = self.attempt(*command, "--device cuda", env=env).stderr
                reason = refusal.removeprefix(b"vpipe: error: no usable GPU: ")
                self.assertIn(reason, self.succeed(*command, env=env).stderr)
                self.assertIn(reason, self.succeed(*command, "--info", env=env).stdout)
                reasons.add(reason)
        self.assertEqual(len(reasons), 5)

    def test_a_fault_is_an_error_and_never_a_hang(self) -> None:
        Path("out.bin").write_text("earlier")
        source = self.noise(100)
        faults = {"out_of_memory": "memory", "failed_launch": "", "endless_kernel": ""}
        for fault, reason in faults.items():
            for command in ((program("vpipe-emulated"),), (program("vpipe-bench-emulated"), "encode")):
                with self.subTest(fault, program=command[0].name):
                    arguments = f"{source} -o out.bin --gpu-timeout 1"
                    self.assert_fails(
                        reason or "GPU|CUDA|cuda", *command, arguments, env=emulator(FAULT=fault)
                    )
