"""Ten bits, HDR and lossless from the command line, with libx265 and with our encoder."""

import json
import struct
from pathlib import Path

from harness import EMULATED, ProgramTest, program

HEVC = "--codec hevc --preset fast"
GRADING = (
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,300"
)
SAMPLES = 64 * 48


def grading_of(described):
    said = {key: value for data in described.get("side_data_list", []) for key, value in data.items()}
    if "red_x" not in said:
        return None
    ratios = (said[key].split("/") for key in ("red_x", "green_y", "max_luminance", "min_luminance"))
    return [round(int(a) / int(b), 4) for a, b in ratios] + [said["max_content"], said["max_average"]]


class Depth(ProgramTest):
    def hdr(self, transfer="smpte2084"):
        tags = f"-color_primaries bt2020 -colorspace bt2020nc -color_trc {transfer}"
        return self.pattern(
            "hdr.mp4",
            3,
            options=f"-pix_fmt yuv420p10le {tags} -c:v libx265 -x265-params log-level=none:{GRADING}",
        )

    def raw(self, pixels, samples, largest):
        """Three frames of noise that reaches both ends of the range. Returns the arguments that read them."""
        values = [0, largest, *(self.random.randint(0, largest) for _ in range(3 * samples - 2))]
        Path("in.raw").write_bytes(struct.pack(f"<{len(values)}{'H' if largest > 255 else 'B'}", *values))
        return f"in.raw --input-size 64x48 --input-format {pixels}"

    def test_hevc_keeps_the_depth_of_its_input_unless_another_is_asked_for(self):
        for pixels, options, wanted in (
            ("yuv420p", "", "Main"),
            ("yuv420p", "--bit-depth 10", "Main 10"),
            ("yuv420p10le", "", "Main 10"),
            ("yuv444p12le", "", "Main 10"),
            ("yuv420p10le", "--bit-depth 8", "Main"),
        ):
            with self.subTest(pixels, options=options):
                source = self.pattern("in.mkv", 2, options=f"-c:v ffv1 -pix_fmt {pixels}")
                self.vpipe(source, HEVC, options, "--recon recon.y4m --thumbnail still.png -o out.mp4")
                self.assertEqual(self.probe("out.mp4")["profile"], wanted)
                self.assertEqual(self.decode("out.mp4"), self.decode("recon.y4m"))
                self.assertEqual(self.probe("still.png")["width"], 64)

    def test_hdr_stays_hdr_in_the_stream_and_in_the_container(self):
        grading = [0.68, 0.69, 1000, 0.005, 900, 300]
        for transfer, live in (("smpte2084", ""), ("arib-std-b67", ""), ("smpte2084", "--realtime")):
            self.vpipe(
                self.hdr(transfer), HEVC, live, "-y -o", Path(f"a{live}.mp4"), "-o", Path(f"a{live}.mkv")
            )
            for name in (f"a{live}.mp4", f"a{live}.mkv"):
                with self.subTest(name, transfer=transfer):
                    stream, frame = self.probe(name), self.describe(name, "-show_frames")["frames"][0]
                    tags = [
                        stream[key] for key in ("pix_fmt", "color_transfer", "color_primaries", "color_space")
                    ]
                    self.assertEqual(tags, ["yuv420p10le", transfer, "bt2020", "bt2020nc"])
                    self.assertEqual((grading_of(stream), grading_of(frame)), (grading, grading))

    def test_hdr_is_tone_mapped_on_request_and_with_eight_bits(self):
        for options, pixels in (("--hdr tonemap", "yuv420p10le"), ("--bit-depth 8", "yuv420p")):
            self.vpipe(self.hdr(), HEVC, options, "-o out.mp4")
            stream, frame = self.probe("out.mp4"), self.describe("out.mp4", "-show_frames")["frames"][0]
            self.assertEqual((stream["pix_fmt"], stream["color_transfer"]), (pixels, "bt709"))
            self.assertEqual((grading_of(stream), grading_of(frame)), (None, None))

    def test_a_master_playlist_says_that_it_is_hdr(self):
        self.vpipe(self.hdr(), HEVC, "--ladder 48p,32p -o out.m3u8")
        self.assertRegex(
            Path("out.m3u8").read_text(), r'(?s)(CODECS="hvc1\.2\.4\.[^"]*",VIDEO-RANGE=PQ\n.*){2}'
        )

    def test_lossless_gives_back_every_sample(self):
        for pixels, samples, largest, options in (
            ("yuv420p", SAMPLES * 3 // 2, 255, ""),
            ("yuvj420p", SAMPLES * 3 // 2, 255, "--low-latency"),
            ("yuv420p10le", SAMPLES * 3 // 2, 1023, ""),
            ("gray", SAMPLES, 255, ""),
            ("gray10le", SAMPLES, 1023, ""),
            ("gray12le", SAMPLES, 4095, "--stats stats.csv"),
            ("gray16le", SAMPLES, 4095, ""),
            ("gray16le", SAMPLES, 1023, "--bit-depth 10"),
        ):
            with self.subTest(pixels, options=options):
                self.vpipe(self.raw(pixels, samples, largest), HEVC, "--lossless", options, "-o out.mp4")
                self.assertEqual(self.decode("out.mp4"), Path("in.raw").read_bytes())

    def test_lossless_refuses_an_input_that_would_change(self):
        for reason, pixels, samples, largest, options in (
            ("rgb24", "rgb24", 3 * SAMPLES, 255, ""),
            ("yuv444p", "yuv444p", 3 * SAMPLES, 255, ""),
            ("frame \\d+.*(4096|12 bits)", "gray16le", SAMPLES, 4096, ""),
            ("depth", "yuv420p10le", SAMPLES * 3 // 2, 1023, "--bit-depth 8"),
        ):
            with self.subTest(reason):
                source = self.raw(pixels, samples, largest)
                done = self.attempt(*self.command(), source, HEVC, "--lossless", options, "-o out.mp4")
                self.assertRegex(done.stderr.decode(), f"error: .*({reason})")
                self.assertEqual(list(self.files()), ["in.raw"])

    def test_options_that_contradict_each_other_name_the_way(self):
        source = self.noise(2)
        for reason, options in (
            ("--codec hevc", "--lossless"),
            ("--bit-depth 10 needs --codec hevc", "--bit-depth 10"),
            (r"--bit-depth takes 8\|10\|12", f"{HEVC} --bit-depth 9"),
            ("12 for lossless grey", f"{HEVC} --bit-depth 12"),
            ("--lossless .* --crf", f"{HEVC} --lossless --crf 10"),
            ("--lossless .* --size", f"{HEVC} --lossless --size 16x16"),
            ("--hdr tonemap", f"{HEVC} --lossless --hdr tonemap"),
            ("--timestamp .* --lossless", f"{HEVC} --lossless --realtime --timestamp"),
        ):
            with self.subTest(options):
                self.assert_fails(reason, *self.command(), source, options, "-o out.mp4", status=2)

    def test_the_benchmark_takes_the_depth_and_lossless(self):
        bench = (program(self.engine[0].replace("vpipe", "vpipe-bench")), "encode", self.engine[1])
        done = self.succeed(*bench, self.raw("gray12le", SAMPLES, 4095), "--lossless -o out.hevc")
        self.assertEqual(json.loads(done.stdout)["frames"], 3)
        self.assertEqual(self.decode("out.hevc"), Path("in.raw").read_bytes())


class OurDepth(Depth):
    engine = EMULATED
