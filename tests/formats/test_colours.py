"""Light, colour, transparency and shape, from real kinds of file."""

import re
import struct
import zlib
from pathlib import Path

from harness import EMULATED, ProgramTest, picture_bytes

TAGS = ("color_primaries", "color_transfer", "color_space")
ORANGE = (200, 120, 40)
ADOBE = ((0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446))
POWER = b"curv" + struct.pack(">4xIHH", 1, 563, 0)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(colour_type, pixel, *chunks):
    """16x16 of one pixel."""
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16, 16, 8, colour_type, 0, 0, 0))
    rows = zlib.compress((b"\0" + bytes(pixel) * 16) * 16)
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def icc(colorants, curve):
    """A display's profile, with its primaries in XYZ under D50."""
    xyz = [b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(65536 * v) for v in c)) for c in colorants]
    tags = dict(zip((b"rXYZ", b"gXYZ", b"bXYZ", b"rTRC", b"gTRC", b"bTRC"), xyz + [curve] * 3, strict=True))
    table, body = struct.pack(">I", 6), b""
    for name, data in tags.items():
        table += name + struct.pack(">II", 204 + len(body), len(data))
        body += data
    header = struct.pack(">I4xI", 204 + len(body), 0x02100000) + b"mntrRGB XYZ " + bytes(12) + b"acsp"
    return header.ljust(128, b"\0") + table + body


class Colours(ProgramTest):
    def colour_of(self, name, frame=0, x=8, y=8):
        """As a player shows it."""
        convert = "scale=flags=accurate_rnd+full_chroma_int,format=rgb24"
        return tuple(
            self.ffmpeg("-i", name, f"-vf select=eq(n\\,{frame}),{convert},crop=1:1:{x}:{y} -f rawvideo -")[
                :3
            ]
        )

    def assert_shows(self, arguments, colour, within=3, **place):
        done = self.vpipe(arguments, "--qp 1 -o out.mp4")
        shown = self.colour_of("out.mp4", **place)
        self.assertLessEqual(
            max(abs(a - b) for a, b in zip(shown, colour, strict=True)), within, (arguments, shown)
        )
        return done.stderr

    def libavcodec(self):
        version = re.search(rb"libavcodec +(\d+)\. *(\d+)", self.succeed("ffmpeg -version").stdout)
        return tuple(map(int, version.groups()))

    def flat(self, name, options, colour="0xC87828", filters="null"):
        return self.generate(
            name, f"-f lavfi -i color={colour}:s=32x32,format=rgba,{filters} -frames:v 2", options
        )

    def hdr(self, name, transfer, colour, options="-c:v ffv1", nits=203):
        if b"zscale" not in self.ffmpeg("-filters"):
            self.skipTest("this FFmpeg has no zscale")
        to_hdr = f"zscale=tin=bt709:pin=bt709:min=gbr:rin=full:t={transfer}:p=bt2020:m=bt2020nc:r=limited:npl={nits}:agamma=0"
        tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
        return self.flat(name, f"{tags} {options}", colour, f"format=gbrp,{to_hdr},format=yuv420p10le")

    def test_hdr_is_tone_mapped_unless_it_is_kept(self):
        for transfer, within in (("smpte2084", 3), ("arib-std-b67", 5)):
            self.hdr("in.mkv", transfer, "0x6E5032")
            self.assertIn(b"tone-mapped", self.assert_shows("in.mkv", (110, 80, 50), within))
            self.assertEqual([self.probe("out.mp4")[tag] for tag in TAGS], ["bt709"] * 3)
            self.assertIn(b"is kept", self.assert_shows("in.mkv --hdr keep", self.colour_of("in.mkv")))
            self.assertEqual([self.probe("out.mp4")[tag] for tag in TAGS], ["bt2020", transfer, "bt2020nc"])

    def test_the_stated_peak_becomes_white_in_every_frame(self):
        if b"libx265" not in self.ffmpeg("-encoders"):
            self.skipTest("this FFmpeg has no libx265")
        display = "master-display=G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(40000000,1)"
        greys = []
        for tags in ("max-cll=300,100", f"max-cll=300,100:{display}", display):
            self.hdr("in.mp4", "smpte2084", "white", f"-c:v libx265 -x265-params log-level=none:{tags}", 300)
            self.vpipe("in.mp4 --qp 1 -o out.h264")
            greys.append(self.decode("out.h264")[picture_bytes(32, 32)])
        self.assertEqual(greys[:2], [235, 235])
        self.assertIn(greys[2], range(180, 215))

    def test_linear_light_gets_a_curve_but_raw_floats_have_one(self):
        Path("in.raw").write_bytes(struct.pack("<f", 0.18) * 768)
        self.assert_shows("in.raw --input-size 16x16 --input-format gbrpf32le", (46, 46, 46))
        self.ffmpeg("-f rawvideo -pix_fmt gbrpf32le -s 16x16 -i in.raw in.exr")
        self.assert_shows("in.exr", (118, 118, 118))
        self.assertEqual(self.probe("out.mp4")["color_transfer"], "bt709")
        self.assert_shows(self.flat("in.dpx", "-pix_fmt gbrp10le -update 1"), ORANGE)
        # OpenEXR's alpha is premultiplied: 0.18 and half of white are 0.68 of white. FFmpeg 8.1 multiplies it.
        grey = 0.36 if self.libavcodec() >= (62, 28) else 0.18
        Path("in.raw").write_bytes(struct.pack("<f", grey) * 768 + struct.pack("<f", 0.5) * 256)
        self.ffmpeg("-f rawvideo -pix_fmt gbrapf32le -s 16x16 -i in.raw in.exr")
        self.assert_shows("in.exr", (215, 215, 215))

    def test_a_photographs_profile_is_applied_unless_it_is_srgb(self):
        srgb = ((0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141))
        p3 = ((0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841))
        table = b"curv" + struct.pack(">4xI256H", 256, *(round(65535 * (i / 255) ** 2.2) for i in range(256)))
        parts = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
        srgb_curve = b"para" + struct.pack(">4xH2x5i", 3, *(round(65536 * part) for part in parts))
        # These are the colours that Little CMS gives.
        for profile, colour in (
            (icc(srgb, POWER), ORANGE),
            (icc(ADOBE, POWER), (224, 121, 25)),
            (icc(ADOBE, table), (224, 121, 25)),
            (icc(p3, srgb_curve), (213, 115, 0)),
            (icc(p3, srgb_curve)[: self.random.randrange(1, 290)], ORANGE),
        ):
            Path("in.png").write_bytes(png(2, ORANGE, chunk(b"iCCP", b"p\0\0" + zlib.compress(profile))))
            self.assert_shows("in.png", colour)

    def test_alpha_is_laid_over_the_background(self):
        for name, options in (
            ("in.png", "-pix_fmt rgba64be -frames:v 1"),
            ("in.mov", "-c:v qtrle"),
            ("in.mov", "-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le"),
            ("in.mkv", "-c:v ffv1 -pix_fmt yuva420p"),
            ("in.mkv", "-c:v ffv1 -pix_fmt gbrap12le"),
            ("in.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p -lossless 1"),
        ):
            self.flat(name, options, filters="lutrgb=a=102")
            self.assert_shows(name, (233, 201, 169))
        self.assert_shows("in.webm --background #0000ff", (80, 48, 169))

    def test_a_palette_and_grey_may_be_transparent(self):
        for image in (png(4, (0, 0)), png(3, (0,), chunk(b"PLTE", b"\xff\0\0"), chunk(b"tRNS", b"\0"))):
            Path("in.png").write_bytes(image)
            self.assert_shows("in.png", (255, 255, 255))
        self.flat("1.png", "-frames:v 1 -pix_fmt gray")
        Path("2.png").write_bytes(png(4, (0, 0)))
        self.assertNotIn(b"warning", self.assert_shows("%d.png", (255, 255, 255), frame=1))
        self.assert_fails("opaque colour", *self.command(), "in.png -o new.mp4 --background plaid", status=2)

    def require_avif(self):
        if self.libavcodec() < (59, 37) or b"libaom-av1" not in self.succeed("ffmpeg -encoders").stdout:
            self.skipTest("this FFmpeg writes no AVIF")

    def avif(self, colours, alpha, frames):
        """It is clear on the left, and in every other frame on the right too. Its alpha is the larger track."""
        self.require_avif()
        mask = "geq=if(gt(Y\\,24)\\,255*random(0)\\,255*gte(X\\,16)*mod(N+1\\,2))"
        graph = (
            f"color=0xC87828:s=32x32,format=rgb24,format={colours}[out0];"
            f"color=s=32x32,format=gray,{mask},format={alpha}[out1]"
        )
        self.ffmpeg(
            "-f lavfi -i",
            graph,
            "-map 0 -cpu-used 8 -crf 0",
            "-color_range pc" * (colours == "gray"),
            "-frames:v",
            frames,
            "in.avif",
        )

    def test_an_avif_has_its_alpha_in_a_second_track(self):
        for colours, alpha, shown in (
            ("yuv420p", "gray", ORANGE),
            ("yuv444p10le", "gray10le", ORANGE),
            ("gbrp", "gray", ORANGE),
            ("gray", "gray", (135, 135, 135)),
        ):
            with self.subTest(colours):
                self.avif(colours, alpha, 5)
                said = self.assert_shows("in.avif --strict", (255, 255, 255))
                # Later versions of FFmpeg put the poster and its alpha before the two tracks.
                self.assertNotIn(b"video track %d" % (1 if self.libavcodec() < (61, 0) else 3), said)
                self.assert_shows("in.avif", shown, frame=4, x=24)
                self.assert_shows("in.avif --background black", (0, 0, 0), frame=3, x=24)
        self.vpipe("- --qp 1 -o piped.mp4 --background black", input=Path("in.avif").read_bytes())
        self.assertEqual(self.decode("piped.mp4"), self.decode("out.mp4"))

    def test_an_avif_may_be_premultiplied(self):
        self.avif("yuv420p", "gray", 2)
        Path("in.avif").write_bytes(Path("in.avif").read_bytes().replace(b"\x0eauxl", b"\x0eprem"))
        self.assert_shows("in.avif --background black", ORANGE)

    def test_an_avif_is_turned_or_a_warning_says_that_it_is_not(self):
        self.require_avif()
        still = self.generate("in.avif", "-f lavfi -i color=s=64x32 -frames:v 1 -cpu-used 8").read_bytes()
        self.assertNotIn(b"warning", self.vpipe("in.avif -o out.mp4").stderr)
        at = still.index(b"\0\0\0\x13colr")
        turn = b"\0\0\0\x09irot\x01" + b"\0\0\0\x0afree\0\0"
        Path("in.avif").write_bytes(still[:at] + turn + still[at + len(turn) :])
        warned = b"not turned upright" in self.vpipe("in.avif -o out.mp4").stderr
        self.assertEqual(int(self.probe("out.mp4")["width"]), 64 if warned else 32)

    def test_alpha_that_cannot_be_had_is_named(self):
        self.avif("yuv420p", "gray", 1)
        if self.libavcodec() >= (61, 19):
            self.assert_shows("in.avif", (255, 255, 255))
        elif self.libavcodec() < (61, 0):
            self.assertIn(b"transparency is left out", self.assert_shows("in.avif", ORANGE))
            piped = self.vpipe("- -o piped.mp4", input=Path("in.avif").read_bytes())
            self.assertIn(b"transparency is left out", piped.stderr)
        self.avif("yuv420p12le", "gray12le", 2)
        self.assertIn(b"transparency is left out", self.assert_shows("in.avif", ORANGE))

    def test_a_tiff_that_ffmpeg_cannot_decode_is_not_taken_for_black(self):
        uncompressed, as_jpeg = (struct.pack("<HHIH", 259, 3, 1, code) for code in (1, 7))
        for pixels in ("rgb24", "gray", "pal8", "yuv420p"):
            with self.subTest(pixels):
                tiff = self.flat("in.tif", f"-frames:v 1 -pix_fmt {pixels} -compression_algo raw", "black")
                self.assert_shows("in.tif --strict", (0, 0, 0))
                tiff.write_bytes(tiff.read_bytes().replace(uncompressed, as_jpeg))
                done = self.attempt(*self.command(), "in.tif -o new.mp4")
                self.assertEqual(done.returncode, 1)
                self.assertIn(b"compressed as JPEG", done.stderr)

    def test_raw_alpha_counts_only_with_a_background(self):
        Path("in.raw").write_bytes(bytes((*ORANGE, 0)) * 256)
        raw = "in.raw --input-size 16x16 --input-format rgba"
        self.assertIn(b"is ignored", self.assert_shows(raw, ORANGE))
        self.assert_shows(f"{raw} --background Black", (0, 0, 0))
        self.ffmpeg("-f rawvideo -pix_fmt rgba -s 16x16 -i in.raw -c:v rawvideo -pix_fmt bgra in.avi")
        self.assert_shows("in.avi", ORANGE)

    def test_a_change_of_colours_is_followed(self):
        sd = self.flat("a.h264", "-qp 0 -colorspace smpte170m", filters="format=yuv420p")
        hd = self.flat(
            "b.h264", "-qp 0 -colorspace bt709", "0x20C040", "scale=out_color_matrix=bt709,format=yuv420p"
        )
        hdr = self.hdr("c.h264", "smpte2084", "0x6E5032", "-qp 0")
        Path("in.h264").write_bytes(b"".join(part.read_bytes() for part in (sd, hd, hdr)))
        for pace in ("", "--realtime"):
            self.assert_shows(f"in.h264 {pace}", (32, 192, 64), frame=2)
            said = self.assert_shows(f"in.h264 {pace}", (110, 80, 50), frame=4)
            self.assertEqual(
                [said.count(word) for word in (b"colour space", b"tone-mapped", b"10-bit")], [1] * 3
            )

    def test_tags_do_not_outlast_their_part_of_a_stream(self):
        plain = self.flat(
            "a.h264", "-qp 0 -color_range tv -colorspace smpte170m", filters="format=yuv420p"
        ).read_bytes()
        full = self.flat("b.h264", "-qp 0", filters="format=yuvj420p").read_bytes()
        untagged = self.flat("c.h264", "-qp 0", filters="format=yuv420p").read_bytes()
        hdr = self.hdr("d.h264", "smpte2084", "white", "-qp 0").read_bytes()
        for parts in (full + plain, hdr + untagged):
            Path("in.h264").write_bytes(parts)
            self.assert_shows("in.h264", ORANGE, frame=2)

    def test_a_webp_has_its_profile_and_its_orientation(self):
        def riff(kind, body):
            return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)

        def webp(flags, *chunks):
            header = riff(b"VP8X", struct.pack("<I3s3s", flags, b"\x1f", b"\x1f"))
            Path("in.webp").write_bytes(riff(b"RIFF", b"WEBP" + header + b"".join(chunks)))

        left_half = self.flat(
            "a.webp", "-frames:v 1 -lossless 1", filters="crop=16:32:0:0,pad=32:32,format=bgra"
        )
        picture = left_half.read_bytes()[12:]
        frame = riff(b"ANMF", bytes(6) + b"\x1f\0\0" * 2 + b"\x28\0\0\0" + picture)
        webp(0x22, riff(b"ICCP", icc(ADOBE, POWER)), riff(b"ANIM", bytes(6)), frame)
        self.assert_shows("in.webp", (224, 121, 25))
        for code, x, y in ((2, 24, 8), (6, 24, 8), (8, 24, 24)):
            webp(0x08, picture, riff(b"EXIF", b"II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, code, 0)))
            self.assert_shows("in.webp", ORANGE, x=x, y=y)
            self.assertLess(max(self.colour_of("out.mp4", x=8, y=32 - y)), 4)

    def test_a_change_of_shape_is_shown_between_bars(self):
        def part(size, aspect=1):
            white = f"-f lavfi -i color=white:s={size},setsar={aspect} -frames:v 2 -qp 0"
            return self.generate("part.h264", white).read_bytes()

        parts = part("64x32") + part("32x64") + part("32x16") + part("64x32", 2)
        for pace in ("", "--live"):
            done = self.vpipe("- --qp 1 -o out.h264", pace, input=parts)
            self.assertEqual(done.stderr.count(b"between bars"), 1)
            pictures, step = self.decode("out.h264"), picture_bytes(64, 32)
            lumas = [pictures[at : at + 2048] for at in range(0, len(pictures), step)]
            shapes = {
                (sum(v > 128 for v in luma[1024:1088]), sum(v > 128 for v in luma[32::64])) for luma in lumas
            }
            # A live run may drop what comes all at once.
            self.assertLessEqual(shapes, {(64, 32), (16, 32), (64, 16)})
            self.assertTrue(pace or len(shapes) == 3)

    def test_each_member_of_a_concat_list_has_its_own_rotation(self):
        left_half = "-f lavfi -i color=white:s=32x32,pad=64:32 -f lavfi -i sine -t 0.2 -crf 1"
        movie = self.generate("flat.mp4", left_half).read_bytes()
        at = movie.index(b"tkhd") + 44
        for name, (a, b, c, d) in (("right.mp4", (0, 1, -1, 0)), ("over.mp4", (-1, 0, 0, -1))):
            matrix = struct.pack(">5i", a << 16, b << 16, 0, c << 16, d << 16)
            Path(name).write_bytes(movie[:at] + matrix + movie[at + 20 :])
        # Whether these places are white: the left, the right, and the top and the bottom of the middle.
        places = (16 * 64 + 8, 16 * 64 + 56, 4 * 64 + 28, 28 * 64 + 28)
        looks = {"flat": (1, 0, 1, 1), "right": (0, 0, 1, 0), "over": (0, 1, 0, 0)}
        for names in (("flat", "right", "over", "flat", "flat", "right"), ("over", "flat")):
            Path("in.txt").write_text("ffconcat version 1.0\n" + "".join(f"file {n}.mp4\n" for n in names))
            self.vpipe("in.txt --strict --qp 1 -o out.h264")
            pictures = self.decode("out.h264")
            starts = range(0, len(pictures), picture_bytes(64, 32))
            seen = [tuple(pictures[start + place] > 128 for place in places) for start in starts]
            self.assertEqual(seen, [looks[name] for name in names for _ in range(5)])

    def test_the_last_slide_of_a_concat_list_keeps_its_duration(self):
        self.flat("a.png", "-frames:v 1")
        slides = "".join(f"file a.png\nduration {seconds}\n" for seconds in (1, 1, 5))
        Path("in.txt").write_text("ffconcat version 1.0\n" + slides)
        self.vpipe("in.txt -o out.mp4")
        self.assertAlmostEqual(float(self.probe("out.mp4")["duration"]), 7, delta=0.01)

    def test_top_left_chroma_is_moved(self):
        slope = "-f lavfi -i color=s=32x32,geq=128:16+14*Y:128 -frames:v 1 -c:v ffv1 -chroma_sample_location"
        for site, code in (("left", 16 + 14 * 8), ("topleft", 16 + 14 * 8.25)):
            self.generate("in.mkv", slope, site)
            self.vpipe("in.mkv --qp 1 -o out.mp4")
            self.assertAlmostEqual(self.decode("out.mp4")[1024 + 16 * 8], code, delta=1)

    def test_a_containers_crop_is_applied(self):
        if self.libavcodec() < (61, 19):
            self.skipTest("FFmpeg exports a crop from 7.1 on")
        movie = self.generate(
            "in.mov", "-f lavfi -i color=white:s=48x16,pad=64:48:8:16 -frames:v 1 -qp 0"
        ).read_bytes()
        # The box of the pixel aspect becomes one of the clean aperture, which is 24 bytes longer.
        movie, at = bytearray(movie), movie.rindex(b"moov")
        for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
            at = movie.index(name, at)
            struct.pack_into(">I", movie, at - 4, struct.unpack_from(">I", movie, at - 4)[0] + 24)
        at = movie.index(b"pasp", at) - 4
        movie[at : at + 16] = struct.pack(">I4s8I", 40, b"clap", 48, 1, 16, 1, 0, 1, 0, 1)
        Path("in.mov").write_bytes(movie)
        self.vpipe("in.mov --qp 1 -o out.mp4")
        self.assertEqual(self.decode("out.mp4"), bytes([235] * 768 + [128] * 384))


class ColoursOnTheGpu(ProgramTest):
    """The kernels are held to the CPU's conversion elsewhere, so this is only what the encoder adds."""

    engine = EMULATED

    def test_a_dark_gradient_is_as_smooth_as_with_x264(self):
        def smoothness(name):
            means = "[0]format=yuv420p10le,scale=40:24:flags=area[a];[1]scale=40:24:flags=area[b];[a][b]psnr"
            log = self.succeed("ffmpeg -nostdin -i", name, "-i in.y4m -lavfi", means, "-f null -").stderr
            return float(re.search(rb"PSNR y:([\d.]+)", log)[1])

        scene = "color=s=160x96:r=30,format=yuv420p10le,geq=90+(X+Y/2+N)/3:520:512"
        self.generate("in.y4m", "-f lavfi -i", scene, "-frames:v 16 -strict -1")
        for crf in (14, 23):
            self.ffmpeg(f"-i in.y4m -pix_fmt yuv420p -c:v libx264 -crf {crf} x264.mp4")
            self.vpipe(f"in.y4m --crf {crf} -o out.mp4")
            self.assertGreater(smoothness("out.mp4"), smoothness("x264.mp4") - 1)
