"""What is missing from an input is said, even with -q, and what is only late is kept."""

from pathlib import Path

from harness import picture_bytes
from live_harness import LiveTest


class Losses(LiveTest):
    def assert_whole(self, *arguments, **options):
        done = self.vpipe(*arguments, "-q --strict -o out.mp4 --summary summary.json", **options)
        self.assertEqual((done.stderr, self.summary()["complete"]), (b"", True))

    def assert_incomplete(self, name):
        for output in ("out.mp4", "out.h264"):
            said = self.vpipe(name, "-q --summary summary.json -o", output).stderr
            self.assertRegex(said, rb"warning: .*(incomplete|damaged)")
            self.assertIs(self.summary()["complete"], False)
        earlier = self.files()
        self.assertEqual(self.attempt(*self.command(), name, "--strict -o out.mp4").returncode, 1)
        self.assertEqual(self.files(), earlier)

    def test_a_file_that_is_cut_at_a_packets_edge_or_ends_in_zeros(self):
        for name, options, header in (
            ("a.mp4", "-movflags faststart", 0),
            ("a.mov", "-movflags faststart -c:a pcm_s16le", 0),
            ("a.avi", "-c:v mpeg4", 8),
            ("a.flv", "-c:v libx264 -c:a aac", 0),
            ("a.mkv", "-c:v ffv1 -c:a aac -g 1", 0),
        ):
            data = self.clapper(name, options).read_bytes()
            self.assert_whole(name)
            edge = int(self.random.choice(self.packets(name)[20:50])["pos"]) - header
            for tail in (b"", bytes(len(data) - edge)):
                with self.subTest(name, edge=edge, zeros=bool(tail)):
                    Path(name).write_bytes(data[:edge] + tail)
                    self.assert_incomplete(name)

    def test_an_mp4_that_lacks_only_the_end_of_its_audio(self):
        data = self.clapper("a.mp4", "-movflags faststart", seconds=1, audio_seconds=3).read_bytes()
        Path("a.mp4").write_bytes(data[: int(self.packets("a.mp4", "a")[-20]["pos"])])
        self.assert_incomplete("a.mp4")
        Path("a.mp4").write_bytes(Path("a.mp4").read_bytes().ljust(len(data), b"\0"))
        self.assertIn(b"(aac) is damaged", self.vpipe("a.mp4 -q -o out.mp4 --summary summary.json").stderr)
        self.assertIs(self.summary()["complete"], False)

    def test_whole_files_that_only_look_short(self):
        self.clapper("long-sound.mkv", "-c:v ffv1 -c:a aac", seconds=1, audio_seconds=4)
        self.clapper("a.mp4")
        self.ffmpeg("-ss 1.3 -i a.mp4 -t 1 -c copy edited.mp4")
        self.ffmpeg("-i a.mp4 -c copy -output_ts_offset 100 late.mkv")
        self.ffmpeg("-i a.mp4 -c copy -movflags frag_keyframe+empty_moov fragments.mp4")
        self.ffmpeg("-i a.mp4 -vf select=lt(n\\,5)+gt(n\\,60) -vsync vfr -c:v mpeg4 gaps.avi")
        self.ffmpeg("-i a.mp4 -r 0.5 -an -c:v libx264 slow.flv")
        self.ffmpeg("-i a.mp4 -itsoffset 2 -t 1 -i a.mp4 -map 0:v -map 1:a late.wmv")
        Path("piped.ivf").write_bytes(self.ffmpeg("-i a.mp4 -c:v libvpx -f ivf -"))
        Path("piped.avi").write_bytes(self.ffmpeg("-i a.mp4 -c:v mpeg4 -f avi -"))
        for name in (
            "long-sound.mkv",
            "edited.mp4",
            "late.mkv",
            "fragments.mp4",
            "gaps.avi",
            "slow.flv",
            "piped.avi",
            "piped.ivf",
            "late.wmv",
        ):
            with self.subTest(name):
                self.assert_whole(name)
                self.assert_whole(name, "--no-audio")
        self.assert_whole("a.mp4 --frames 3")

    def test_audio_that_starts_late_is_kept_where_it_starts(self):
        sources = "-f lavfi -i testsrc2=size=32x32:duration=23 -itsoffset 20 -f lavfi -i sine=d=2"
        for name, options in (
            ("aac.ts", "-c:v libx264 -c:a aac"),
            ("mp2.ts", "-c:v libx264 -c:a mp2"),
            ("a.flv", "-c:v libx264 -c:a libmp3lame"),
            ("a.mpg", "-c:v mpeg2video -c:a mp2"),
            ("a.mkv", "-c:v libx264 -c:a aac"),
        ):
            self.generate(name, sources, options)
            for is_piped in {False, name.endswith(".ts")}:
                with self.subTest(name, is_piped=is_piped):
                    self.assert_whole(
                        "-" if is_piped else name, input=Path(name).read_bytes() if is_piped else b""
                    )
                    times = [float(packet["pts_time"]) for packet in self.packets("out.mp4", "a")]
                    self.assertAlmostEqual(times[0], 20, delta=0.1)
                    self.assertAlmostEqual(times[-1], 22, delta=0.15)
        said = self.vpipe("- -q -o out.mp4 --summary summary.json", input=Path("a.mpg").read_bytes()).stderr
        self.assertRegex(said, rb"warning: .*audio track 1.* too late")
        self.assertIs(self.summary()["complete"], False)

    def test_a_concat_list_fails_for_a_member_that_is_missing_or_no_video(self):
        self.pattern("a.mp4")
        Path("list.txt").write_text("ffconcat version 1.0\nfile a.mp4\nfile b.mp4\nfile a.mp4\n")
        self.assert_fails("b.mp4.* No such file", *self.command(), "list.txt -o out.mp4")
        Path("b.mp4").write_text("no video")
        self.assert_fails("a file that list.txt lists", *self.command(), "list.txt -o out.mp4")
        self.pattern("b.mp4")
        self.assert_whole("list.txt")
        self.assertEqual(self.summary()["frames_out"], 30)

    def test_a_local_playlist_is_read_once_and_a_missing_segment_is_said(self):
        self.vpipe(self.noise(100), "-o v.m3u8 --segment 0.4")
        lines = Path("v.m3u8").read_text().splitlines()
        Path("v.m3u8").write_text(
            "\n".join(line for line in lines if "ENDLIST" not in line and "VOD" not in line)
        )
        Path("master.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nv.m3u8\n")
        for name in ("v.m3u8", "master.m3u8"):
            self.assert_whole(name)
            self.assertEqual(len(self.decode("out.mp4")), 100 * picture_bytes(32, 32))
        Path("list.txt").write_text("ffconcat version 1.0\nfile v.m3u8\n")
        self.assert_fails("no end tag", *self.command(), "list.txt -o out.mp4")
        last = Path("v.hls9.ts").read_bytes()
        for rest in (b"", bytes(len(last)), last[:940] + bytes(len(last) - 940)):
            Path("v.hls9.ts").write_bytes(rest)
            self.assert_incomplete("v.m3u8")
        Path("v.hls9.ts").unlink()
        self.assert_incomplete("v.m3u8")

    def test_other_programs_playlists_are_whole_until_a_segment_is_lost(self):
        self.clapper("a.mp4", "-g 25")
        self.ffmpeg("-i a.mp4 -c copy -f segment -segment_time 1 -segment_list a.m3u8 a%d.ts")
        self.ffmpeg("-i a.mp4 -c copy -seg_duration 1 a.mpd")
        for name, segment in (("a.m3u8", "a1.ts"), ("a.mpd", "chunk-stream0-00002.m4s")):
            with self.subTest(name):
                self.assert_whole(name)
                Path(segment).unlink()
                self.assert_incomplete(name)

    def test_a_concat_lists_member_that_is_cut_off(self):
        for name, options in (("a.mp4", "-movflags faststart"), ("a.mkv", "-c:v ffv1 -c:a aac -g 1")):
            data = self.clapper(name, options).read_bytes()
            Path(f"cut-{name}").write_bytes(data[: int(self.packets(name)[40]["pos"])])
            Path("list.txt").write_text(f"ffconcat version 1.0\nfile cut-{name}\nfile {name}\n")
            self.assert_incomplete("list.txt")
            self.assertGreater(self.summary()["frames_out"], 100)

    def test_a_download_of_no_stated_length(self):
        self.clapper("a.mp4", "-movflags faststart")
        self.ffmpeg("-i a.mp4 -c copy a.mkv")
        Path("live.mkv").write_bytes(self.ffmpeg("-i a.mp4 -c copy -f matroska -"))
        Path("cut.mp4").write_bytes(Path("a.mp4").read_bytes()[: int(self.packets("a.mp4")[40]["pos"])])

        def send(connection, _):
            name = connection.recv(4096).split()[1].decode()[1:]
            connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + Path(name).read_bytes())

        site = f"http://127.0.0.1:{self.serve(send)}"
        for name in ("a.mp4", "a.mkv", "live.mkv"):
            with self.subTest(name):
                self.assert_whole(f"{site}/{name}")
                self.assertEqual(self.summary()["frames_out"], 75)
        self.assert_incomplete(f"{site}/cut.mp4")

    def test_strict_goes_with_neither_nvdec_nor_a_live_run(self):
        for option, reason in (("--decoder nvdec", "decodes on the CPU"), ("--realtime", "is for files")):
            self.assert_fails(reason, *self.command(), self.noise(), "--strict -o a.mp4", option, status=2)
