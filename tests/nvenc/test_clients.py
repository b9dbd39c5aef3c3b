"""Unmodified programs, over seeded options. They run on the emulator, and on a GPU if there is one."""

import importlib.util
import json
import os
import re
import shutil
import sys
import unittest
from fractions import Fraction
from pathlib import Path

from harness import ProgramTest, picture_bytes, program, y4m

WIDTH, HEIGHT = 64, 48

PYAV_USER = """
import av, json, sys
from fractions import Fraction
options, pixels, times = json.loads(sys.argv[1])
with av.open("out.mp4", "w") as output, av.open("in.y4m") as source:
    stream = output.add_stream("h264_nvenc", 25, options, width=64, height=48, pix_fmt=pixels)
    for frame, time in zip(source.decode(), times):
        frame.pts, frame.time_base, frame.pict_type = time, Fraction(1, 25), 0
        output.mux(stream.encode(frame))
    output.mux(stream.encode())
"""


class Emulated(ProgramTest):
    launcher = ("vpipe-run-emulated",)

    def run_with(self, *command, **options):
        return self.succeed(program(self.launcher[0]), *self.launcher[1:], *command, **options)

    def numbered(self, frames):
        """Each frame has a brightness of its own, and all have one colour that is no grey."""
        luma = WIDTH * HEIGHT
        colour = bytes([116]) * (luma // 4) + bytes([138]) * (luma // 4)
        texture = [self.random.randrange(-3, 4) for _ in range(luma)]
        pictures = [bytes(42 + 6 * n + t for t in texture) + colour for n in range(frames)]
        Path("in.y4m").write_bytes(y4m(WIDTH, HEIGHT, pictures))

    def assert_has_frames(self, name, times):
        """The frames of `numbered` come in order at these times, in 25ths of a second."""
        self.assertEqual(self.frame_times(name), [round(time / 25, 3) for time in times])
        # FFmpeg 5 asks for the full range if its frames are RGB.
        samples = self.ffmpeg("-xerror -i", name, "-vsync passthrough -pix_fmt yuv420p -f rawvideo -")
        size, luma = picture_bytes(WIDTH, HEIGHT), WIDTH * HEIGHT
        self.assertEqual(len(samples), len(times) * size)
        for n in range(len(times)):
            picture = samples[n * size : (n + 1) * size]
            self.assertAlmostEqual(sum(picture[:luma]) / luma, 42 + 6 * n, delta=2.9)
            self.assertAlmostEqual(picture[luma], 116, delta=4)
            self.assertAlmostEqual(picture[-1], 138, delta=4)

    def choose(self):
        pick = self.random.choice
        options = {"preset": pick([f"p{n}" for n in range(1, 8)])}
        options |= pick(
            [
                {},
                {"cq": 20},
                {"cq": 18, "maxrate": "300k", "qmin": 12, "qmax": 30},
                {"rc": "constqp", "qp": 18},
                {"rc": "cbr", "b": "400k"},
                {"rc": "vbr", "b": "300k", "maxrate": "500k", "bufsize": "200k"},
            ]
        )
        for name, values in {
            "tune": ["hq", "ll", "ull"],
            "bf": [0, 1, 2, 3, 4, 7],
            "b_ref_mode": ["disabled", "middle"],
            "rc-lookahead": [1, 4, 10, 20, 32],
            "delay": [0, 1, 3, 9, 20],
            "surfaces": [1, 2, 5, 17, 64],
            "g": [1, 5, 12],
            "spatial-aq": [1],
            "temporal-aq": [1],
        }.items():
            if self.random.random() < 0.45:
                options[name] = pick(values)
        return {name: str(value) for name, value in options.items()}, pick(
            ["yuv420p", "nv12", "bgr0", "rgb0"]
        )

    def test_ffmpeg_gives_every_frame_its_time(self):
        for codec in ["h264"] * 30 + ["hevc"] * 12:
            frames = self.random.choice([1, 2, 5, 23, 30])
            self.numbered(frames)
            options, pixels = self.choose()
            flags = " ".join(f"-{name}:v {value}" for name, value in options.items())
            flags += f" -vf format={pixels}" + self.random.choice(["", ",hwupload_cuda"])
            with self.subTest(flags, codec=codec):
                self.run_with(f"ffmpeg -nostdin -v error -y -i in.y4m -c:v {codec}_nvenc", flags, "out.mp4")
                self.assertEqual(self.codecs("out.mp4"), [codec])
                self.assert_has_frames("out.mp4", range(frames))

    def test_ffmpeg_gets_ten_bits_and_lossless_from_hevc(self):
        for pixels, profile in (("yuv420p", "Main"), ("yuv420p10le", "Main 10")):
            source = self.generate(
                "in.nut", "-f lavfi -i gradients=size=64x48 -frames:v 3 -c:v rawvideo -pix_fmt", pixels
            )
            for upload in (
                "",
                "-vf hwupload_cuda" if pixels == "yuv420p" else "-vf format=p010le,hwupload_cuda",
            ):
                command = ("ffmpeg -nostdin -v error -y -i", source, upload, "-c:v hevc_nvenc -tune lossless")
                self.run_with(*command, "out.mp4")
                self.assertEqual(self.probe("out.mp4")["profile"], profile)
                self.assertEqual(self.decode("out.mp4"), self.decode(source))

    @unittest.skipUnless(importlib.util.find_spec("av"), "PyAV is not installed")
    def test_pyav_gives_every_frame_its_time(self):
        Path("user.py").write_text(PYAV_USER)
        self.numbered(24)
        for _ in range(20):
            times = [0, *sorted(self.random.sample(range(1, 40), self.random.choice([0, 2, 23])))]
            options, pixels = self.choose()
            with self.subTest(options=options, pixels=pixels, times=times):
                self.run_with(
                    Path(sys.executable), "user.py", json.dumps([options, pixels, times]).replace(" ", "")
                )
                self.assert_has_frames("out.mp4", times)

    def test_gstreamer_finds_its_element_and_encodes(self):
        if not shutil.which("gst-launch-1.0") or not list(
            Path("/usr/lib").glob("*/gstreamer-1.0/libgstnvcodec.so")
        ):
            raise unittest.SkipTest("GStreamer's nvcodec plugin is not installed")
        self.numbered(20)
        variables = os.environ | {"XDG_CACHE_HOME": str(Path.cwd())}
        self.attempt("gst-inspect-1.0 nvh264enc", env=variables)  # Its registry now says that there is none.
        for element in (
            "nvh264enc",
            "nvh265enc",
            "nvh264enc bframes=3 rc-lookahead=6 b-adapt=true rc-mode=cbr bitrate=400",
        ):
            with self.subTest(element):
                source = "filesrc location=in.y4m ! y4mdec ! videoconvert ! video/x-raw,format=NV12"
                self.run_with(
                    "gst-launch-1.0 -q",
                    source,
                    "!",
                    element,
                    f"! {element[2:6]}parse ! mp4mux ! filesink location=out.mp4",
                    env=variables,
                )
                self.assert_has_frames("out.mp4", range(20))

    def test_ffmpeg_s_options_reach_the_stream(self):
        self.numbered(12)
        options = "-profile:v high -level 4.1 -aspect 2:1 -colorspace bt709 -color_range pc -bf 0 -g 100"
        self.run_with(
            "ffmpeg -nostdin -v error -i in.y4m -c:v h264_nvenc", options, "-force_key_frames 0.2 out.h264"
        )
        stream = self.probe("out.h264")
        self.assertEqual(
            [
                stream[key]
                for key in ("profile", "level", "sample_aspect_ratio", "color_space", "color_range")
            ],
            ["High", 41, "3:2", "bt709", "pc"],
        )
        self.assertEqual(Fraction(stream["r_frame_rate"]), 25)
        frames = self.describe("out.h264", "-show_frames")["frames"]
        self.assertEqual([n for n, frame in enumerate(frames) if frame["key_frame"]], [0, 5])
        self.assertFalse(any(frame["interlaced_frame"] for frame in frames))

    def test_a_constant_rate_keeps_to_the_hrd_that_it_declares(self):
        self.noise(30, WIDTH, HEIGHT)
        options = "-vf tpad=30:stop=20 -rc cbr -b:v 150k -bufsize 30k -g 12 -bf 3 -b_ref_mode middle -rc-lookahead 4"
        self.run_with("ffmpeg -nostdin -v error -i noise.y4m -c:v h264_nvenc", options, "out.h264")
        trace = self.succeed("ffmpeg -i out.h264 -c copy -bsf:v trace_headers -f null -").stderr.decode()
        if "bit_rate_value_minus1" not in trace:
            raise unittest.SkipTest("this FFmpeg asks for no buffering periods")

        def values(name):
            return [int(value) for value in re.findall(rf" {name}(?:\[0\])? +[01]+ = (\d+)", trace)]

        rate, size = (
            64 * (values("bit_rate_value_minus1")[0] + 1),
            16 * (values("cpb_size_value_minus1")[0] + 1),
        )
        self.assertEqual((rate, size, values("cbr_flag")[0]), (149_952, 30_000, 1))
        packets = self.describe("out.h264", "-show_packets")["packets"]
        starts = iter(values("initial_cpb_removal_delay"))
        # C.1: when each unit has arrived, is removed and is shown, in seconds.
        arrived, period, shown = 0, None, []
        for packet, ticks, wait in zip(
            packets, values("cpb_removal_delay"), values("dpb_output_delay"), strict=True
        ):
            lead = next(starts) / 90_000 if "K" in packet["flags"] else None
            removed = lead if period is None else period + ticks / 50
            if "K" in packet["flags"]:
                self.assertAlmostEqual(lead, removed - arrived, delta=1 / 90_000)
                period = removed
            self.assertLessEqual((removed - arrived) * rate, size + 1e-3)
            arrived += 8 * int(packet["size"]) / rate
            self.assertLessEqual(arrived, removed)
            shown.append(removed + wait / 50)
        order = [frame["pkt_pos"] for frame in self.describe("out.h264", "-show_frames")["frames"]]
        for packet, time in zip(packets, shown, strict=True):
            self.assertAlmostEqual(time, shown[0] + order.index(packet["pos"]) / 25)

    def test_ffmpeg_says_what_is_refused(self):
        self.numbered(2)
        for options, reason in (
            ("hevc_nvenc -pix_fmt yuv444p", "No capable devices"),
            ("h264_nvenc -pix_fmt p010le", "No capable devices"),
            ("h264_nvenc -pix_fmt yuv444p", "No capable devices"),
            ("h264_nvenc -qp_cb_offset 2", "vpipe has no choice of chroma QP offsets"),
            ("h264_nvenc -s 63x48", "even width"),
        ):
            done = self.attempt(
                program(self.launcher[0]),
                *self.launcher[1:],
                "ffmpeg -nostdin -i in.y4m -c:v",
                options,
                "-f null -",
            )
            self.assertEqual(done.returncode != 0 and reason in done.stderr.decode(), True, done.stderr)


class OnGpu(Emulated):
    launcher = ("vpipe-run", "--force")

    def setUp(self):
        super().setUp()
        if b"would run: the GPU encoder" not in self.succeed(program("vpipe"), "--info").stdout:
            raise unittest.SkipTest("there is no GPU")

    def test_nvdec_s_frames_stay_on_the_gpu(self):
        self.numbered(30)
        self.ffmpeg("-i in.y4m -c:v libx264 -crf 10 in.mp4")
        decoding = "-hwaccel cuda -hwaccel_output_format cuda -i in.mp4"
        self.run_with(
            "ffmpeg -nostdin -v error -xerror", decoding, "-c:v h264_nvenc -preset p4 -cq 18 out.mp4"
        )
        self.assert_has_frames("out.mp4", range(30))
