"""Stills that become one video, animated WebP, and the decoders that give alpha."""

import functools
import http.server
import os
import struct
import threading
import zlib
from pathlib import Path

from harness import SEED, ProgramTest


def png(level: int, side: int = 16) -> bytes:
    """Plain grey, in RGB."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">II5B", side, side, 8, 2, 0, 0, 0))
    rows = zlib.compress((b"\0" + bytes([level]) * 3 * side) * side)
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def riff_chunk(kind: bytes, data: bytes) -> bytes:
    return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def plain_webp(level: int, alpha: int, side: int) -> bytes:
    """A lossless picture of one colour: each of its prefix codes has one symbol (RFC 9649, 3.7.2.1.1)."""
    fields = [(0x2F, 8), (side - 1, 14), (side - 1, 14), (alpha < 255, 1), (0, 3), (0, 3)]
    for symbol in (level, level, level, alpha, 0):
        fields += [(0b101, 3), (symbol, 8)]
    bits = functools.reduce(lambda rest, field: rest << field[1] | field[0], reversed(fields), 0)
    return riff_chunk(b"VP8L", bits.to_bytes(16, "little"))


def animated_webp(frames: list[tuple[int, int]], alpha: int = 255, side: int = 16) -> bytes:
    """Each frame is a grey level and its milliseconds."""
    size = (side - 1).to_bytes(3, "little") * 2
    body = riff_chunk(b"VP8X", bytes([2 | 16 * (alpha < 255), 0, 0, 0]) + size) + riff_chunk(
        b"ANIM", bytes(6)
    )
    for level, duration in frames:
        header = bytes(6) + size + duration.to_bytes(3, "little") + b"\2"
        body += riff_chunk(b"ANMF", header + plain_webp(level, alpha, side))
    return riff_chunk(b"RIFF", b"WEBP" + body)


class GreyTest(ProgramTest):
    def assert_levels(self, name: object, wanted: list[int]) -> None:
        shown = self.ffmpeg("-i", name, "-vf crop=2:2,scale=1:1,format=gray -vsync passthrough -f rawvideo -")
        self.assertEqual(len(shown), len(wanted), list(shown))
        self.assertLess(max(abs(a - b) for a, b in zip(shown, wanted, strict=True)), 4, list(shown))


class Stills(GreyTest):
    def shoot(self, *names: str) -> list[int]:
        """Each is lighter than the last."""
        levels = [20 + 8 * number for number in range(len(names))]
        for name, level in self.random.sample(list(zip(names, levels, strict=True)), len(names)):
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(png(level))
        return levels

    def test_every_way_of_naming_them_gives_the_numbers_order(self) -> None:
        numbers = sorted({self.random.randrange(10 ** self.random.randint(1, 15)) for _ in range(20)})
        levels = self.shoot(*(f"day[1]/shot_{number}.png" for number in numbers))
        for name in (".DS_Store", "._shot_5.png", "shot_5.png.xmp"):
            Path("day[1]", name).write_bytes(b"junk")
        expanded = sorted(path for path in Path("day[1]").iterdir() if not path.name.startswith("."))
        self.assertIn(b"passed over: shot_5.png.xmp\n", self.vpipe("day[1] -o out.h264").stderr)
        self.assert_levels("out.h264", levels)
        for names in (["day[1]/"], ["day[1]/*.png"], ["day*/*"], ["day[1]/shot_%d.png"], expanded):
            with self.subTest(names[0], seed=SEED):
                self.assertEqual(self.vpipe(*names, "-o -").stdout, Path("out.h264").read_bytes())
        self.assertIn(b"numbers are missing", self.vpipe("day[1]/shot_%d.png -o -").stderr)

    def test_formats_sizes_and_cases_may_be_mixed(self) -> None:
        names = ["a/img.png", "a/IMG2.JPG", "a/img03.png", "a/Img10.jpeg", "a/img11.png", "a/img12.bmp"]
        levels = self.shoot(*names)
        for number, codec in ((1, "mjpeg"), (3, "mjpeg"), (4, "mjpeg"), (5, "bmp")):
            Path("one.png").write_bytes(png(levels[number], 8 * number))
            Path(names[number]).write_bytes(self.ffmpeg("-i one.png -q:v 1 -f image2pipe -c:v", codec, "-"))
        self.vpipe("a --input-rate 10fps --strict --qp 5 -o out.mp4")
        self.assert_levels("out.mp4", levels)
        self.assertEqual([self.probe("out.mp4")[key] for key in ("width", "duration")], [16, "0.600000"])

    def test_thousands_need_few_open_files(self) -> None:
        Path("many").mkdir()
        for number in range(2000):
            Path(f"many/{number}.png").write_bytes(png(number % 200, 2))
        self.succeed("prlimit --nofile=64", *self.command(), "many --qp 1 --preset fast -o out.mp4")
        self.assert_levels("out.mp4", [number % 200 for number in range(2000)])

    def test_a_damaged_one_is_named_and_left_out(self) -> None:
        levels = self.shoot("a/1.png", "a/2.png", "a/3.png")
        Path("a/1.png").write_bytes(b"<html>404</html>")
        self.assertIn(b"a/1.png cannot be decoded", self.vpipe("a -o out.mp4 --summary summary.json").stderr)
        self.assert_levels("out.mp4", levels[1:])
        self.assertIs(self.summary()["complete"], False)
        self.assertEqual(self.attempt(*self.command(), "a --strict -o strict.mp4").returncode, 1)

    def test_a_template_gives_a_video_for_each_folder_or_file(self) -> None:
        levels = self.shoot("a/1.png", "a/2.png", "b/take_1.png", "b/take_2.png")
        self.vpipe("a/ b/take_*.png b/*.png a/2.png -o out/{name}.mp4")
        self.assertEqual(sorted(os.listdir("out")), ["2.mp4", "a.mp4", "b.mp4", "take.mp4"])
        self.assert_levels("out/take.mp4", levels[2:])

    def test_thumbnails_do_not_hide_the_videos_beside_them(self) -> None:
        self.shoot("clips/a.png", "clips/a-poster.png")
        self.noise(2).rename("clips/a.y4m")
        Path("clips/a.webp").write_bytes(animated_webp([(0, 40), (9, 40)]))
        for name in ("clips", "clips/*.y4m"):
            self.vpipe(name, "-o out/{name}.mp4")
            self.assertEqual((os.listdir("out"), self.probe("out/a.mp4")["width"]), (["a.mp4"], 32))
        for name in ("clips", "clips/*"):
            self.assert_fails(r"'clips/\*.png'.*\{name\}", *self.command(), name, "-o out.mp4")
        self.assert_fails("several inputs", *self.command(), *Path("clips").iterdir(), "-o a.mp4", status=2)

    def test_the_video_may_be_among_them_but_replaces_none(self) -> None:
        levels = self.shoot("a/1.png", "a/2.png")
        Path("a/notes.txt").write_text("mine")
        for _ in range(2):
            self.vpipe("a -o a/out.mp4")
            self.assert_levels("a/out.mp4", levels)
        for names in ("a", "a/*.png", "a/%d.png", "a/1.png a/2.png"):
            self.assert_fails("is an input", *self.command(), names, "--format mp4 -o a/2.png")
        typed = "a/1.png a/2.png a/notes.txt -o out.mp4 --stats a/notes.txt -q"
        self.assert_fails("is an input", *self.command(), typed)

    def test_segments_and_feeds_take_them_too(self) -> None:
        levels = self.shoot("a/8.png", "a/9.png", "a/10.png", "a/11.png")
        self.vpipe("a --input-rate 10 --segment 200ms -o out.mp4")
        self.assert_levels("out-0001.mp4", levels[2:])
        self.vpipe("a/10.png a/9.png --input-rate 10 --realtime -o live.mkv")
        self.assert_levels("live.mkv", levels[1:3])

    def test_what_holds_no_stills_says_so(self) -> None:
        Path("a").mkdir()
        Path("a/1.heic").write_bytes(b"junk")
        reasons = {"a": "no videos or stills in it, only 1.heic", "a/*.png": "nor any that it matches"}
        for name, reason in reasons.items():
            self.assert_fails(reason, *self.command(), name, "-o out.mp4")


class AnimatedWebp(GreyTest):
    def test_frames_keep_their_own_durations(self) -> None:
        frames = [(20 * n, self.random.choice([0, 20, 33, 250, 1500])) for n in range(1, 10)]
        Path("in.webp").write_bytes(animated_webp(frames))
        self.vpipe("in.webp --strict --qp 5 -o out.mp4")
        self.assert_levels("out.mp4", [level for level, _ in frames])
        ends = [sum(duration or 100 for _, duration in frames[:n]) / 1000 for n in range(10)]
        shown = [*self.frame_times("out.mp4"), float(self.probe("out.mp4")["duration"])]
        for time, wanted in zip(shown, ends, strict=True):
            self.assertAlmostEqual(time, wanted, delta=0.0011, msg=(SEED, shown, ends))

    def test_rounded_durations_give_the_steady_rate(self) -> None:
        Path("in.webp").write_bytes(animated_webp([(n, (33, 34, 33)[n % 3]) for n in range(12)]))
        self.vpipe("in.webp -o out.mp4")
        self.assertEqual(self.probe("out.mp4")["avg_frame_rate"], "30/1")

    def test_a_pipe_a_download_and_a_folder_give_the_same(self) -> None:
        data = animated_webp([(50, 40), (100, 40), (150, 40)])
        Path("in.webp").write_bytes(data)
        expected = self.vpipe("in.webp -o -").stdout
        self.assertEqual(self.vpipe("- -o -", input=data).stdout, expected)
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path.cwd())
        server = http.server.HTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/in.webp"
        self.assertEqual(self.vpipe(url, "-o -", env={"no_proxy": "*"}).stdout, expected)
        self.vpipe(". -o {name}.h264")
        self.assertEqual(Path("in.h264").read_bytes(), expected)
        still = riff_chunk(b"RIFF", b"WEBP" + plain_webp(90, 255, 16))
        self.vpipe("- -o still.mp4", input=still)
        self.assert_levels("still.mp4", [90])

    def test_one_that_is_cut_off_gives_its_whole_frames(self) -> None:
        data = animated_webp([(50, 40), (100, 40), (150, 40)])
        for cut in (1, 20, 47):
            Path("in.webp").write_bytes(data[:-cut])
            self.assertIn(b"cut off after frame 2", self.vpipe("in.webp -o out.mp4").stderr)
            self.assert_levels("out.mp4", [50, 100])
        Path("in.webp").write_bytes(data[:50])
        self.assert_fails("animated WebP", *self.command(), "in.webp -o out.mp4")

    def test_any_damage_ends_in_a_video_or_an_error(self) -> None:
        for attempt in range(20):
            data = bytearray(animated_webp([(50, 40), (100, 40), (150, 40)]))
            data[self.random.randrange(21, len(data))] = self.random.randrange(256)
            Path("in.webp").write_bytes(data)
            done = self.attempt(*self.command(), "in.webp --preset fast -o -")
            self.assertEqual(done.returncode, int(b"error: " in done.stderr), (SEED, attempt, done.stderr))
            self.assertEqual(bool(done.stdout), done.returncode == 0)


class Alpha(GreyTest):
    def test_webp_and_webm_are_laid_over_white(self) -> None:
        Path("in.webp").write_bytes(animated_webp([(0, 40), (100, 40)], alpha=128))
        self.vpipe("in.webp --qp 5 -o out.mp4")
        self.assert_levels("out.mp4", [127, 177])
        clear = "-f lavfi -i color=black@0.5:size=16x16,format=yuva420p -frames:v 2 -auto-alt-ref 0 -c:v"
        for name, codec in (("in.webm", "libvpx"), ("in.mkv", "libvpx-vp9")):
            self.vpipe(self.generate(name, clear, codec), "--qp 5 -o out.mp4")
            self.assert_levels("out.mp4", [128, 128])
        self.vpipe("- --live --qp 5 -o live.mkv", input=Path("in.webm").read_bytes())
        self.assert_levels("live.mkv", [128, 128])
