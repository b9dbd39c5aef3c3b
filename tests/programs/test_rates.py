"""Bitrates, caps and slices: the options, what the encoders make of them, and compare_rates.py."""

import json
import re
import sys
import unittest
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from buffer_model import Packet, underflows
from compare_rates import MARGIN, MODES, Case, Row, frame_sizes, target_of, vpipe_result, x264_result
from harness import EMULATED, SEED, ProgramTest, picture_bytes, program
from measuring import read_source
from rate_scenes import SCENES, write_scene

COMPARE = (Path(sys.executable), Path(__file__).resolve().parents[2] / "tools/measure/compare_rates.py")
GRAIN = "noise=alls=20:allf=t"
ORDERS = ("", "--low-latency")


class BufferModel(unittest.TestCase):
    def count(self, *packets: tuple[int, int]) -> int:
        """The buffer holds 100 bytes, and gains 10 a second."""
        return underflows([(Fraction(dts), size) for dts, size in packets], maxrate=80, bufsize=800)

    def test_it_starts_nine_tenths_full(self) -> None:
        self.assertEqual((self.count((5, 90)), self.count((5, 91))), (0, 1))

    def test_it_fills_by_the_time_and_no_further_than_its_size(self) -> None:
        self.assertEqual((self.count((0, 90), (3, 30)), self.count((0, 90), (3, 31))), (0, 1))
        self.assertEqual((self.count((0, 0), (60, 100)), self.count((0, 0), (60, 101))), (0, 1))

    def test_one_fault_counts_once(self) -> None:
        self.assertEqual(self.count((0, 500), (1, 10), (2, 11)), 2)


class Options(ProgramTest):
    def test_they_reach_x264(self) -> None:
        cases = {
            "--bitrate 4M": "rc=abr .*bitrate=4000 ",
            "--bitrate 2.5m --maxrate 4000000": "bitrate=2500 .*vbv_maxrate=4000 vbv_bufsize=4000 ",
            "--bitrate 800k --bufsize 200K": "rc=cbr .*bitrate=800 .*vbv_maxrate=800 vbv_bufsize=200 ",
            "--crf 20 --maxrate 0.001G --bufsize .002g": "crf=20.0 .*vbv_maxrate=1000 vbv_bufsize=2000 ",
        }
        for arguments, expected in cases.items():
            with self.subTest(arguments):
                self.assertRegex(self.vpipe(self.noise(1), "-o -", arguments).stdout, expected.encode())

    def test_wrong_ones_are_wrong_usage(self) -> None:
        words = ("M", "4x", "4,5M", "0x10", "0", "-4M", "nan", "inf", "9" * 30)
        cases = {f"--bitrate={word}": "takes a number of bits" for word in words} | {
            "--bitrate 4MB": "may mean bytes",
            "--maxrate fast": "--maxrate takes a number of bits.*not 'fast'",
            "--bitrate 1M --bufsize 1s": "--bufsize takes a number of bits",
            "--bitrate 800": "did you mean 800k",
            "--bitrate 1G": "must be from",
            "--bitrate 1M --crf 20": "give only one",
            "--bitrate 2M --maxrate 1M": "cannot be above",
            "--maxrate 1M --qp 20": "cannot cap",
            "--bufsize 1M": "needs the rate",
            "--slices 0": "must be from 1",
            "--slices 1.5": "whole number",
        }
        for arguments, reason in cases.items():
            with self.subTest(arguments):
                self.assert_fails(reason, *self.command(), "absent.y4m -o out.h264", arguments, status=2)

    def test_slices_are_there(self) -> None:
        source = self.noise(3, 32, 128)
        for order in ORDERS:
            for asked, made in ((2, 2), (3, 3), (200, 8)):
                with self.subTest(order, slices=asked):
                    done = self.vpipe(source, "-o - --slices", asked, order)
                    stream = done.stdout
                    self.assertEqual(b"takes --slices as 8" in done.stderr, made < asked)
                    self.assertEqual(len(re.findall(rb"\0\0\x01[\x01\x21\x41\x65]", stream)), 3 * made)
                    self.assertEqual(len(frame_sizes(stream)), 3)


class RateTest(ProgramTest):
    def packets(self, name: str) -> list[Packet]:
        found = json.loads(self.succeed("ffprobe -of json -show_entries packet=dts_time,size", name).stdout)
        return [(Fraction(packet["dts_time"]), int(packet["size"])) for packet in found["packets"]]


class Holding(RateTest):
    def steady(self) -> Path:
        return self.pattern("in.y4m", 150, "96x64", f"-vf {GRAIN}")

    def uneven(self, name: str) -> Path:
        """Four seconds at 12.5 frames a second, two at 50, and so again."""
        times = "settb=1/1000,setpts=6000*floor(N/150)+20*mod(N\\,150)+60*min(mod(N\\,150)\\,50)"
        timing = "-vsync passthrough -enc_time_base 1/1000"
        return self.pattern(name, 300, "96x64", f"-vf {GRAIN},{times} {timing} -preset ultrafast -crf 10")

    def assert_held(self, source: Path, order: str, seconds: int) -> None:
        def encode(arguments: str) -> list[Packet]:
            done = self.vpipe(source, "-o out.mp4 --preset fast", order, arguments)
            self.assertNotIn(b"went over its", done.stderr)
            return self.packets("out.mp4")

        def bitrate(packets: list[Packet]) -> float:
            return 8 * sum(size for _, size in packets) / seconds

        self.assertAlmostEqual(bitrate(encode("--bitrate 150k")), 150_000, delta=22_000)
        for arguments in ("--bitrate 150k --bufsize 75k", "--crf 10 --maxrate 150k --bufsize 75k"):
            packets = encode(arguments)
            self.assertEqual(underflows(packets, 150_000, 75_000), 0, arguments)
            self.assertGreater(bitrate(packets), 130_000, arguments)

    def test_x264_holds_an_average_and_a_cap(self) -> None:
        source = self.steady()
        for order in ORDERS:
            with self.subTest(order):
                self.assert_held(source, order, seconds=6)

    def test_x264_holds_them_by_the_timestamps(self) -> None:
        for name, order in (("in.mkv", ""), ("in.mp4", "--low-latency")):
            with self.subTest(order):
                self.assert_held(self.uneven(name), order, seconds=12)
                self.assertEqual(self.frame_times("out.mp4"), self.frame_times(name))

    def test_x264_does_not_spend_a_pause_early(self) -> None:
        pauses = f"-vf {GRAIN},setpts=N+25*floor(N/23) -vsync passthrough -preset ultrafast -crf 10"
        done = self.vpipe(self.pattern("in.mp4", 120, "96x64", pauses), "-o out.mp4 --crf 10 --maxrate 100k")
        self.assertIn(b"no B-frames", done.stderr)
        self.assertEqual(underflows(self.packets("out.mp4"), 100_000, 100_000), 0)

    def test_a_raw_stream_keeps_its_frame_rate_and_its_pictures(self) -> None:
        self.ffmpeg("-f lavfi -i testsrc2=size=64x48:rate=30000/1001 -frames:v 12 in.y4m")
        self.vpipe("in.y4m -o out.h264 --bitrate 200k --gop 5 --recon recon.y4m")
        self.assertEqual(self.probe("out.h264")["r_frame_rate"], "30000/1001")
        self.assertEqual(self.recon(), self.decode("out.h264"))

    def test_the_benchmark_counts_its_frames_at_the_frame_rate(self) -> None:
        done = self.succeed(program("vpipe-bench"), "encode --device cpu --bitrate 150k", self.steady())
        self.assertAlmostEqual(8 * json.loads(done.stdout)["bytes"] / 6, 150_000, delta=22_000)

    def test_a_cap_that_is_broken_is_reported_once(self) -> None:
        done = self.vpipe(self.noise(10, 128, 128), "-o out.h264 --bitrate 2k --maxrate 2k")
        self.assertEqual(done.stderr.count(b"libx264 went over its --maxrate, first at frame 0"), 1)

    def test_openh264_gives_every_frame_and_says_what_it_cannot_hold(self) -> None:
        source = self.steady()
        done = self.attempt(*self.command(), source, "-o - --encoder libopenh264 --bitrate 150k")
        if b"no H.264 encoder named" in done.stderr:
            self.skipTest("this FFmpeg has no libopenh264")
        self.assertAlmostEqual(8 * len(done.stdout) / 6, 150_000, delta=30_000)
        done = self.vpipe(self.noise(1, 320, 240), "-o - --encoder libopenh264 --slices 2")
        self.assertEqual(done.stdout.count(b"\0\0\x01\x65"), 2)
        done = self.vpipe(source, "-o - --encoder libopenh264 --bitrate 5k --maxrate 5k")
        self.assertIn(b"may exceed it", done.stderr)
        self.assertEqual(len(frame_sizes(done.stdout)), 150)
        self.assertIn(b"cannot cap", self.vpipe(source, "-o - --encoder libopenh264 --maxrate 1M").stderr)


class HoldingOnTheGpu(RateTest):
    engine = EMULATED

    def test_a_cap_holds_in_every_container_at_a_variable_rate(self) -> None:
        times = "settb=1/1000,setpts=20*N+70*floor(N/4)+900*floor(N/15)"
        self.pattern("in.mkv", 24, options=f"-vf {GRAIN},{times} -vsync passthrough -enc_time_base 1/1000")
        cases = {"out.mp4": "--crf 10", "out.ts": "--bitrate 60k --low-latency", "out.flv": "--bframes 3"}
        for name, arguments in cases.items():
            with self.subTest(name):
                common = "--preset fast --maxrate 60k --bufsize 6k --slices 2 --recon recon.y4m"
                self.vpipe("in.mkv -o", name, common, arguments)
                self.assertEqual(self.decode(name), self.recon())
                self.assertEqual(underflows(self.packets(name), 60_000, 6_000), 0)
                self.assertGreater(underflows(self.packets(name), 30_000, 3_000), 0)

    def test_a_cap_holds_when_the_first_frame_is_shown_for_long(self) -> None:
        self.pattern("in.mp4", 40, options=f"-vf {GRAIN},setpts=N+50*min(N\\,1) -vsync passthrough -crf 10")
        self.vpipe("in.mp4 -o out.mp4 --preset fast --crf 5 --maxrate 30k --bframes 3")
        self.assertEqual(underflows(self.packets("out.mp4"), 30_000, 30_000), 0)

    def test_a_buffer_too_small_for_the_average_gives_a_warning(self) -> None:
        done = self.vpipe(self.noise(1), "-o out.h264 --bitrate 2M --bufsize 20k")
        self.assertIn(b"--bitrate cannot be reached", done.stderr)

    def test_a_cap_too_low_is_refused_and_the_least_gives_a_warning(self) -> None:
        source = self.noise(4, 128, 128)
        wrong = (*self.command(), source, "-o out.h264 --profile baseline --maxrate 1k")
        self.assert_fails("the least is --maxrate", *wrong, status=2)
        least = self.attempt(*wrong).stderr.decode().split("the least is")[1].split("(")[0]
        done = self.vpipe(source, "-o out.h264 --profile baseline", least)
        self.assertEqual(done.stderr.count(b"fits the VBV buffer at no QP"), 1)


class NoFrameIsRuined(ProgramTest):
    engine = EMULATED

    # Every mode once, as a scene and a GOP.
    CASES = (
        ("average", "cuts", 1),
        ("cbr-1s", "text", 24),
        ("cbr-0.25s", "noise", 2),
        ("cbr-frame", "camera", 1),
        ("vbr-2s", "slides", 250),
        ("capped-crf", "scrolling", 12),
        ("average-ll", "text", 24),
        ("cbr-1s-ll", "slides", 20),
        ("cbr-0.25s-ll", "text", 30),
        ("cbr-frame-ll", "cuts", 2),
        ("vbr-2s-ll", "scrolling", 25),
        ("capped-crf-ll", "still", 16),
        ("average-ir", "still", 12),
        ("cbr-1s-ir", "text", 16),
        ("cbr-0.25s-ir", "camera", 8),
        ("cbr-frame-ir", "noise", 20),
        ("vbr-2s-ir", "cuts", 30),
        ("capped-crf-ir", "scrolling", 20),
    )

    def scene(self, name: str, frames: int, width: int = 112, height: int = 64) -> Path:
        write_scene(name, Path(f"{name}.y4m"), width, height, frames, SEED)
        return Path(f"{name}.y4m")

    def frames(self, source: Path, arguments: str, column: str) -> list[float]:
        self.vpipe(source, "-y -o out.h264 --preset fast --stats stats.csv", arguments)
        return [float(row[column]) for row in self.stats()]

    def test_the_worst_frame_and_the_largest_fall_are_near_those_of_x264(self) -> None:
        self.assertEqual([mode for mode, _, _ in self.CASES], list(MODES))
        sources = {name: read_source(name, self.scene(name, 52)) for name in SCENES}
        for mode, name, gop in self.CASES:
            with self.subTest(mode, scene=name, gop=gop, seed=SEED):
                source = sources[name]
                case = Case(source, mode, gop, target_of(source, 28, gop, 0.3, {}))
                ours = vpipe_result(case, program(self.engine[0]), "--encoder=gpu", "--preset=fast")
                row = Row(case, ours, x264_result(source, case.rates(), case.order(), gop, {}))
                self.assertEqual(ours["underflows"], 0)
                self.assertGreaterEqual(row.worst_gain(), -MARGIN, row)
                self.assertGreaterEqual(row.fall_gain(), -MARGIN, row)

    def test_a_key_frame_of_text_gets_most_of_the_buffer(self) -> None:
        for arguments in ("--bitrate 20k --low-latency", "--bitrate 20k", "--crf 20 --low-latency"):
            with self.subTest(arguments, seed=SEED):
                options = f"--maxrate 20k --bufsize 12k --gop 30 {arguments}"
                self.assertGreater(8 * self.frames(self.scene("text", 33), options, "bytes")[30], 8000)

    def test_an_average_keeps_a_still_picture_as_it_was_at_a_key_frame(self) -> None:
        psnrs = self.frames(self.scene("text", 85), "--bitrate 20k --low-latency --gop 40", "psnr_y")
        self.assertLess(max(before - after for before, after in pairwise(psnrs)), MARGIN)

    def test_an_average_with_a_short_gop_ends_as_it_went_on(self) -> None:
        for gop, bitrate in ((1, 60_000), (2, 40_000)):
            with self.subTest(gop=gop, seed=SEED):
                psnrs = self.frames(
                    self.scene("camera", 120, 64, 32), f"--bitrate {bitrate} --gop {gop}", "psnr_y"
                )
                self.assertGreater(min(psnrs[-30:]), min(psnrs[50:80]) - 1.5)
                self.assertAlmostEqual(2 * Path("out.h264").stat().st_size / bitrate, 1, delta=0.05)

    def test_low_latency_refines_a_still_picture(self) -> None:
        for arguments in (
            "--crf 23",
            "--crf 23 --maxrate 100k",
            "--bitrate 60k",
            "--bitrate 60k --bufsize 60k",
        ):
            with self.subTest(arguments, seed=SEED):
                psnrs = self.frames(self.scene("text", 45), f"--low-latency {arguments}", "psnr_y")
                self.assertGreater(psnrs[-1], psnrs[0] + 7)


class Comparing(ProgramTest):
    def test_x264_is_measured_once_and_set_beside_vpipe(self) -> None:
        source = self.pattern("in.y4m", 3, "96x64", f"-vf {GRAIN}")
        common = (*COMPARE, source, "--seconds 0.32 --json f.json --cache raw --modes", MODES[0], MODES[-1])
        self.succeed(*common, "--x264-only --vpipe absent")
        pictures, step = self.decode(source), picture_bytes(96, 64)
        there_and_back = b"".join(pictures[n * step : (n + 1) * step] for n in (0, 1, 2, 1, 0, 1, 2, 1))
        self.assertEqual(self.recon("raw/in-0.32s.y4m"), there_and_back)

        results = self.summary("f.json")
        self.assertEqual(len(results["clips"]["in"]), 3)
        for result in results["clips"]["in"].values():
            result["psnr"] = 99
        Path("f.json").write_text(json.dumps(results))
        table = self.succeed(*common, "--encoder libx264 --vpipe", program("vpipe")).stdout.decode()
        self.assertRegex(
            table, r"\nin +average +250 +\d+( +[\d.]+){2} +0 +0 +[2-4]\d\.\d\d +99\.00( +[\d.]+){4}"
        )
        self.assertRegex(table, r"\ncapped-crf-ir( +-[\d.]+){2}( +\+[\d.]+){2} +0 +0( +[-+][\d.]+){2}\n")
