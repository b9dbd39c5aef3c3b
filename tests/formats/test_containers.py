"""What each container gets: the video, its audio in sync, and the rest where it fits."""

import os
import re
import subprocess
from pathlib import Path

from harness import EMULATED, ProgramTest, picture_bytes

NAMES = ("out.mp4", "out.mov", "out.mkv", "out.ts", "out.flv", "out.m3u8")
SUBTITLES = "1\n00:00:00,500 --> 00:00:01,000\nGrüß <i>dich</i>\n\n2\n00:00:02,000 --> 00:00:02,750\nBye\n\n"
METADATA = """;FFMETADATA1
title=Été
camera=left
[CHAPTER]
TIMEBASE=1/1000
START=0
END=1200
title=One
[CHAPTER]
TIMEBASE=1/1000
START=1200
END=3000
title=Two
"""


class Containers(ProgramTest):
    def test_each_shows_the_reconstruction_with_its_audio_in_sync(self) -> None:
        for source in ("in.mp4", "in.ts"):
            self.clapper(source, "-c:v libx264 -c:a aac")
            for name in NAMES:
                with self.subTest(name, source=source):
                    done = self.vpipe(source, "--gop 20 --recon recon.y4m -o", name)
                    self.assertNotRegex(done.stderr, b"converted|warning")
                    self.assertEqual(self.decode(name), self.recon())
                    self.assert_in_sync(name, 3)

    def test_the_index_of_an_mp4_is_at_the_front(self) -> None:
        for name in ("out.mp4", "out.mov", "OUT.M4V"):
            self.vpipe(self.noise(), "--summary summary.json -o", name)
            data = Path(name).read_bytes()
            self.assertLess(data.index(b"moov"), data.index(b"mdat"))
            self.assertEqual(self.summary()["bytes"], len(data))


class ContainersOnTheGpu(Containers):
    engine = EMULATED


class Audio(ProgramTest):
    def packets(self, name: object) -> bytes:
        return self.ffmpeg("-i", name, "-map 0:a -c copy -f data -")

    def test_it_is_copied_where_it_fits_and_becomes_aac_elsewhere(self) -> None:
        copied_into = {
            "libmp3lame": "mp4 mov mkv ts m3u8",
            "ac3 -ac 6": "mp4 mov mkv ts m3u8",
            "libopus": "mp4 mkv ts",
            "flac -ar 96000": "mp4 mkv",
            "libvorbis -ar 44100": "mkv",
            "pcm_s16le -ac 8": "mov mkv",
            "pcm_mulaw -ar 8000": "",
        }
        for codec, containers in copied_into.items():
            source = self.clapper("in.mkv", f"-c:v ffv1 -c:a {codec}", seconds=2)
            original, delay = self.codecs(source)[1], self.audio_delay(source)
            for name in NAMES:
                with self.subTest(name, codec=codec):
                    fits = name[4:] in containers.split()
                    self.assertEqual(b"converted to AAC" in self.vpipe(source, "-o", name).stderr, not fits)
                    self.assertEqual(self.codecs(name), ["h264", original if fits else "aac"])
                    self.assert_in_sync(name, 2, delay)

    def test_a_copy_is_the_same_packets_and_each_track_keeps_its_language(self) -> None:
        tracks = "-map 0 -map 1 -map 1 -metadata:s:a:0 language=deu -metadata:s:a:1 language=fra"
        self.vpipe(self.clapper("in.mp4", tracks), "-o out.mp4")
        streams = self.describe("out.mp4")["streams"]
        self.assertEqual([stream["tags"]["language"] for stream in streams[1:]], ["deu", "fra"])
        self.assertRegex(self.vpipe("in.mp4 -o out.flv").stderr, b"left out .*audio track 2")
        self.vpipe(self.clapper("in.mp4"), "-o out.mp4")
        self.assertEqual(self.packets("out.mp4"), self.packets("in.mp4"))

    def test_it_is_left_out_or_converted_on_request(self) -> None:
        source = self.clapper("in.mkv", "-c:a ac3")
        self.assertRegex(self.vpipe(source, "-o out.h264").stderr, rb"left out .*audio track 1 \(ac3\)")
        self.assertNotIn(b"audio", self.vpipe(source, "-o out.mp4 --no-audio").stderr)
        self.assertEqual(self.codecs("out.mp4"), ["h264"])
        self.vpipe(source, "-o out.mp4 --aac")
        self.assertEqual(self.codecs("out.mp4"), ["h264", "aac"])

    def test_audio_that_outlasts_the_video_is_kept_and_does_not_fill_memory(self) -> None:
        def peak_kilobytes(seconds: int) -> int:
            self.ffmpeg(
                f"-f lavfi -i color=size=32x32:d=0.2 -f lavfi -i anullsrc=r=48000:d={seconds}",
                "-c:a pcm_s32le in.mov",
            )
            process = self.start(*self.command(), "-q in.mov -o out.mkv")
            _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            self.assertAlmostEqual(
                float(self.describe("out.mkv", "-show_format")["format"]["duration"]), seconds, delta=0.1
            )
            return usage.ru_maxrss

        self.assertLess(peak_kilobytes(300) - peak_kilobytes(30), 30_000)  # The audio grows by 100,000.

    def test_a_change_of_channels_midway_is_converted(self) -> None:
        parts = [
            self.clapper("part.ts", f"-c:a mp2 {options}", 1).read_bytes() for options in ("-ac 2", "-ac 1")
        ]
        self.vpipe("- -o out.mp4", input=b"".join(parts))
        self.assert_in_sync("out.mp4", 2, self.audio_delay("part.ts"))


class Extras(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        Path("in.srt").write_text(SUBTITLES)
        Path("tags.txt").write_text(METADATA)
        extras = "-i in.srt -i tags.txt -map_metadata 3 -map 0 -map 1 -map 2 -metadata:s:s language=eng"
        self.clapper(
            "in.mkv", f"{extras} -c:a aac -c:s srt -attach tags.txt -metadata:s:t mimetype=text/plain"
        )

    def subtitles(self, name: object) -> str:
        return self.ffmpeg("-copyts -i", name, "-f srt -").decode()

    def test_they_are_kept_where_they_fit(self) -> None:
        start = self.frame_times("in.mkv")[0]
        for source, name in (
            ("in.mkv", "out.mp4"),
            ("in.mkv", "out.mov"),
            ("in.mkv", "out.mkv"),
            ("out.mp4", "back.mkv"),
        ):
            with self.subTest(name):
                self.vpipe(source, "-o", name)
                found = self.describe(name)
                self.assertEqual(found["format"]["tags"]["title"], "Été")
                self.assertEqual([chapter["tags"]["title"] for chapter in found["chapters"]], ["One", "Two"])
                self.assertAlmostEqual(float(found["chapters"][1]["start_time"]), 1.2, delta=start + 0.001)
                self.assertEqual(found["streams"][2]["tags"]["language"], "eng")
                self.assertRegex(
                    self.subtitles(name),
                    r"(?s)00,5\d\d --> 00:00:01,0\d\d\s+.*Grüß.*02,0\d\d --> 00:00:02,7\d\d\s+.*Bye",
                )
        self.assertEqual(self.describe("out.mkv")["streams"][3]["codec_type"], "attachment")

    def test_subtitles_that_overlap_start_on_time(self) -> None:
        cues = (("0,200", "2,900"), ("1,000", "1,500"), ("1,500", "2,000"))
        Path("in.srt").write_text(
            "".join(f"1\n00:00:0{start} --> 00:00:0{end}\nWord\n\n" for start, end in cues)
        )
        self.vpipe(self.clapper("in.mkv", "-i in.srt -c:a pcm_s16le -c:s srt"), "-o out.mp4")
        self.assertEqual(
            re.findall(r"0(\d,\d+) -->", self.subtitles("out.mp4")), [start for start, _ in cues]
        )

    def test_chapters_end_with_a_video_that_is_cut_short(self) -> None:
        for name in ("out.mp4", "out.mkv"):
            self.vpipe("in.mkv --frames 10 -o", name)
            self.assertEqual(
                [chapter["end_time"] for chapter in self.describe(name)["chapters"]], ["0.400000"]
            )

    def test_what_does_not_fit_is_said(self) -> None:
        lost = {
            "out.mkv": [],
            "out.mp4": ["attachment", "CAMERA"],
            "out.ts": ["subtitle", "attachment", "chapters", "CAMERA"],
            "out.flv": ["subtitle", "attachment", "chapters"],
            "out.264": ["audio", "subtitle", "attachment", "chapters"],
        }
        for name, things in lost.items():
            said = "".join(
                line
                for line in self.vpipe("in.mkv -o", name).stderr.decode().splitlines()
                if "left out" in line
            )
            self.assertEqual(
                [word for word in ("audio", "subtitle", "attachment", "chapters", "CAMERA") if word in said],
                things,
            )


class Delivery(ProgramTest):
    def test_a_pipe_takes_any_container_that_is_one_file(self) -> None:
        for source in ("in.mp4", "in.ts"):
            self.clapper(source, "-c:v libx264 -c:a aac")
            for container in ("mp4", "mkv", "ts", "flv"):
                with self.subTest(container, source=source):
                    Path("out").write_bytes(
                        self.vpipe(source, "--low-latency --gop 20 -o - --format", container).stdout
                    )
                    self.assert_in_sync("out", 3)

    def test_a_fifo_gets_the_container_of_its_name(self) -> None:
        os.mkfifo("fifo.mp4")
        reader = self.start("cat fifo.mp4", stdout=subprocess.PIPE)
        self.vpipe(self.noise(), "-o fifo.mp4")
        self.assertIn(b"moof", reader.communicate()[0])

    def test_other_containers_that_hold_h264_work_too(self) -> None:
        for name in ("out.avi", "out.nut", "out.3gp"):
            self.vpipe(self.clapper("in.mp4", seconds=1), "-o", name)
            self.assertEqual((self.codecs(name), self.probe(name)["nb_read_frames"]), (["h264", "aac"], "25"))

    def test_hls_has_whole_segments_and_replaces_all_of_an_earlier_playlist(self) -> None:
        Path("site").mkdir()
        source = self.clapper("in.mp4", seconds=10)
        self.vpipe(source, "--segment 4 -o site/out.m3u8")
        playlist = Path("site/out.m3u8").read_text().split()
        segments = [line for line in playlist if not line.startswith("#")]
        self.assertEqual(playlist[-1], "#EXT-X-ENDLIST")
        pictures = [len(self.decode(f"site/{name}")) / picture_bytes(32, 32) for name in segments]
        self.assertEqual((len(pictures), sum(pictures)), (3, 250))
        self.vpipe("site/out.m3u8 -o back.mp4")
        self.assert_in_sync("back.mp4", 10)
        self.vpipe(source, "--frames 10 -o site/out.m3u8")
        self.assertEqual({path.name for path in Path("site").iterdir()}, {"out.m3u8", segments[0]})
