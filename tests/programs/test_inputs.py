"""What the reader makes of each kind of input."""

import functools
import http.server
import os
import threading
from fractions import Fraction
from pathlib import Path

from harness import SEED, ProgramTest, picture_bytes, program, y4m


def padded(picture: bytes, width: int, height: int) -> bytes:
    rows = [picture[y * width : (y + 1) * width] for y in range(height)]
    rows = [row + row[-1:] * (width % 2) for row in rows]
    return b"".join(rows + rows[-1:] * (height % 2)) + picture[width * height :]


class Pictures(ProgramTest):
    def test_any_size_is_encoded_as_if_its_edge_had_been_repeated(self) -> None:
        sizes = [(1, 1), (2, 2)] + [
            (self.random.randint(1, 70), self.random.randint(1, 70)) for _ in range(6)
        ]
        for width, height in sizes:
            with self.subTest(seed=SEED, width=width, height=height):
                pictures = [self.random.randbytes(picture_bytes(width, height)) for _ in range(3)]
                even = y4m(
                    width + width % 2, height + height % 2, [padded(p, width, height) for p in pictures]
                )
                done = self.vpipe("- -o - --qp 1", input=y4m(width, height, pictures))
                self.assertEqual(done.stdout, self.vpipe("- -o - --qp 1", input=even).stdout)
                self.assertEqual(b"padded" in done.stderr, bool(width % 2 or height % 2))

    def test_rgb_is_converted_with_the_matrix_that_is_tagged(self) -> None:
        Path("red.ppm").write_bytes(b"P6 16 16 255\n" + b"\xff\0\0" * 256)
        self.vpipe("red.ppm -o out.h264 --qp 1 --recon recon.y4m")
        self.assertEqual([self.recon()[at] for at in (0, 256, 320)], [63, 102, 240])
        stream = self.probe("out.h264")
        self.assertEqual((stream["color_space"], stream["color_range"]), ("bt709", "tv"))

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
                self.ffmpeg("-f lavfi -i color=white:size=32x32 -frames:v 1", options, "in.mkv")
                self.vpipe("in.mkv -o out.h264 --qp 1 --recon recon.y4m")
                self.assertAlmostEqual(self.recon()[0], white, delta=1)
                self.assertEqual(self.probe("out.h264").get("color_range") == "pc", white == 255)

    def test_colour_aspect_and_rate_are_carried(self) -> None:
        tags = "setsar=4/3,setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc"
        self.pattern("in.mkv", options=f"-vf {tags} -r 30000/1001 -pix_fmt yuv420p10le -c:v ffv1")
        self.assertIn(b"10-bit", self.vpipe("in.mkv -o out.h264").stderr)
        expected = {
            "sample_aspect_ratio": "4:3",
            "color_primaries": "bt2020",
            "color_transfer": "arib-std-b67",
            "color_space": "bt2020nc",
            "r_frame_rate": "30000/1001",
            "pix_fmt": "yuv420p",
        }
        stream = self.probe("out.h264")
        self.assertEqual({key: stream[key] for key in expected}, expected)

    def test_a_change_of_size_is_scaled_to_the_first(self) -> None:
        parts = [self.pattern("part.h264", 5, size).read_bytes() for size in ("64x48", "32x32", "64x48")]
        done = self.vpipe("- -o out.h264", input=b"".join(parts))
        self.assertEqual(len(self.decode("out.h264")), 15 * picture_bytes(64, 48))
        self.assertEqual(done.stderr.count(b"scaled to 64x48"), 1)

    def test_interlace_is_warned_of(self) -> None:
        self.pattern("in.ts", options="-vf setfield=tff -flags +ilme+ildct")
        self.assertRegex(self.vpipe("in.ts -o out.h264").stderr, b"warning: .* interlaced")

    def test_rotation_is_warned_of(self) -> None:
        def matrix(*corner: int) -> bytes:
            a, b, c, d = (value << 16 for value in corner)
            return b"".join(n.to_bytes(4, "big", signed=True) for n in (a, b, 0, c, d, 0, 0, 0, 1 << 30))

        movie, track = self.pattern("in.mp4").read_bytes().split(b"tkhd")
        self.assertNotIn(b"rotation", self.vpipe("in.mp4 -o out.h264").stderr)
        Path("in.mp4").write_bytes(movie + b"tkhd" + track.replace(matrix(1, 0, 0, 1), matrix(0, 1, -1, 0)))
        self.assertRegex(self.vpipe("in.mp4 -o out.h264").stderr, b"warning: .* rotation")


class Frames(ProgramTest):
    def times(self, source: object) -> list[float]:
        self.vpipe(source, "-o out.h264 --stats stats.csv")
        return [round(float(row["pts"]), 3) for row in self.stats()]

    def test_an_edit_list_hides_frames(self) -> None:
        self.pattern("whole.mp4", 60)
        self.ffmpeg("-ss 0.6 -i whole.mp4 -c copy cut.mp4")
        self.assertEqual(self.times("cut.mp4"), [n / 25 for n in range(45)])

    def test_a_variable_rate_keeps_its_timestamps(self) -> None:
        self.pattern("in.mkv", 6, options="-vf setpts=N*N -vsync passthrough -c:v ffv1")
        self.assertEqual(self.times("in.mkv"), [n * n / 25 for n in range(6)])

    def test_the_rate_follows_the_timestamps_where_the_tag_is_wrong(self) -> None:
        for step, rate in ((2, "25/2"), (5, "5/1")):
            with self.subTest(step):
                self.pattern("in.mkv", 12, options=f"-vf setpts={step}*N -vsync passthrough -c:v ffv1")
                self.assertNotIn(b"warning", self.vpipe("in.mkv -o out.h264").stderr)
                self.assertEqual(self.probe("out.h264")["r_frame_rate"], rate)

    def test_a_variable_rate_keeps_its_length_or_is_warned_of(self) -> None:
        options = "-vf setpts=N+3*max(N-20\\,0) -vsync passthrough -c:v mpeg4"
        self.assertNotIn(
            b"warning", self.vpipe(self.pattern("in.mp4", 40, options=options), "-o out.h264").stderr
        )
        self.assertAlmostEqual(40 / Fraction(self.probe("out.h264")["r_frame_rate"]), 3.9, delta=0.15)
        done = self.vpipe(self.pattern("in.mkv", 40, options=options), "-o out.h264")
        self.assertIn(b"the input's 3.88 s will play in 1.60 s, at 25 fps", done.stderr)

    def test_timestamps_that_jump_back_or_are_missing_still_rise(self) -> None:
        Path("twice.ts").write_bytes(self.pattern("once.ts").read_bytes() * 2)
        self.assertEqual(self.times("twice.ts"), [n / 25 for n in range(20)])
        self.assertEqual(self.times(self.pattern("raw.h264")), [n / 25 for n in range(10)])

    def test_frames_limits_the_count(self) -> None:
        self.assertEqual([len(self.times(f"{self.noise(9)} --frames {n}")) for n in (1, 4, 99)], [1, 4, 9])

    def test_a_cut_off_file_is_counted_and_warned_of(self) -> None:
        for name, options in (("in.mp4", "-movflags faststart"), ("in.mkv", "-c:v ffv1"), ("in.y4m", "")):
            with self.subTest(name):
                data = self.pattern(name, 50, options=options).read_bytes()
                Path(name).write_bytes(data[: len(data) * 3 // 4])
                self.assertIn(b"damaged", self.vpipe(name, "-o out.h264 --summary summary.json").stderr)
                self.assertGreater(self.summary()["decode_errors"], 0)
                self.assertIn(self.summary()["frames_out"], range(10, 50))

    def test_damage_in_the_middle_is_passed(self) -> None:
        for name in ("in.mp4", "in.mkv", "in.ts"):
            with self.subTest(name, seed=SEED):
                data = bytearray(self.pattern(name, 50, "128x96", "-g 5").read_bytes())
                data[len(data) // 2 : len(data) // 2 + 3000] = self.random.randbytes(3000)
                Path(name).write_bytes(data)
                self.vpipe(name, "-o out.h264 --summary summary.json")
                self.assertGreater(self.summary()["decode_errors"], 0)
                self.assertIn(self.summary()["frames_out"], range(30, 51))


class Names(ProgramTest):
    def test_awkward_names_are_files(self) -> None:
        image = self.pattern("image.png", 1).read_bytes()
        for name in ("a b", "12:30", "pipe:0", "%d", "100%", "-dash", "vidéo"):
            with self.subTest(name):
                Path(f"{name}.png").write_bytes(image)
                self.vpipe(Path(f"--output={name}.h264"), "--", Path(f"{name}.png"))
                self.assertTrue(Path(f"{name}.h264").read_bytes().startswith(b"\0\0\0\1"))

    def test_standard_input_and_fifos_give_the_same_stream(self) -> None:
        expected = self.vpipe(self.pattern("in.mkv"), "-o -").stdout
        self.assertEqual(self.vpipe("- -o -", input=Path("in.mkv").read_bytes()).stdout, expected)
        with Path("in.mkv").open("rb") as file:
            self.assertEqual(self.vpipe("- -o -", stdin=file).stdout, expected)
        os.mkfifo("fifo")
        self.start("cp in.mkv fifo")
        self.assertEqual(self.vpipe("fifo -o -").stdout, expected)

    def test_a_url_is_read_and_its_password_is_never_shown(self) -> None:
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path.cwd())
        server = http.server.HTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        site = f"http://me:hunter2@127.0.0.1:{server.server_port}"
        expected = self.vpipe(self.noise(), "-o -").stdout

        self.assertEqual(self.vpipe(f"{site}/noise.y4m -o -", env={"no_proxy": "*"}).stdout, expected)
        for arguments in (f"{site}/absent?token=hunter2", f"noise.y4m {site}/extra"):
            done = self.attempt(program("vpipe"), arguments, "-v -o -", env={"no_proxy": "*"})
            self.assertIn(b"me:***@127.0.0.1", done.stderr)
            self.assertNotIn(b"hunter2", done.stderr)


class Refusals(ProgramTest):
    def test_a_piped_mp4_that_needs_seeking_says_so(self) -> None:
        movie = self.pattern("in.mp4", 50, "320x240", "-c:v mpeg4 -q:v 1").read_bytes()
        self.assert_fails("cannot be piped", program("vpipe"), "- -o out.bin", input=movie)

    def test_what_is_not_a_video_is_refused(self) -> None:
        Path("out.bin").write_text("earlier")
        Path("empty.mp4").touch()
        Path("folder").mkdir()
        Path("notes.txt").write_text("Not a video.\n" * 500)
        Path("junk.mp4").write_bytes(b"junk" * 500)
        Path("header.y4m").write_bytes(y4m(16, 16, []))
        Path("wide.y4m").write_bytes(y4m(17000, 2, [bytes(picture_bytes(17000, 2))]))
        self.ffmpeg("-f lavfi -i sine=duration=0.2 sound.wav")
        self.pattern("cover.png", 1)
        self.ffmpeg("-i sound.wav -i cover.png -c:v copy -disposition:v attached_pic song.flac")
        reasons = {
            "absent.mp4": "absent.mp4: No such file",
            "empty.mp4": "is empty",
            "folder": "is a directory",
            "notes.txt": "has no video|not a video",
            "junk.mp4": "not a video",
            "header.y4m": "no video frame",
            "wide.y4m": "level 6.2",
            "sound.wav": "has no video",
            "song.flac": "has no video",
            "-": "standard input is not a video",
        }
        for name, reason in reasons.items():
            with self.subTest(name):
                self.assert_fails(reason, program("vpipe"), name, "-o out.bin", input=b"")
