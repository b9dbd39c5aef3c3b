"""Covers, 360-degree and stereo tags, the choice of audio, and tracks that appear late."""

import itertools
import re
import struct
import time
from pathlib import Path

from live_harness import LiveTest, Run

ISO_BOXES_WITH_VIDEO = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1")


def box(name, *content):
    return struct.pack(">I", 8 + sum(map(len, content))) + name + b"".join(content)


def with_boxes_in_the_video(movie, boxes):
    """For an MP4 that ends in its index, and whose first track is H.264."""
    movie = bytearray(movie)
    at = movie.rindex(b"moov")
    for name in ISO_BOXES_WITH_VIDEO:
        at = movie.index(name, at)
        size = struct.unpack_from(">I", movie, at - 4)[0]
        struct.pack_into(">I", movie, at - 4, size + len(boxes))
    return bytes(movie[: at - 4 + size] + boxes + movie[at - 4 + size :])


class HeaderTest(LiveTest):
    def left_out(self, *arguments, **options):
        return "".join(re.findall("left out.*", self.vpipe(*arguments, **options).stderr.decode()))


class Covers(HeaderTest):
    def setUp(self):
        super().setUp()
        self.jpeg = self.pattern("art.jpg", 1).read_bytes()
        self.png = self.pattern("art.png", 1).read_bytes()
        self.clapper("plain.mp4", "-c:v libx264 -metadata title=Hello", seconds=1)

    def attach(self, picture, kind):
        self.ffmpeg("-i plain.mp4 -c copy -attach", picture, f"-metadata:s:t mimetype=image/{kind} in.mkv")

    def covers(self, name):
        streams = self.describe(name)["streams"]
        self.assertEqual(
            [s["codec_type"] for s in streams if not s["disposition"]["attached_pic"]], ["video", "audio"]
        )
        return [
            self.ffmpeg("-i", name, f"-map 0:{stream['index']} -c copy -f image2pipe -")
            for stream in streams
            if stream["disposition"]["attached_pic"]
        ]

    def test_they_pass_through_every_container_that_holds_them(self):
        covers = "-i art.jpg -i art.png -map 0 -map 1 -map 2 -c copy"
        self.ffmpeg(
            "-i plain.mp4", covers, "-disposition:v:1 attached_pic -disposition:v:2 attached_pic 0.mp4"
        )
        names = ("0.mp4", "1.mp4", "2.mkv", "3.mkv", "4.mov", "5.m4v")
        for source, name in itertools.pairwise(names):
            with self.subTest(name):
                self.assertEqual(self.left_out(source, "-o", name), "")
                self.assertEqual(self.covers(name), [self.jpeg, self.png])
                tags = {key.lower(): value for key, value in self.describe(name)["format"]["tags"].items()}
                self.assertEqual((tags["title"], "lyrics" in tags), ("Hello", False))
        self.assertEqual(self.describe("3.mkv")["streams"][2]["tags"]["filename"], "cover.jpg")

    def test_segments_pipes_and_feeds_have_even_a_large_one(self):
        large = self.jpeg + self.random.randbytes(600_000)
        Path("art.jpg").write_bytes(large)
        self.ffmpeg(
            "-i plain.mp4 -c copy -attach art.jpg -metadata:s:t mimetype=image/jpeg -metadata odd=1 in.mkv"
        )
        self.vpipe("in.mkv --segment 0.5 -o part.mp4 -o part.mov -o part.mkv")
        self.vpipe("in.mkv --metadata all -o keys.mp4 -o keys.mov")
        self.vpipe("in.mkv --realtime -o live.mp4 -o live.mov -o live.mkv")
        self.vpipe("in.mkv --realtime --segment 5 -o short%H.mp4")
        for kind in ("mp4", "mkv"):
            Path(f"piped.{kind}").write_bytes(self.vpipe("in.mkv -o - --format", kind).stdout)
        names = [
            path for stem in ("part", "keys", "live", "short", "piped") for path in Path().glob(f"{stem}*")
        ]
        self.assertGreaterEqual(len(names), 14)
        for name in names:
            with self.subTest(name.name):
                self.assertTrue(self.covers(name) == [large])

    def test_where_none_fits_that_is_said(self):
        self.attach("art.jpg", "jpeg")
        for output in ("a.ts", "a.flv", "a.h264", "b.ts --realtime"):
            with self.subTest(output):
                self.assertEqual(self.left_out("in.mkv -o", output).count("the cover picture"), 1)

    def test_one_in_another_format_is_converted(self):
        self.attach(self.pattern("art.gif", 1), "gif")
        self.assertIn(b"converted to PNG", self.vpipe("in.mkv -o a.mp4").stderr)
        pixels = "-i - -pix_fmt rgb24 -f rawvideo -"
        self.assertEqual(
            *(
                self.succeed("ffmpeg", pixels, input=picture).stdout
                for picture in (self.covers("a.mp4")[0], Path("art.gif").read_bytes())
            )
        )

    def test_its_location_is_as_private_as_the_videos(self):
        gps = struct.pack(">HHHIII", 1, 0x8825, 4, 1, 26, 0) + struct.pack(">HHHI4sI", 1, 1, 2, 2, b"N", 0)
        exif = b"Exif\0\0MM\0\x2a\0\0\0\x08" + gps
        photograph = self.jpeg[:2] + struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif + self.jpeg[2:]
        Path("art.jpg").write_bytes(photograph)
        self.attach("art.jpg", "jpeg")
        self.assertIn(b"leaves its location out", self.vpipe("in.mkv -o a.mp4").stderr)
        self.assertEqual(len(self.covers("a.mp4")), 1)
        self.assertNotIn(gps, Path("a.mp4").read_bytes())
        self.vpipe("in.mkv --metadata all -o a.mp4")
        self.assertEqual(self.covers("a.mp4"), [photograph])


class Views(HeaderTest):
    def setUp(self):
        super().setUp()
        pose = box(b"prhd", struct.pack(">4i", 0, 90 << 16, 0, 0))
        sphere = box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", pose, box(b"equi", bytes(20))))
        movie = self.pattern("plain.mp4", 25, options="-c:v libx264").read_bytes()
        Path("in.mp4").write_bytes(with_boxes_in_the_video(movie, box(b"st3d", b"\0\0\0\0\1") + sphere))

    def views(self, name):
        return sorted(self.probe(name).get("side_data_list", []), key=lambda data: data["side_data_type"])

    def test_they_are_kept_in_mp4_and_matroska(self):
        expected = self.views("in.mp4")
        self.assertEqual((expected[0]["yaw"], expected[1]["type"]), (90, "top and bottom"))
        for arguments, names in (
            ("in.mp4 -o a.mp4 -o a.mkv", "a.mp4 a.mkv"),
            ("a.mkv -o b.mp4 -o b.mkv --metadata none", "b.mp4 b.mkv"),
            ("in.mp4 -o c.mp4 -o c.mkv --segment 0.5", "c-0000.mp4 c-0001.mp4 c-0001.mkv"),
            ("in.mp4 -o d.mp4 -o d.mkv --realtime", "d.mp4 d.mkv"),
            ("- --live -o e.mp4", "e.mp4"),
        ):
            with self.subTest(arguments):
                piped = Path("a.mkv").read_bytes() if arguments.startswith("-") else b""
                self.assertEqual(self.left_out(arguments, input=piped), "")
                for name in names.split():
                    self.assertEqual(self.views(name), expected)
                    self.assertEqual(self.probe(name).get("sample_aspect_ratio", "1:1"), "1:1")

    def test_elsewhere_one_line_says_that_they_are_not(self):
        for output in ("a.mov", "a.ts", "a.flv", "a.h264", "b.ts --realtime"):
            with self.subTest(output):
                self.assertRegex(
                    self.left_out("in.mp4 -o", output), r"\Aleft out[^3]*360-degree[^3]*3D video\Z"
                )

    def test_mp4_cannot_have_the_right_eye_first(self):
        self.ffmpeg("-i plain.mp4 -c copy -metadata:s:v stereo_mode=right_left in.mkv")
        self.assertIn("stereo", self.left_out("in.mkv -o a.mp4"))
        self.assertEqual(self.left_out("in.mkv -o a.mkv"), "")
        self.assertEqual(self.views("a.mkv"), self.views("in.mkv"))


class Tracks(HeaderTest):
    def test_audio_in_an_unknown_codec_gives_way_to_the_next(self):
        movie = self.clapper("in.mov", "-map 0 -map 1 -map 1 -c:v libx264 -c:a aac", seconds=1).read_bytes()
        index = movie.rindex(b"moov")
        header = movie[index:].replace(b"mp4a", b"apac", 1).replace(b"wave", b"free", 1)
        Path("in.mov").write_bytes(movie[:index] + header)
        for name, options in (
            ("a.flv", "--strict"),
            ("a.mp4", "--strict"),
            ("a.mov", "--aac"),
            ("a.mkv", ""),
            ("b.mp4", "--realtime"),
        ):
            with self.subTest(name):
                said = self.left_out("in.mov --summary summary.json -o", name, options)
                self.assertEqual(re.findall(r"audio track \d", said), ["audio track 1"])
                self.assertEqual(self.codecs(name), ["h264", "aac"])
                self.assertTrue(self.summary()["complete"] or options == "--realtime")
                self.assert_in_sync(name, 1, within=0.05)
        self.assertEqual(self.describe("a.mkv")["streams"][1]["disposition"]["default"], 1)

    def test_audio_that_gains_channels_midway_is_said_to_be_reduced(self):
        mono, stereo = (self.clapper("part.ts", f"-c:a mp2 -ac {n}", 1).read_bytes() for n in (1, 2))
        for parts, count in ((mono * 8 + stereo + mono + stereo, 1), (stereo * 8 + mono, 0)):
            said = self.vpipe("- -o a.mp4", input=parts).stderr
            self.assertEqual(said.count(b"is reduced to the format that it began with"), count, said)

    def programmes(self):
        """A transport stream's first second, and a later one that has a second audio track."""
        source = "-f lavfi -i testsrc2=size=32x32 -f lavfi -i sine -t 1 -g 5 -map 0 -map 1"
        later = "-map 1 -tables_version 1 -output_ts_offset 1"
        return [self.ffmpeg(source, options, "-f mpegts -") for options in ("", later)]

    def test_a_track_that_appears_later_in_a_file_is_named(self):
        first, later = self.programmes()
        Path("in.ts").write_bytes(first * 8 + later)
        for output in ("a.mp4", "a.h264", "b.mp4 --realtime --no-reconnect"):
            with self.subTest(output):
                said = self.vpipe("- -o", output, input=Path("in.ts").read_bytes()).stderr
                self.assertEqual(len(re.findall(b"audio track 2.*left out|left out.*audio track 2", said)), 1)

    def test_and_in_a_live_stream_once_however_often_it_returns(self):
        seconds = self.programmes()

        def send(connection, _):
            for second in seconds:
                for part in range(10):
                    connection.sendall(second[len(second) * part // 10 : len(second) * (part + 1) // 10])
                    time.sleep(0.1)

        run = Run(self, f"tcp://127.0.0.1:{self.serve(send)} --live -o a.h264")
        run.await_log("lost tcp", 2)
        run.stop()
        self.assertEqual(run.log().count("left out of the live output: audio track 2"), 1)
        self.assertEqual(run.log().count("left out of the raw H.264 output: the audio"), 1)
