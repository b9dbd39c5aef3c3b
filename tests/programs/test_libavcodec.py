"""Encoding with no GPU, and the reports on it."""

import math
import os
import re
from pathlib import Path

from harness import SEED, ProgramTest, picture_bytes, program

GPU_COLUMNS = ("gpu_us", "gpu_utilization", "decide_us", "reconstruct_us", "deblock_us", "entropy_us")


class Libavcodec(ProgramTest):
    def x264_options(self, arguments: str) -> dict[str, str]:
        """x264 writes the options that it ran with into the stream."""
        stream = self.vpipe(self.noise(1), "-o - --encoder libx264", arguments).stdout
        return dict(re.findall(r" (\w+)=([\w.:]+)", stream.decode("latin-1")))

    def test_settings_reach_x264(self) -> None:
        cases = {
            "": {"crf": "23.0", "keyint": "250", "subme": "7", "8x8dct": "1", "psy": "1", "bframes": "3"},
            "--preset fast --qp 31 --gop 12": {"subme": "2", "qp": "31", "keyint": "12"},
            "--preset ultrafast": {"subme": "1", "cabac": "1"},
            "--preset slow --profile main": {"subme": "8", "8x8dct": "0", "cabac": "1"},
            "--low-latency --tune psnr": {"bframes": "0", "psy": "0"},
            "--profile baseline --qp 0": {"cabac": "0", "qp": "1"},
            "--crf 18.5 --bframes 16": {"rc": "crf", "crf": "18.5", "bframes": "16"},
            "--crf 51 --bframes 0": {"crf": "51.0", "bframes": "0", "cabac": "1"},
            "--qp 26 --bframes 5": {"rc": "cqp", "qp": "26", "bframes": "5"},
            "--profile baseline --low-latency --bframes 0": {"crf": "23.0", "bframes": "0"},
        }
        for arguments, expected in cases.items():
            with self.subTest(arguments):
                options = self.x264_options(arguments)
                self.assertEqual({key: options[key] for key in expected}, expected)

    def test_x264_is_never_lossless_and_says_so(self) -> None:
        for arguments, note in (("--crf 0", b"CRF 1:"), ("--crf 0.9", b"CRF 1:"), ("--qp 0", b"QP 1:")):
            with self.subTest(arguments):
                self.assertIn(note, self.vpipe(self.noise(2), "-o out.h264", arguments).stderr)
                self.assertEqual(self.probe("out.h264")["profile"], "High")
        self.assertNotIn(b"lossless", self.vpipe("noise.y4m -o out.h264 --crf 1").stderr)

    def test_sizes_fall_as_crf_rises(self) -> None:
        source = self.pattern("in.y4m", 20, "176x144")
        sizes = [len(self.vpipe(source, "-o - --crf", crf).stdout) for crf in (10, 22, 22.5, 23, 37, 51)]
        self.assertEqual(sizes, sorted(set(sizes), reverse=True))
        self.assertEqual(self.vpipe(source, "-o -").stdout, self.vpipe(source, "-o - --crf 23").stdout)

    def test_the_bytes_do_not_depend_on_what_the_heap_held(self) -> None:
        """glibc fills new memory as told. x264's AVX-512 code would read some of it at this width."""
        source = self.pattern("in.y4m", 20, "176x144")
        heaps = [{**os.environ, "MALLOC_PERTURB_": fill} for fill in ("0", "85", "170")]
        for mode in ("--crf 23", "--bitrate 200k", "--qp 26", "--low-latency"):
            with self.subTest(mode):
                streams = {self.vpipe(source, "-o -", mode, env=heap).stdout for heap in heaps}
                self.assertEqual(len(streams), 1)

    def test_bframes_is_the_longest_run(self) -> None:
        self.ffmpeg("-f lavfi -i smptebars=size=64x48 -frames:v 30 still.y4m")
        for bframes in (0, 1, 2, 7):
            with self.subTest(bframes):
                self.vpipe("still.y4m -o out.mp4 --bframes", bframes)
                frames = self.describe("out.mp4", "-show_frames")["frames"]
                runs = re.split("[IP]", "".join(frame["pict_type"] for frame in frames))
                self.assertEqual(max(map(len, runs)), bframes)
                self.assertEqual(self.frame_times("out.mp4"), [round(n / 25, 3) for n in range(30)])

    def test_openh264_says_what_it_cannot_honour(self) -> None:
        source = self.pattern("in.y4m")
        fixed = self.attempt(*self.command(), source, "-o - --encoder libopenh264 --qp 33")
        if b"no H.264 encoder named" in fixed.stderr:
            self.skipTest("this FFmpeg has no libopenh264")
        done = self.vpipe(source, "-o - --encoder libopenh264 --crf 30 --bframes 2")
        self.assertRegex(done.stderr, rb"--crf becomes --qp 33\n.*--bframes has no effect")
        self.assertEqual(done.stdout, fixed.stdout)

    def test_the_reconstruction_is_what_a_decoder_shows(self) -> None:
        source = self.pattern("in.y4m", 30, "66x50")
        for _ in range(6):
            frames, pick = self.random.randint(1, 30), self.random.choice
            profile = pick(("baseline", "main", "high"))
            order = pick(
                ("", "--low-latency", f"--bframes {0 if profile == 'baseline' else pick(range(17))}")
            )
            arguments = (
                f"--frames {frames} {pick(('--qp', '--crf'))} {pick(range(52))} --gop {pick((1, 7, 250))}"
                f" --denoise {pick((0, 5))} --profile {profile} {order}"
            )
            with self.subTest(arguments, seed=SEED):
                self.vpipe(source, "-o out.h264 --recon recon.y4m", arguments)
                self.assertEqual(len(self.recon()), frames * picture_bytes(66, 50))
                self.assertEqual(self.recon(), self.decode("out.h264"))

    def test_reports_describe_the_stream_and_do_not_change_it(self) -> None:
        source = self.pattern("in.y4m", 20)
        self.vpipe(source, "-o out.h264 --qp 30 --stats stats.csv --summary summary.json")
        stream, rows = Path("out.h264").read_bytes(), self.stats()
        self.assertEqual(stream, self.vpipe(source, "-o - --qp 30").stdout)
        self.assertEqual(sum(int(row["bytes"]) for row in rows), len(stream))
        types = self.succeed("ffprobe -show_entries frame=pict_type out.h264").stdout.decode()
        self.assertEqual([row["type"] for row in rows], re.findall(r"pict_type=(.)", types))
        self.assertEqual({(r["type"], r["qp"]) for r in rows if r["type"] != "B"}, {("I", "27"), ("P", "30")})
        for row in rows:
            self.assertEqual(
                tuple(column for column, cell in row.items() if not cell), (*GPU_COLUMNS, "capture_us")
            )

        summary = self.summary()
        self.assertGreater(summary.pop("fps"), 0)
        mean_psnr = sum(float(row["psnr_y"]) for row in rows) / len(rows)
        self.assertAlmostEqual(summary.pop("psnr_y"), mean_psnr, delta=0.001)
        counts = {"frames_in": 20, "frames_out": 20, "frames_dropped": 0, "decode_errors": 0}
        engine = {"encoder": "libx264", "device": "cpu", "gpu_utilization": None, "nvdec_frames": 0}
        expected = {**counts, "bytes": len(stream), "video_bytes": len(stream), **engine}
        self.assertEqual({key: summary[key] for key in expected}, expected)

    def test_reordered_frames_report_their_own_qp(self) -> None:
        self.vpipe(self.pattern("in.y4m", 30, "176x144"), "-o out.h264 --qp 40 --stats stats.csv")
        found = {(row["type"], int(row["qp"])) for row in self.stats()}
        self.assertEqual(found - {("B", 41)}, {("I", 37), ("P", 40), ("B", 42)})

    def test_psnr_is_that_of_the_decoded_frames(self) -> None:
        self.vpipe(self.pattern("in.y4m", 12), "-o out.h264 --stats stats.csv")
        source, decoded, rows = self.decode("in.y4m"), self.decode("out.h264"), self.stats()
        self.assertEqual(len(rows), 12)
        for frame, row in enumerate(rows):
            luma = range(frame * picture_bytes(64, 48), frame * picture_bytes(64, 48) + 64 * 48)
            error = sum((source[at] - decoded[at]) ** 2 for at in luma) / len(luma)
            self.assertAlmostEqual(float(row["psnr_y"]), 10 * math.log10(255**2 / error), delta=0.001)

    def test_denoising_saves_bits_on_noise(self) -> None:
        source = self.pattern("in.y4m", options="-vf noise=alls=12:allf=t")
        plain, filtered = (self.vpipe(source, "-o - --qp 20 --denoise", n).stdout for n in (0, 10))
        self.assertLess(len(filtered), len(plain))

    def test_an_encoder_that_cannot_serve_is_refused(self) -> None:
        for name in ("absent", "mpeg4"):
            reason = f"no H.264 encoder named {name}; it has .*264"
            self.assert_fails(reason, program("vpipe"), self.noise(), "-o out.bin --encoder", name)
        self.assert_fails("libx264rgb", program("vpipe"), "noise.y4m -o out.bin --encoder libx264rgb")
