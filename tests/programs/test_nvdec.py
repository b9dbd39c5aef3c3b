"""NVDEC gives the CPU's pictures. These need a GPU that has it."""

import subprocess
import unittest
from pathlib import Path

from harness import SEED, ProgramTest, program


class Nvdec(ProgramTest):
    engine = ("vpipe", "--summary summary.json")

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        if b"would run: the GPU encoder" not in subprocess.check_output([program("vpipe"), "--info"]):
            raise unittest.SkipTest("there is no usable GPU")

    def same_as_cpu(self, source: object, decoder: str = "nvdec", options: str = "") -> int:
        """Returns how many frames NVDEC decoded."""
        self.vpipe(source, options, "--decoder cpu -o cpu.mp4")
        errors = self.summary()["decode_errors"]
        self.vpipe(source, options, "-o out.mp4 --decoder", decoder)
        self.assertTrue(Path("out.mp4").read_bytes() == Path("cpu.mp4").read_bytes())
        self.assertEqual(self.summary()["decode_errors"], errors)
        return int(self.summary()["nvdec_frames"])

    def test_frames_are_the_same_on_the_device_and_back_on_the_host(self) -> None:
        crop = "-bsf:v h264_metadata=crop_left=6:crop_top=4"
        source = self.pattern("in.h264", 30, "352x288", f"-c:v libx264 {crop}")
        for options in ("", "--size 200x100", "--encoder libx264"):
            with self.subTest(options):
                self.assertEqual(self.same_as_cpu(source, options=options), 30)

    def test_what_nvdec_cannot_decode_goes_to_the_cpu(self) -> None:
        cases = (
            ("352x288", "-c:v mpeg4"),
            ("352x288", "-c:v libx264 -pix_fmt yuv444p"),
            ("32x16", "-c:v libx264"),
        )
        for size, options in cases:
            with self.subTest(options, size=size):
                self.assertEqual(self.same_as_cpu(self.pattern("in.mkv", 20, size, options)), 0)
                self.assertIn(b"decoded on the CPU", self.vpipe("in.mkv --decoder nvdec -o out.mp4").stderr)

    def test_a_stream_that_changes_its_size_is_followed(self) -> None:
        sizes = ("352x288", "640x360", "352x288")
        Path("in.h264").write_bytes(
            b"".join(self.pattern("part.h264", 9, size, "-c:v libx264").read_bytes() for size in sizes)
        )
        self.assertEqual(self.same_as_cpu("in.h264"), 27)

    def test_the_gops_of_a_long_video_are_decoded_side_by_side(self) -> None:
        for name in ("in.mp4", "in.ts"):
            with self.subTest(name, seed=SEED):
                gop = self.random.randint(20, 120)
                self.pattern(name, 1200, "1280x720", f"-c:v libx264 -preset superfast -g {gop}")
                self.assertGreater(self.same_as_cpu(name, "auto"), 200)

    def test_a_hole_inside_a_picture_is_counted(self) -> None:
        source = self.pattern("in.mp4", 1200, "1280x720", "-c:v libx264 -preset superfast -g 60 -bf 0")
        packet = self.describe(source, "-show_packets")["packets"][600]
        middle = int(packet["pos"]) + int(packet["size"]) // 2
        data = source.read_bytes()
        source.write_bytes(data[:middle] + bytes(512) + data[middle + 512 :])
        for decoder in ("auto", "nvdec"):
            self.assertIn(b"damaged", self.vpipe(source, "-o out.mp4 --decoder", decoder).stderr)
            self.assertEqual(self.summary()["frames_out"], 1200)

    def test_files_that_share_decoders_have_the_bytes_of_a_run_alone(self) -> None:
        sources = [
            self.pattern(f"{n}.mp4", 12 + n, f"1280x{532 - 2 * (n % 2)}", "-c:v libx264") for n in range(4)
        ]
        self.vpipe(*sources * 4, "-o out/{n}.mp4 --jobs 4 --decoder nvdec")
        self.assertEqual(self.summary()["nvdec_frames"], self.summary()["frames_out"])
        for n, source in enumerate(sources):
            self.vpipe(source, "--decoder cpu -o alone.mp4")
            self.assertTrue(
                {Path(f"out/{n + 4 * i}.mp4").read_bytes() for i in range(4)}
                == {Path("alone.mp4").read_bytes()}
            )

    def test_a_decoder_goes_on_with_files_whose_picture_parameters_differ(self) -> None:
        kinds = ("-crf 18", "-crf 35", "-coder cavlc", "-x264-params cqm=jvt", "-refs 6", "-r 50", "-crf 27")
        sources = [
            self.pattern(f"{n}.mp4", 12 + n, "1280x532", f"-c:v libx264 {kind}")
            for n, kind in enumerate(kinds)
        ]
        order = [self.random.randrange(len(kinds)) for _ in range(24)]
        for source in sources:
            self.vpipe(source, "--decoder cpu -o", f"alone-{source.name}")
        self.vpipe(*(sources[n] for n in order), "-o out/{n}.mp4 --jobs 2 --decoder nvdec")
        self.assertEqual(self.summary()["nvdec_frames"], self.summary()["frames_out"])
        self.assertEqual(self.summary()["decode_errors"], 0)
        for place, n in enumerate(order):
            with self.subTest(kinds[n], seed=SEED):
                self.assertTrue(Path(f"out/{place}.mp4").read_bytes() == Path(f"alone-{n}.mp4").read_bytes())
