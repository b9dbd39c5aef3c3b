"""What becomes of each kind of picture, with libavcodec's encoder and with ours."""

import math
from pathlib import Path

from harness import EMULATED, SEED, ProgramTest, picture_bytes, y4m


def psnr(a: bytes, b: bytes) -> float:
    return 10 * math.log10(255**2 * len(a) / max(sum((x - y) ** 2 for x, y in zip(a, b, strict=True)), 1))


def padded(picture: bytes, width: int, height: int) -> bytes:
    rows = [picture[y * width : (y + 1) * width] for y in range(height)]
    rows = [row + row[-1:] * (width % 2) for row in rows]
    return b"".join(rows + rows[-1:] * (height % 2)) + picture[width * height :]


class Pictures(ProgramTest):
    def test_any_size_is_encoded_as_if_its_edge_had_been_repeated(self) -> None:
        sizes = [(1, 1), (2, 2), (321, 241)] + [
            (self.random.randint(1, 70), self.random.randint(1, 70)) for _ in range(4)
        ]
        for width, height in sizes:
            with self.subTest(seed=SEED, width=width, height=height):
                pictures = [self.random.randbytes(picture_bytes(width, height)) for _ in range(2)]
                even = y4m(
                    width + width % 2, height + height % 2, [padded(p, width, height) for p in pictures]
                )
                done = self.vpipe("- -o - --qp 1", input=y4m(width, height, pictures))
                self.assertEqual(done.stdout, self.vpipe("- -o - --qp 1", input=even).stdout)
                self.assertEqual(b"padded" in done.stderr, bool(width % 2 or height % 2))

    def test_rgb_is_converted_with_the_matrix_that_is_tagged(self) -> None:
        Path("red.ppm").write_bytes(b"P6 1280 720 255\n" + b"\xff\0\0" * 1280 * 720)
        self.vpipe("red.ppm -o out.mp4 --qp 1")
        picture = self.decode("out.mp4")
        self.assertEqual((set(picture[:921600]), picture[921600], picture[-1]), ({63}, 102, 240))
        tags = [self.probe("out.mp4")[f"color_{tag}"] for tag in ("space", "primaries", "transfer", "range")]
        self.assertEqual(tags, ["bt709", "bt709", "bt709", "tv"])
        self.assertEqual(self.probe("out.mp4")["chroma_location"], "center")

    def test_white_agrees_with_the_range_tag(self) -> None:
        cases = {
            "-pix_fmt yuvj420p -c:v mjpeg": 255,
            "-pix_fmt yuvj422p -c:v mjpeg": 255,
            "-pix_fmt gray -c:v png": 255,
            "-pix_fmt yuv444p -c:v ffv1": 235,
            "-pix_fmt yuv422p10le -c:v ffv1": 235,
            "-vf scale=out_range=pc -pix_fmt yuv444p -color_range pc -c:v ffv1": 255,
        }
        for options, white in cases.items():
            with self.subTest(options):
                self.generate("in.mkv", "-f lavfi -i color=white:size=32x32 -frames:v 1", options)
                self.vpipe("in.mkv -o out.h264 --qp 1 --recon recon.y4m")
                self.assertAlmostEqual(self.recon()[0], white, delta=1)
                self.assertEqual(self.probe("out.h264").get("color_range") == "pc", white == 255)

    def test_colour_aspect_and_rate_are_carried(self) -> None:
        for transfer, name in (("arib-std-b67", "out.mp4"), ("smpte2084", "out.mkv"), ("bt709", "out.h264")):
            with self.subTest(name):
                self.check_tags(transfer, name)

    def check_tags(self, transfer: str, name: str) -> None:
        tags = f"setsar=4/3,setparams=color_primaries=bt2020:color_trc={transfer}:colorspace=bt2020nc"
        self.pattern("in.mkv", options=f"-vf {tags} -r 30000/1001 -pix_fmt yuv420p10le -c:v ffv1")
        self.assertIn(b"10-bit", self.vpipe("in.mkv --hdr keep -o", name).stderr)
        expected = {
            "sample_aspect_ratio": "4:3",
            "color_primaries": "bt2020",
            "display_aspect_ratio": "16:9",
            "color_transfer": transfer,
            "color_space": "bt2020nc",
            "r_frame_rate": "30000/1001",
            "pix_fmt": "yuv420p",
        }
        stream = self.probe(name)
        self.assertEqual({key: stream[key] for key in expected}, expected)

    def test_a_change_of_size_is_scaled_to_the_first(self) -> None:
        parts = [self.pattern("part.h264", 5, size).read_bytes() for size in ("64x48", "32x32", "64x48")]
        done = self.vpipe("- -o out.h264", input=b"".join(parts))
        self.assertEqual(len(self.decode("out.h264")), 15 * picture_bytes(64, 48))
        self.assertEqual(done.stderr.count(b"scaled to 64x48"), 1)

    def shown(self, name: object, size: str = "iw:ih") -> bytes:
        """The first frame as a player shows it."""
        scale = f"-vf scale={size}:flags=lanczos+accurate_rnd+full_chroma_int,format=rgb24"
        return self.ffmpeg("-i", name, scale, "-frames:v 1 -f rawvideo -")

    def gradient(self, name: str, options: str, size: str = "64x48") -> Path:
        colours = "r=40+170*X/W:g=30+190*Y/H:b=200-150*X*Y/W/H"
        return self.generate(
            name, f"-f lavfi -i color=size={size},format=gbrp,geq={colours} -frames:v 1", options
        )

    def test_every_pixel_format_looks_as_it_did(self) -> None:
        common = "nv12 nv21 yuv422p yuv444p yuyv422 uyvy422 yuv420p10le yuv422p10le yuv444p10le p010le gray"
        rgb = "rgb24 bgr24 rgba bgra argb abgr bgr0 gbrp"
        rare = "yuv411p yuv440p yuv420p12le yuv444p16be yuva444p10le gray16le rgb48le rgb565le gbrp10le"
        for name in f"{common} {rgb} {rare}".split():
            with self.subTest(name):
                raw = f"-f rawvideo -pix_fmt {name} -s 64x48"
                self.gradient("in.raw", raw)
                self.vpipe("in.raw --input-size 64x48 --qp 1 -o out.mp4 --input-format", name)
                source = self.ffmpeg(
                    raw, "-i in.raw -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -"
                )
                self.assertGreater(psnr(self.shown("out.mp4"), source), 38)

    def test_size_scales_and_keeps_the_display_aspect(self) -> None:
        source = self.gradient("in.mkv", "-vf setsar=4/3 -pix_fmt yuv420p -c:v ffv1", "96x72")
        sizes = {"32x18": (32, 18), "64x64": (64, 64), "128x": (128, 72), "x36": (64, 36), "-2:90": (160, 90)}
        for size, (width, height) in sizes.items():
            with self.subTest(size):
                self.vpipe(source, f"--size={size} --qp 1 -o out.mp4")
                stream = self.probe("out.mp4")
                shape = (stream["width"], stream["height"], stream["display_aspect_ratio"])
                self.assertEqual(shape, (width, height, "16:9"))
                self.assertGreater(psnr(self.shown("out.mp4"), self.shown(source, f"{width}:{height}")), 38)

    def test_scaling_across_the_size_at_which_players_guess_another_matrix_states_it(self) -> None:
        self.vpipe(self.noise(1, 1280, 16), "--size 320x4 -o out.mp4")
        self.assertEqual(self.probe("out.mp4")["color_space"], "bt709")

    def test_interlace_is_removed_with_one_frame_for_each(self) -> None:
        def combing(name: str) -> int:
            luma = self.decode(name)[5 * picture_bytes(64, 48) :][: 64 * 48]
            return sum(abs(a - b) for a, b in zip(luma, luma[64:], strict=False))

        bars = "color=size=64x48:rate=50,geq=lum=200*lt(mod(X+4*N\\,32)\\,16)+20:cb=128:cr=128,interlace=lowpass=0"
        self.ffmpeg("-f lavfi -i", bars, "-frames:v 10 -flags +ilme+ildct -c:v mpeg2video -q:v 1 in.ts")
        self.assertIn(b"deinterlaced", self.vpipe("in.ts --qp 10 -o out.mp4").stderr)
        self.vpipe("in.ts --qp 10 -o kept.mp4 --no-deinterlace")
        self.assertLess(combing("out.mp4"), combing("kept.mp4") / 10)
        self.assertEqual(self.frame_times("out.mp4"), [n / 25 for n in range(10)])

    def test_interlace_and_size_may_change_midway(self) -> None:
        kinds = (("64x48", ""), ("64x48", "-flags +ildct"), ("32x32", "-flags +ildct"), ("48x32", ""))
        parts = [self.pattern("part.h264", 4, size, options).read_bytes() for size, options in kinds]
        self.vpipe("- -o out.mp4", input=b"".join(parts))
        self.assertEqual(self.frame_times("out.mp4"), [n / 25 for n in range(16)])

    def test_a_rotation_tag_turns_the_picture_and_is_not_carried(self) -> None:
        def matrix(*corner: int) -> bytes:
            a, b, c, d = (value << 16 for value in corner)
            return b"".join(n.to_bytes(4, "big", signed=True) for n in (a, b, 0, c, d, 0, 0, 0, 1 << 30))

        def luma(name: str) -> list[bytes]:
            picture, stream = self.decode(name), self.probe(name)
            return [picture[y * stream["width"] :][: stream["width"]] for y in range(stream["height"])]

        movie, track = self.gradient("in.mp4", "-pix_fmt yuv420p -vf setsar=2").read_bytes().split(b"tkhd")
        stored = luma("in.mp4")
        turns = [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)] + [
            (0, b, c, 0) for b in (1, -1) for c in (1, -1)
        ]
        for number, (a, b, c, d) in enumerate(turns):
            name = "out.h264" if number % 3 == 0 else "out.mp4"
            with self.subTest(name, matrix=(a, b, c, d)):
                Path("in.mp4").write_bytes(
                    movie + b"tkhd" + track.replace(matrix(1, 0, 0, 1), matrix(a, b, c, d))
                )
                self.vpipe("in.mp4 --qp 1 -o", name)
                # ISO 14496-12 says where each point is shown.
                points = sorted(
                    (b * x + d * y, a * x + c * y, stored[y][x]) for y in range(48) for x in range(64)
                )
                self.assertGreater(psnr(b"".join(luma(name)), bytes(level for _, _, level in points)), 45)
                stream = self.probe(name)
                self.assertEqual(
                    (stream["width"], stream["sample_aspect_ratio"]), (64, "2:1") if a else (48, "1:2")
                )
                self.assertNotIn("side_data_list", stream)


class PicturesOnTheGpu(Pictures):
    engine = EMULATED
