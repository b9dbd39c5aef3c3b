"""The scripts that measure and draw vpipe's rate-distortion curves and speed beside x264's."""

import json
import math
import sys
from pathlib import Path
from xml.etree import ElementTree

from harness import ProgramTest, picture_bytes, program

TOOLS = Path(__file__).resolve().parents[2] / "tools/measure"
MEASURE = (Path(sys.executable), TOOLS / "measure_curves.py", "--psnr-only")
X264 = ["x264 veryfast", "x264 medium", "x264 veryslow"]
VPIPE = ["vpipe ultrafast", "vpipe fast", "vpipe medium", "vpipe slow"]


class Measuring(ProgramTest):
    def assert_point(self, point: list[float], stream: bytes, frames: int) -> None:
        """Of in.y4m, which is 32x32."""
        Path("point.h264").write_bytes(stream)
        decoded = self.decode("point.h264")
        self.assertEqual(len(decoded), frames * picture_bytes(32, 32))
        errors = [0, 0, 0]
        for at, (a, b) in enumerate(zip(self.decode("in.y4m"), decoded, strict=False)):
            errors[max(at % picture_bytes(32, 32) // 256 - 3, 0)] += (a - b) ** 2
        y, u, v = (10 * math.log10(255**2 * n * frames / e) for n, e in zip((1024, 256, 256), errors))
        self.assertAlmostEqual(point[1], (6 * y + u + v) / 8, delta=0.001)
        size = len(self.ffmpeg("-i point.h264 -c copy -bsf:v filter_units=remove_types=6 -f h264 -"))
        self.assertAlmostEqual(point[0] * 1000 / 8 * frames / 30, size, delta=2)

    def test_x264_is_measured_once_and_vpipe_is_added(self) -> None:
        self.ffmpeg("-f lavfi -i testsrc2=size=32x32:rate=30 -frames:v 5 in.y4m")
        self.succeed(*MEASURE, "f.json --frames 3 in.y4m --x264-only --jobs 2 --vpipe absent")
        results = self.summary("f.json")
        clip = results["clips"]["in"]
        self.assertEqual((clip["size"], clip["frames"], list(clip["curves"])), ("32x32", 3, X264))
        x264 = "-c:v libx264 -threads 1 -x264-params cpu-independent=1 -preset veryslow -tune psnr -crf 27"
        stream = self.ffmpeg("-i in.y4m -frames:v 3", x264, "-f h264 -")
        self.assert_point(clip["curves"]["x264 veryslow"][1], stream, 3)

        clip["curves"]["x264 medium"] = "kept"
        clip["vmaf_curves"] = {"x264 medium": "kept", "vpipe fast": "of an older build"}
        Path("f.json").write_text(json.dumps(results))
        programs = ("--vpipe", program("vpipe-emulated"), "--bench", program("vpipe-bench-emulated"))
        self.succeed(*MEASURE, "f.json in.y4m --frames 3 --jobs 2 --speed in.y4m --speed-frames 6", *programs)
        results = self.summary("f.json")
        curves = results["clips"]["in"]["curves"]
        self.assertEqual((list(curves), curves["x264 medium"]), (X264 + VPIPE, "kept"))
        self.assertEqual(results["clips"]["in"]["vmaf_curves"], {"x264 medium": "kept"})
        ours = self.succeed(programs[1], "in.y4m -o - --frames 3 --preset fast --tune psnr --crf 32").stdout
        self.assert_point(curves["vpipe fast"][2], ours, 3)
        self.assertEqual(list(results["speed"]["fps"]), VPIPE + X264)
        self.assertGreater(min(results["speed"]["fps"].values()), 0)

    def test_a_file_of_something_else_is_left_alone(self) -> None:
        other = json.dumps({"clips": {"noise": {"size": "32x32", "frames": 9, "curves": {}}}})
        for text, reason in ((other, b"9 frames of 32x32, not 2"), ("[]", b"not a file of measurements")):
            Path("f.json").write_text(text)
            done = self.attempt(*MEASURE, "f.json", self.noise(2), "--x264-only")
            self.assertEqual((done.returncode, Path("f.json").read_text()), (1, text))
            self.assertIn(reason, done.stderr)


class Drawing(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.draw = (self.python_with("matplotlib"), TOOLS / "draw_curves.py", "f.json .")

    def texts(self, name: str) -> set[str | None]:
        return {element.text for element in ElementTree.parse(name).iterfind(".//{*}text")}

    def curves(self, slow: float) -> dict[str, object]:
        """vpipe slow needs that many times the bits of x264 medium."""
        factors = dict(zip(X264 + VPIPE, (1.25, 1, 0.9, 1.2, 1.1, 0.95, slow), strict=True))
        return {name: [(f * 100 * 2**i, 30 + 3 * i) for i in range(4)] for name, f in factors.items()}

    def test_the_plots_show_each_clip_and_the_mean_bd_rate(self) -> None:
        def clip(slow: float) -> dict[str, object]:
            return {"size": "64x48", "frames": 9, "curves": self.curves(slow)}

        results: dict[str, object] = {"clips": {"grass": clip(0.64), "sky": clip(1)}}
        Path("f.json").write_text(json.dumps(results))
        self.assertIn(b"lacks 'speed'", self.attempt(*self.draw).stderr)

        fps = dict(zip(X264 + VPIPE, (200, 90, 15, 8000, 4000, 1500, 400), strict=True))
        results["speed"] = {"clip": "sky", "size": "64x48", "fps": fps}
        Path("f.json").write_text(json.dumps(results))
        self.assertIn(b"VMAF-NEG is not drawn", self.succeed(*self.draw).stdout)
        self.assertLessEqual({"grass", "sky", *X264, *VPIPE}, self.texts("rd-curves.svg"))
        self.assertLessEqual({"200 fps, +25.0%", "400 fps, -20.0%", *X264, *VPIPE}, self.texts("speed.svg"))

    def test_vmaf_stands_beside_psnr_against_any_anchor(self) -> None:
        clip = {"size": "64x48", "frames": 9, "curves": self.curves(0.81), "vmaf_curves": self.curves(0.72)}
        fps = {key: dict.fromkeys(X264 + VPIPE, n) for key, n in (("fps", 400), ("vmaf_fps", 300))}
        speed = {"clip": "sky", "size": "64x48", **fps}
        Path("f.json").write_text(json.dumps({"clips": {"sky": clip}, "speed": speed}))
        table = self.succeed(*self.draw, "--x264-preset veryslow").stdout.decode()
        self.assertRegex(table, r"(?s)VMAF-NEG against x264 veryslow.*at worst +-20.0% \(sky\)")
        self.assertLessEqual({"400 fps, -10.0%", "300 fps, -20.0%"}, self.texts("speed.svg"))
        self.assertLessEqual({"sky", *X264, *VPIPE}, self.texts("rd-curves-vmaf.svg"))
