"""The BD-rate, on curves with a known answer, and the script that prints it."""

import json
import math
import os
import random
import re
import shutil
import sys
import unittest
from pathlib import Path

from bd_rate import bd_rate, mean_of
from harness import SEED, ProgramTest, program
from metrics import find_libvmaf

TOOLS = Path(__file__).resolve().parents[2] / "tools"
COMPARE = (Path(sys.executable), TOOLS / "compare.py")


class BdRate(unittest.TestCase):
    def test_rates_that_differ_by_a_factor_give_that_factor(self) -> None:
        rng = random.Random(SEED)
        for _ in range(100):
            curve = [(rng.uniform(10, 9000), rng.uniform(25, 50)) for _ in range(rng.randint(2, 6))]
            factor = rng.uniform(0.3, 3)
            scaled = [(rate * factor, quality) for rate, quality in reversed(curve)]
            self.assertAlmostEqual(bd_rate(curve, scaled), 100 * (factor - 1), msg=f"seed {SEED}")

    def test_only_the_common_range_counts(self) -> None:
        # The logarithms differ by (quality - 30) / 20, whose mean from 34 to 42 is 0.4.
        anchor = [(math.exp(q / 5), q) for q in (30, 33, 38, 42)]
        test = [(math.exp(q / 5 + (q - 30) / 20), q) for q in (34, 40, 41, 50)]
        self.assertAlmostEqual(bd_rate(anchor, test), 100 * math.expm1(0.4))

    def test_a_bent_curve_is_followed_between_its_points(self) -> None:
        # The mean of x squared from 2 to 5 is 13; straight lines between the points would give 13.17.
        flat = [(1.0, x) for x in (2, 5)]
        bent = [(math.exp(x * x), x) for x in (2, 3, 4, 5)]
        self.assertAlmostEqual(math.log1p(bd_rate(flat, bent) / 100), 13)

    def test_curves_that_cannot_be_compared_are_refused(self) -> None:
        anchor = [(100.0, 30.0), (200.0, 33.0)]
        for test in (
            [(100, 40), (200, 43)],
            [(100, 31)],
            [(100, 31), (200, 31)],
            [(100, 31), (200, math.inf)],
        ):
            with self.assertRaises(ValueError):
                bd_rate(anchor, test)


class KeyFrames(ProgramTest):
    def test_they_compress_about_as_well_as_those_of_x264(self) -> None:
        def point(*command: object) -> tuple[float, float]:
            self.succeed(*command)
            return self.rd_point("out.h264", "in.y4m")

        vpipe = (program("vpipe-emulated"), "in.y4m -y -o out.h264 --preset fast --gop 1 --tune psnr")
        x264 = "ffmpeg -y -i in.y4m -c:v libx264 -g 1 -tune psnr -bsf:v filter_units=remove_types=6"
        for source in ("mandelbrot", "testsrc2"):
            self.ffmpeg(f"-f lavfi -i {source}=size=256x144 -frames:v 1 -pix_fmt yuv420p in.y4m")
            ours = [point(*vpipe, f"--qp {qp}") for qp in (18, 28, 38)]
            theirs = [point(x264, f"-qp {qp} out.h264") for qp in (18, 28, 38)]
            self.assertLess(bd_rate(theirs, ours), 5, source)


class ScriptTest(ProgramTest):
    def compare(self, *arguments: object, vpipe: str = "vpipe-emulated") -> str:
        # The script must find its modules by itself, and `vpipe` must find no GPU.
        alone = {**os.environ, "PYTHONPATH": "", "CUDA_VISIBLE_DEVICES": ""}
        return self.succeed(*COMPARE, *arguments, "--vpipe", program(vpipe), env=alone).stdout.decode()

    def rows(self, output: str) -> list[list[str]]:
        """The CRF, vpipe's rate and quality, and x264's."""
        return [line.split() for line in output.splitlines() if re.match(r" *\d+ ", line)]

    def bd_rates(self, output: str) -> list[float]:
        return [float(found) for found in re.findall(r"BD-rate.* (\S+)%", output)]


class Script(ScriptTest):
    def test_it_gives_the_figures_of_the_published_curves(self) -> None:
        clip = self.pattern("in.y4m", 4, "32x32")
        measure = (Path(sys.executable), TOOLS / "measure/measure_curves.py")
        self.succeed(*measure, "f.json", clip, "--psnr-only --vpipe", program("vpipe-emulated"))
        curves = json.loads(Path("f.json").read_text())["clips"]["in"]["curves"]
        for options, ours, theirs in (
            ("", curves["vpipe medium"], curves["x264 medium"]),
            ("--preset fast --x264-preset veryfast", curves["vpipe fast"], curves["x264 veryfast"]),
        ):
            output = self.compare(clip, options, "--psnr-only")
            points = zip((22, 27, 32, 37), ours, theirs, strict=True)
            rows = [[str(crf), *(f"{figure:.2f}" for figure in (*a, *b))] for crf, a, b in points]
            self.assertEqual(self.rows(output), rows)
            self.assertEqual(self.bd_rates(output), [round(bd_rate(theirs, ours), 1)])
            self.assertIn("Speed is not measured", output)

    def test_several_clips_get_a_mean_and_the_first_is_timed(self) -> None:
        clips = self.pattern("first.y4m", 3, "64x64"), self.noise(3)
        timing = ("--speed-frames 4 --bench", program("vpipe-bench-emulated"))
        output = self.compare(*clips, "--preset fast --low-latency --scale 32 --psnr-only", *timing)
        *each, mean = self.bd_rates(output)
        self.assertEqual(len(each), 2)
        self.assertAlmostEqual(mean, mean_of(each), delta=0.15)
        self.assertRegex(output, rf"The worst is \w+: \+?{max(each)}%")
        self.assertRegex(output, r"Speed on first, 32x32: vpipe [\d,.]+ fps, x264 [\d,.]+ fps")

    def test_with_no_gpu_x264_is_level_with_itself(self) -> None:
        output = self.compare(
            self.pattern("in.y4m", 20, "128x96"), "--frames 8 --scale 96 --psnr-only", vpipe="vpipe"
        )
        self.assertIn("libx264 on the CPU", output)
        self.assertIn("8 frames of 96x72", output)
        self.assertAlmostEqual(self.bd_rates(output)[0], 0, delta=2)

    def test_it_names_what_is_wrong(self) -> None:
        self.ffmpeg("-f lavfi -i sine=duration=0.1 sound.wav")
        for arguments, status, reason in (
            ("sound.wav", 1, b"sound.wav has no video"),
            ("absent.mp4", 1, b"No such file"),
            ("sound.wav --vpipe absent", 1, b"cannot run"),
            ("sound.wav --vmaf-ffmpeg absent", 1, b"cannot run absent"),
            ("sound.wav --vmaf-ffmpeg true", 1, b"true has no libvmaf"),
            ("sound.wav --preset quick", 2, b"invalid choice"),
            ("sound.wav --scale 33", 2, b"even width"),
        ):
            done = self.attempt(*COMPARE, "--vpipe", program("vpipe"), arguments)
            self.assertEqual(done.returncode, status, arguments)
            self.assertIn(reason, done.stderr)

    def test_with_no_libvmaf_it_gives_psnr_and_says_what_to_do(self) -> None:
        if b" libvmaf " in self.ffmpeg("-filters"):
            self.skipTest("this ffmpeg has libvmaf")
        # A copy has no build/venv beside it, and -S hides this Python's own packages.
        shutil.copytree(TOOLS / "measure", "tools/measure")
        script = (Path(sys.executable), "-E -S", shutil.copy(COMPARE[1], "tools"))
        clip = self.pattern("in.y4m", 2, "32x32")
        output = self.succeed(*script, clip, "--vpipe", program("vpipe")).stdout.decode()
        self.assertRegex(output, "VMAF-NEG is not measured.*--vmaf-ffmpeg.*\n.*pip install imageio-ffmpeg")
        self.assertIn("BD-rate in PSNR", output)


class Vmaf(ScriptTest):
    def setUp(self) -> None:
        super().setUp()
        self.libvmaf = Path(find_libvmaf() or self.skipTest("no FFmpeg has libvmaf"))

    def score(self, *encode: object) -> str:
        """As the script prints it. The command writes out.h264 from in.y4m."""
        self.succeed(*encode)
        graph = "[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]libvmaf=model=version=vmaf_v0.6.1neg"
        log = self.succeed(self.libvmaf, "-nostdin -i out.h264 -i in.y4m -lavfi", graph, "-f null -").stderr
        return f"{float(log.split(b'VMAF score:')[1].split()[0]):.2f}"

    def test_it_is_measured_at_the_default_tunings_by_both_scripts(self) -> None:
        self.ffmpeg("-f lavfi -i testsrc2=size=48x32:rate=30 -frames:v 3 in.y4m")
        named = ("--vmaf-ffmpeg", self.libvmaf)
        output = self.compare("in.y4m --preset fast --x264-preset veryslow", *named)
        self.assertEqual(re.findall(r"BD-rate in (\S+)", output), ["PSNR", "VMAF-NEG"])
        rows = self.rows(output)[4:]
        vpipe = (program("vpipe-emulated"), "in.y4m -y -o out.h264 --preset fast --crf 32")
        x264 = "-c:v libx264 -threads 1 -x264-params cpu-independent=1 -preset veryslow -crf 32"
        self.assertEqual(
            rows[2][2::2], [self.score(*vpipe), self.score("ffmpeg -y -i in.y4m", x264, "out.h264")]
        )

        programs = ("--vpipe", vpipe[0], "--bench", program("vpipe-bench-emulated"))
        measure = (Path(sys.executable), TOOLS / "measure/measure_curves.py")
        self.succeed(*measure, "f.json in.y4m --speed in.y4m --speed-frames 2", *programs, *named)
        results = self.summary("f.json")
        curves = results["clips"]["in"]["vmaf_curves"]
        points = zip(curves["vpipe fast"], curves["x264 veryslow"], strict=True)
        self.assertEqual([row[1:] for row in rows], [[f"{x:.2f}" for x in (*a, *b)] for a, b in points])
        self.assertEqual(list(results["speed"]["vmaf_fps"]), list(results["speed"]["fps"]))

    def test_a_picture_too_small_for_it_keeps_its_psnr(self) -> None:
        output = self.compare(self.pattern("in.y4m", 2, "32x16"), vpipe="vpipe")
        self.assertRegex(output, "(?s)BD-rate in PSNR.*too small for VMAF-NEG")
