"""V4L2, against the stand-in for a camera's ioctls in fake_camera.cpp."""

import itertools
import os
import time
from pathlib import Path

from harness import program
from live_harness import LiveTest, Run


class Camera(LiveTest):
    def setUp(self):
        super().setUp()
        self.env = {**os.environ, "LD_PRELOAD": str(program("libvpipe-fake-camera.so"))}
        if any(Path("/dev").glob("video7[01]")):
            self.skipTest("a real camera has the stand-in's name")

    def plug_in(self, ailment="none", number=70):
        Path("plug").write_text(ailment)
        Path("plug").rename(f"video{number}")

    def make_jpeg(self, size):
        self.ffmpeg(f"-f lavfi -i color=blue:size={size} -frames:v 1 -pix_fmt yuvj422p camera.jpg")

    def colour(self, name):
        pixel = self.ffmpeg("-i", name, "-vf scale=1:1 -frames:v 1 -pix_fmt rgb24 -f rawvideo -")
        return tuple(round(value / 255) for value in pixel)

    def test_each_input_has_its_own_mode_and_all_share_a_clock(self):
        self.plug_in()
        self.plug_in(number=71)
        self.make_jpeg("128x96")
        before = time.monotonic()
        arguments = (
            "/dev/video70?rate=15fps /dev/video71?Size=128X96 -o {name}.mp4 --frames 8 --stats stats.csv"
        )
        said = self.vpipe(arguments, env=self.env).stderr.decode()
        self.assertIn("/dev/video70 gives 64x48 yuyv422 at 15 fps", said)
        self.assertIn("/dev/video71 gives 128x96 mjpeg at 30 fps", said)  # Raw has only 5.
        self.assertEqual((self.colour("video70.mp4"), self.colour("video71.mp4")), ((1, 0, 0), (0, 0, 1)))
        video = self.probe("video71.mp4")
        self.assertEqual((video["width"], video["nb_read_frames"], video["has_b_frames"]), (128, "8", 0))
        for stream, period in (("0", 66666), ("1", 33333)):
            taken = [int(row["capture_us"]) for row in self.stats() if row["stream"] == stream]
            self.assertTrue(before < taken[0] / 1e6 < time.monotonic())
            # They are the driver's own timestamps.
            self.assertEqual({(b - a) % period for a, b in itertools.pairwise(taken)}, {0})

    def record(self, traits, picture, options=""):
        Path("camera.raw").write_bytes(picture)
        self.plug_in(traits)
        Path("a.mp4").unlink(missing_ok=True)
        self.vpipe("/dev/video70 -o a.mp4 --frames 2 --no-reconnect", options, env=self.env)

    def test_padding_changes_nothing(self):
        layouts = {  # The bytes in a row of each plane, and its rows.
            "YUYV": [(128, 48)],
            "NV12": [(64, 48), (64, 24)],
            "YU12": [(64, 48), (32, 24), (32, 24)],
            "RGB3": [(192, 48)],
            "GREY": [(64, 48)],
        }
        for fourcc, planes in layouts.items():
            rows = [self.random.randbytes(width) for width, count in planes for _ in range(count)]
            self.record(f"none fourcc={fourcc}", b"".join(rows))
            expected = self.decode("a.mp4")
            stride = planes[0][0] + 2 * self.random.randint(1, 40)
            padded = b"".join(row.ljust(stride * len(row) // planes[0][0], b"x") for row in rows)
            for picture in (padded + bytes(4096), padded.rstrip(b"x").ljust(len(padded) - 1, b"x")):
                with self.subTest(fourcc, stride=stride, bytesused=len(picture)):
                    self.record(f"none fourcc={fourcc} bytesperline={stride}", picture)
                    self.assertEqual(self.decode("a.mp4"), expected)

    def test_a_frame_that_is_cut_short_is_counted_as_damage(self):
        self.plug_in("flaky")
        self.vpipe("/dev/video70 -o a.mp4 --frames 4 --summary summary.json", env=self.env)
        self.assertGreaterEqual(self.summary()["decode_errors"], 3)
        self.assertEqual(self.colour("a.mp4"), (1, 0, 0))

    def shown_colour(self):
        """As a player shows it that takes an untagged picture for BT.709."""
        video = self.probe("a.mp4")
        matrix = {"smpte170m": "bt601", "bt470bg": "bt601"}.get(video.get("color_space"), "bt709")
        scale = f"scale=in_color_matrix={matrix}:flags=accurate_rnd+full_chroma_int"
        return self.ffmpeg("-i a.mp4 -vf", scale, "-frames:v 1 -pix_fmt rgb24 -f rawvideo -")[:3]

    def test_the_colours_are_the_drivers(self):
        red, green, blue = wanted = (40, 180, 70)
        bt601, bt709 = (0.299, 0.114), (0.2126, 0.0722)
        for traits, (kr, kb), is_full in (
            ("", bt601, False),
            ("colorspace=8", bt601, False),  # sRGB, as webcams say.
            ("colorspace=3", bt709, False),  # Rec. 709.
            ("colorspace=7", bt601, True),  # JPEG.
            ("colorspace=8 ycbcr_enc=2 quantization=1", bt709, True),
            ("colorspace=3 ycbcr_enc=1", bt601, False),
        ):
            luma = kr * red + (1 - kr - kb) * green + kb * blue
            y = round(luma if is_full else 16 + luma * 219 / 255)
            u, v = (
                round(128 + (value - luma) / (2 - 2 * k) * (1 if is_full else 224 / 255))
                for value, k in ((blue, kb), (red, kr))
            )
            with self.subTest(traits):
                self.record(f"none {traits}", bytes([y, u, y, v]) * (32 * 48))
                for shown, value in zip(self.shown_colour(), wanted, strict=True):
                    self.assertAlmostEqual(shown, value, delta=4)
        for traits, level in (("", 200), ("quantization=2", 188)):
            self.record(f"none fourcc=GREY {traits}", bytes([level]) * (64 * 48))
            self.assertAlmostEqual(self.shown_colour()[1], 200, delta=3)
        limited = bytes(round(16 + value * 219 / 255) for value in wanted)
        self.record("none fourcc=RGB3 quantization=2", limited * (64 * 48))
        for shown, value in zip(self.shown_colour(), wanted, strict=True):
            self.assertAlmostEqual(shown, value, delta=4)

    def test_a_webcam_is_bt601_at_any_size(self):
        self.make_jpeg("64x48")
        for options, expected_range in (("", "tv"), ("--input-format mjpeg", "pc")):
            self.record("none colorspace=8", b"\x51\x5a\x51\xf0" * (32 * 48), f"--size 1280x720 {options}")
            video = self.probe("a.mp4")
            self.assertIn(video["color_space"], ("smpte170m", "bt470bg"))
            self.assertEqual((video["color_range"], video["color_primaries"]), (expected_range, "bt709"))

    def test_a_format_can_be_demanded(self):
        self.plug_in()
        arguments = "/dev/video70 --input-size 128x96 --input-format yuyv --input-rate 30 -o a.mp4 --frames 1"
        self.assertIn(
            b"yuyv422 at 5 fps, since it lacks the rate", self.vpipe(arguments, env=self.env).stderr
        )

    def test_what_ails_a_camera_is_said_in_plain_words(self):
        for ailment, arguments, words in (
            ("busy", " --no-reconnect", "another program is using it"),
            ("forbidden", " --no-reconnect", "no permission.*group 'video'"),
            ("crowded", " --no-reconnect", "USB bus has no bandwidth"),
            ("metadata", "", "metadata node"),
            ("none", "?size=640x480", "no size of 640x480. It has yuyv422 at 64x48 128x96; mjpeg at"),
        ):
            with self.subTest(words):
                self.plug_in(ailment)
                self.assert_fails(words, *self.command(), f"-o a.mp4 /dev/video70{arguments}", env=self.env)
        self.assert_fails("size=1280x720", *self.command(), "-o a.mp4 /dev/video70?fps=3", status=2)

    def test_on_a_full_bus_it_turns_to_mjpeg(self):
        self.plug_in("crowded")
        self.make_jpeg("64x48")
        self.assertIn(
            b"gives 64x48 mjpeg", self.vpipe("/dev/video70 -o a.mp4 --frames 2", env=self.env).stderr
        )

    def test_it_is_awaited_and_may_be_unplugged(self):
        run = Run(self, "/dev/video70 -o a.mp4 --stats stats.csv", env=self.env)
        for times in (1, 2):
            run.await_log("no such camera, or it is unplugged; trying again", times)
            run.wait_until(lambda: run.metrics("up") == [0])
            self.plug_in()
            run.await_frames()
            Path("video70").unlink()
        run.stop()
        self.assertEqual(run.metric("reconnects_total"), 1)
        self.assert_returns_on_key_frames(self.stats(), 1)
        self.assertEqual(len(self.frame_times("a.mp4")), len(self.stats()))
