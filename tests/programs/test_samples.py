"""The samples, judged by what FFmpeg decodes: on the emulator, and on a GPU if there is one."""

import math
import os
import unittest
from pathlib import Path

from bd_rate import bd_rate
from harness import ProgramTest, picture_bytes, program, y4m


def mean_difference(shown: bytes, drawn: list[float]) -> float:
    return sum(abs(a - b) for a, b in zip(shown, drawn, strict=True)) / len(drawn)


class Emulated(ProgramTest):
    suffix = "_emulated"

    def sample(self, name: str) -> Path:
        return program(f"samples/{name}{self.suffix}")

    def rgb_of(self, stream: bytes) -> bytes:
        Path("out.h264").write_bytes(stream)
        return self.ffmpeg("-xerror -i out.h264 -vsync passthrough -pix_fmt rgb24 -f rawvideo -")

    def test_frames_from_the_host(self) -> None:
        Path("out.h264").write_bytes(self.succeed(self.sample("encode_frames")).stdout)
        self.assertEqual(len(self.decode("out.h264")), 30 * picture_bytes(176, 144))

    def test_frames_that_a_kernel_draws(self) -> None:
        shown = self.rgb_of(self.succeed(self.sample("draw_on_gpu")).stdout)
        waves = (
            math.sin(0.05 * x + t / 10) + math.cos(0.07 * y - t / 10)
            for t in range(24)
            for y in range(108)
            for x in range(192)
        )
        drawn = [127.5 + 127.5 * math.sin(2 * wave + 2 * i) for wave in waves for i in range(3)]
        self.assertLess(mean_difference(shown, drawn), 6)

    def test_the_c_api_with_a_gpu_and_without(self) -> None:
        places = [(x, y, t) for t in range(20) for y in range(64) for x in range(96)]
        drawn = [value for x, y, t in places for value in (2 * x + 3 * t, 4 * y, 10 * t)]
        for variables in ({}, {"VPIPE_EMULATOR_FAULT": "no_device", "CUDA_VISIBLE_DEVICES": ""}):
            with self.subTest(variables):
                done = self.succeed(self.sample("encode_c"), env=os.environ | variables)
                self.assertLess(mean_difference(self.rgb_of(done.stdout), drawn), 4)
                self.assertEqual(b"using libavcodec" in done.stderr, bool(variables))

    def test_a_custom_stage_draws_on_every_frame_and_is_timed(self) -> None:
        Path("grey.y4m").write_bytes(y4m(64, 48, 8 * [b"\x80" * picture_bytes(64, 48)]))
        self.ffmpeg("-i grey.y4m in.mp4")
        self.succeed(self.sample("overlay"), "in.mp4 out.mp4 stats.csv")
        shown, step = self.decode("out.mp4"), picture_bytes(64, 48)
        bars = [sum(value > 128 for value in shown[at + 64 : at + 128]) for at in range(0, len(shown), step)]
        self.assertEqual(bars, list(range(8, 65, 8)))
        self.assertTrue(all(float(row["stage_bar_us"]) > 0 for row in self.stats()))

    def test_vectors_point_to_where_a_block_was(self) -> None:
        rows = [self.random.randbytes(70) for _ in range(48)]
        pictures = [b"".join(row[x : x + 64] for row in rows) + b"\x80" * (64 * 24) for x in (0, 6)]
        Path("in.y4m").write_bytes(y4m(64, 48, pictures))
        self.succeed(self.sample("draw_vectors"), "in.y4m out.y4m")
        expected = bytearray(pictures[1][24 * 64 : 25 * 64])
        for centre in (8, 24, 40):
            expected[centre : centre + 7] = [210] * 7
        first, second = self.recon("out.y4m")[: len(pictures[0])], self.recon("out.y4m")[len(pictures[0]) :]
        self.assertEqual(first, pictures[0])
        self.assertEqual(second[24 * 64 :][:48], expected[:48])

    def test_the_look_ahead_gives_x264_its_key_frames_and_saves_it_bits(self) -> None:
        pictures = []
        for _ in range(2):  # Scenes that pan over a texture.
            Path("small.y4m").write_bytes(y4m(40, 24, [self.random.randbytes(picture_bytes(40, 24))]))
            scene = self.ffmpeg("-i small.y4m -vf scale=168:96 -f rawvideo -")
            for x in range(0, 40, 2):
                luma = b"".join(scene[168 * y + x :][:128] for y in range(96))
                pictures.append(luma + b"\x80" * (128 * 48))
        Path("in.y4m").write_bytes(y4m(128, 96, pictures))

        alone, steered = [], []
        for crf in (22, 30):
            self.ffmpeg(f"-i in.y4m -c:v libx264 -x264-params mbtree=0:crf={crf} out.h264")
            alone.append(self.rd_point("out.h264", "in.y4m"))
            self.succeed(self.sample("larger_encoder"), f"in.y4m out.h264 crf={crf + 4}")
            steered.append(self.rd_point("out.h264", "in.y4m"))
        frames = self.describe("out.h264", "-show_frames")["frames"]
        self.assertEqual([n for n, frame in enumerate(frames) if frame["key_frame"]], [0, 20])
        self.assertLess(bd_rate(alone, steered), -2)


class OnAGpu(Emulated):
    suffix = ""

    def setUp(self) -> None:
        super().setUp()
        if self.attempt(program("vpipe"), self.noise(1), "-o gpu.bin --encoder gpu").returncode != 0:
            raise unittest.SkipTest("there is no usable GPU")
