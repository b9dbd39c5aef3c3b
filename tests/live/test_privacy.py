"""Secrets, places and other people's files stay private. Only well-formed URLs reach the program here."""

import json
from pathlib import Path

from live_harness import LiveTest, Run

PLACE = "+48.8577+002.2950/"


class Secrets(LiveTest):
    def test_no_log_metric_report_or_name_holds_one(self):
        port = self.serve(lambda connection, _: connection.sendall(b"HTTP/1.0 503 No\r\n\r\n"))
        site = f"127.0.0.1:{port}"
        paths = (
            "v?pw=S3CR",
            "v?a=b&jwt=S3CR.S3CR",
            "user=a_passwd=S3CR_channel=1",
            "live/me/S3CR/7",
            "xS3CRy",
        )
        inputs = [f"http://{site}/{path}" for path in paths] + [
            f"rtsp://S3CR:S3CR@{site}/door",
            f"rtmp://{site}/live/S3CR",
        ]
        run = Run(self, *inputs, "--live -v -o {name}-{n}.mp4 --summary {name}-{n}.json")
        run.await_log("warning: cannot read", len(inputs))
        run.stop()
        self.assertNotIn("S3CR", str(self.files()))
        self.assertIn(f"rtsp://***@{site}/door", run.metrics_file.read_text())
        self.assertIn("door-5.json", self.files())

    def test_nor_does_wrong_usage(self):
        url = "rtsp://127.0.0.1:1/v?pw=S3CR"
        for arguments in (
            f"{url} {url} -o a.mp4",
            f"{url} {url} -o {{name}}.mp4",
            f"a.mp4 -o {url} -o {url}",
            f"--crf {url}",
        ):
            done = self.attempt(*self.command(), arguments)
            self.assertIn(b"127.0.0.1:1/v?***", done.stderr)
            self.assertNotIn(b"S3CR", done.stderr)


class Uploads(LiveTest):
    def test_a_list_that_is_not_named_as_one_is_refused(self):
        self.pattern("private.ts")
        lists = (
            "ffconcat version 1.0\nfile private.ts\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{Path.cwd()}/private.ts\n#EXT-X-ENDLIST\n",
        )
        for text in lists:
            for name in ("clip.mp4", "clip.avi", "upload"):
                Path(name).write_text(text)
                self.assert_fails("playlist or a concat list", *self.command(), name, "-o out.mp4")
            Path("all.txt").write_text("ffconcat version 1.0\nfile clip.mp4\n")
            self.assert_fails("clip.mp4 is a playlist", *self.command(), "all.txt -o out.mp4")
            self.assert_fails("playlist|not a video", *self.command(), "- -o out.mp4", input=text.encode())


class Tags(LiveTest):
    def setUp(self):
        super().setUp()
        tags = f"-metadata title=Paris -metadata com.apple.quicktime.location.ISO6709={PLACE} -metadata com.apple.quicktime.model=Phone"
        self.pattern("phone.mov", options=f"-movflags use_metadata_tags {tags}")

    def tags(self, name):
        return json.dumps(self.describe(name))

    def test_the_location_is_left_out_wherever_it_stands(self):
        self.pattern("a.mp4", options=f"-metadata title=Paris -metadata location={PLACE}")
        self.pattern(
            "a.mkv",
            options=f"-metadata title=Paris -metadata:s:v GPSLatitude=48.8577 -metadata comment={PLACE}",
        )
        for source in ("phone.mov", "a.mp4", "a.mkv"):
            for output in ("out.mp4", "out.mov", "out.mkv", "out.flv"):
                with self.subTest(source, output=output):
                    self.assertEqual(self.vpipe(source, "-o", output).stderr.count(b"location"), 1)
                    self.assertNotIn("48.857", self.tags(output))
                    self.assertIn("Paris", self.tags(output))

    def test_all_keeps_a_phones_keys_and_none_keeps_nothing(self):
        for output in ("out.mp4", "out.mov", "out.mkv"):
            self.vpipe("phone.mov --metadata all -o", output)
            for kept in ("Paris", PLACE, "Phone"):
                self.assertIn(kept, self.tags(output))
            self.vpipe("phone.mov --metadata none -o", output)
            self.assertNotRegex(self.tags(output), "Paris|48.857|Phone")

    def test_a_drones_log_of_its_position_is_left_out(self):
        Path("a.srt").write_text("1\n00:00:00,000 --> 00:00:00,200\nGPS (2.2950, 48.8577, 19)\n")
        self.ffmpeg(
            "-i phone.mov -i a.srt -c:v copy -c:s mov_text -metadata:s:s handler_name=DJI.Subtitle drone.mp4"
        )
        for option, codecs in (("safe", ["h264"]), ("all", ["h264", "mov_text"])):
            self.vpipe("drone.mp4 -o out.mp4 --metadata", option)
            self.assertEqual(self.codecs("out.mp4"), codecs)
