"""Where inputs come from, and what happens when they are damaged or are no video."""

import functools
import http.server
import os
import threading
from pathlib import Path

from harness import SEED, ProgramTest, picture_bytes, program, y4m


class Damage(ProgramTest):
    def test_a_cut_off_file_is_counted_and_warned_of(self) -> None:
        for name, options in (("in.mp4", "-movflags faststart"), ("in.mkv", "-c:v ffv1"), ("in.y4m", "")):
            with self.subTest(name):
                data = self.pattern(name, 50, options=options).read_bytes()
                Path(name).write_bytes(data[: len(data) * 3 // 4])
                self.assertIn(b"damaged", self.vpipe(name, "-o out.mp4 --summary summary.json").stderr)
                self.assertGreater(self.summary()["decode_errors"], 0)
                self.assertIn(self.summary()["frames_out"], range(10, 50))

    def test_a_cut_inside_the_audio_is_counted_too(self) -> None:
        for name in ("in.flv", "in.avi", "in.ts"):
            source = self.clapper(name, "-ar 44100 -c:a libmp3lame")
            packets = self.describe(source, "-select_streams a -show_packets")["packets"]
            cut = next(int(packet["pos"]) for packet in packets[50:] if "pos" in packet) + 50
            source.write_bytes(source.read_bytes()[:cut])
            self.assertIn(b"damaged", self.vpipe(source, "-o out.mkv").stderr, name)

    def test_damage_in_the_middle_is_passed(self) -> None:
        for name in ("in.mp4", "in.mkv", "in.ts"):
            with self.subTest(name, seed=SEED):
                data = bytearray(self.pattern(name, 50, "128x96", "-g 5").read_bytes())
                data[len(data) // 2 : len(data) // 2 + 3000] = self.random.randbytes(3000)
                Path(name).write_bytes(data)
                self.vpipe(name, "-o out.mp4 --summary summary.json")
                self.assertGreater(self.summary()["decode_errors"], 0)
                self.assertIn(self.summary()["frames_out"], range(30, 51))

    def test_damaged_audio_is_passed_too(self) -> None:
        for codec in ("aac", "ac3", "mp2"):
            data = bytearray(self.clapper("in.ts", f"-c:a {codec} -pes_payload_size 0").read_bytes())
            for start in range(len(data) // 188 // 3 * 188, len(data) // 2, 188):
                if data[start + 2] == 1:  # The audio's PID is 0x101.
                    data[start + 20 : start + 188] = self.random.randbytes(168)
            Path("in.ts").write_bytes(data)
            for name in ("out.mp4", "out.ts", "out.flv"):
                with self.subTest(name, codec=codec, seed=SEED):
                    said = self.vpipe("in.ts -o", name).stderr
                    if b"converted" in said:
                        self.assertIn(b"damaged", said)
                    flashes, beeps = self.claps(name)
                    self.assertAlmostEqual(flashes[-1], beeps[-1], delta=0.02)


class Names(ProgramTest):
    def test_awkward_names_are_files(self) -> None:
        image = self.pattern("image.png", 1).read_bytes()
        for name in ("a b", "12:30", "pipe:0", "%d", "100%", "-dash", "vidéo"):
            with self.subTest(name):
                Path(f"{name}.png").write_bytes(image)
                self.vpipe(Path(f"--output={name}.h264"), "--", Path(f"{name}.png"))
                self.assertTrue(Path(f"{name}.h264").read_bytes().startswith(b"\0\0\0\1"))
                for extension in ("mp4", "m3u8"):
                    self.vpipe(Path(f"{name}.png"), "-o", Path(f"{name}.{extension}"))
                    self.assertEqual(self.codecs(Path(f"file:{name}.{extension}")), ["h264"])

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
        self.ffmpeg("-i", self.noise(20, 128, 128), "-c:v mpeg4 -q 1 late.mp4")
        self.assert_fails(
            "server that can seek", *self.command(), f"{site}/late.mp4 -o a.mp4", env={"no_proxy": "*"}
        )
        for arguments in (f"{site}/absent?token=hunter2", f"noise.y4m {site}/extra"):
            done = self.attempt(program("vpipe"), arguments, "-v -o -", env={"no_proxy": "*"})
            self.assertIn(b"me:***@127.0.0.1", done.stderr)
            self.assertNotIn(b"hunter2", done.stderr)


class Bare(ProgramTest):
    def test_numbered_images_are_one_video_from_whichever_is_first(self) -> None:
        Path("50% done").mkdir()
        self.pattern("%d.png", 12, options="-start_number 998")
        for number in range(998, 1010):
            Path(f"{number}.png").rename(f"50% done/shot 2_{number:04}.png")
        command = (*self.command(), Path("50% done/shot 2_%04d.png"), "--input-rate 29.97 -o out.mp4")
        self.succeed(*command)
        self.assertEqual(
            [self.probe("out.mp4")[key] for key in ("nb_frames", "r_frame_rate")], ["12", "30000/1001"]
        )
        Path("50% done/shot 2_1003.png").write_bytes(b"")
        self.assert_fails("shot 2_1003.png is empty", *command)
        Path("50% done/shot 2_1003.png").unlink()
        self.assertIn(b"missing, first after shot 2_1002.png", self.succeed(*command).stderr)
        self.assertEqual(self.probe("out.mp4")["nb_frames"], "11")

    def test_each_photograph_is_turned_by_its_own_tag(self) -> None:
        photo = self.pattern("2.jpg", 1).read_bytes()
        upside_down = b"Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\3\0\0\0\0\0\0"
        Path("1.jpg").write_bytes(photo[:2] + b"\xff\xe1\0\x22" + upside_down + photo[2:])
        if self.decode("1.jpg") == self.decode("2.jpg"):
            self.skipTest("this FFmpeg ignores EXIF")
        self.vpipe("%d.jpg --qp 1 -o out.mp4")
        for shown, wanted in zip(
            self.decode("out.mp4"), self.decode("1.jpg") + self.decode("2.jpg"), strict=True
        ):
            self.assertAlmostEqual(shown, wanted, delta=4)

    def test_raw_video_is_read_from_a_file_or_a_pipe(self) -> None:
        expected = self.vpipe(
            self.pattern("in.y4m", options="-vf setsar=0 -chroma_sample_location left"), "-o -"
        ).stdout
        data = self.ffmpeg("-i in.y4m -pix_fmt nv12 -f rawvideo -")
        raw = "--input-size 64x48 --input-format nv12 -o -"
        self.assertEqual(self.vpipe("-", raw, input=data).stdout, expected)
        Path("in.yuv").write_bytes(data + b"part of a frame")
        done = self.vpipe("in.yuv", raw)
        self.assertEqual(done.stdout, expected)
        self.assertIn(b"damaged", done.stderr)

    def test_a_stated_rate_is_for_inputs_that_have_no_timestamps(self) -> None:
        self.vpipe(self.pattern("in.h264"), "--input-rate 5 -o out.mp4")
        self.assertEqual(self.probe("out.mp4")["duration"], "2.000000")
        self.assertIn(b"is ignored", self.vpipe(self.pattern("in.mp4"), "--input-rate 5 -o out.mp4").stderr)
        self.assertEqual(self.probe("out.mp4")["duration"], "0.400000")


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
        for song in ("song.flac", "song.mp3", "song.m4a"):
            self.ffmpeg("-i sound.wav -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic", song)
        for name, side in (("huge.y4m", 9000), ("vast.y4m", 40000)):
            Path(name).write_bytes(y4m(side, side, [b""]))
        Path("video.yuv").write_bytes(bytes(1000))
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
            "song.mp3": "has no video",
            "song.m4a": "has no video",
            "huge.y4m": "9000x9000 is past level 6.2: .*8192x4352",
            "vast.y4m": "level 6.2",
            "video.yuv": "--input-size",
            "%d.jpg": "nor images numbered so",
            "-": "standard input is not a video",
        }
        for name, reason in reasons.items():
            with self.subTest(name):
                self.assert_fails(reason, program("vpipe"), name, "-o out.bin", input=b"")

    def test_size_brings_a_picture_within_the_limit(self) -> None:
        self.vpipe(self.noise(1, 17000, 34), "--size 1000x -o out.mp4")
        self.assertEqual(self.probe("out.mp4")["height"], 2)
