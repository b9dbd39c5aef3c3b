"""Live HLS keeps RFC 8216 through outages and restarts."""

import functools
import http.server
import itertools
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

from harness import picture_bytes
from live_harness import LiveTest, Run


class Version:
    """The playlist as it was at one moment."""

    def __init__(self, text):
        self.text, self.moment = text, time.monotonic()
        self.target, self.sequence, breaks = (
            int(re.search(rf"X-{tag}:(\d+)", text)[1])
            for tag in ("TARGETDURATION", "MEDIA-SEQUENCE", "DISCONTINUITY-SEQUENCE")
        )
        self.segments = {}
        shape = r"(#EXT-X-DISCONTINUITY\n)?#EXT-X-PROGRAM-DATE-TIME:(.*Z)\n#vpipe:\d+\n#EXTINF:(.*),\n(.*)\n"
        for number, (mark, date, seconds, name) in enumerate(re.findall(shape, text), self.sequence):
            breaks += bool(mark)
            self.segments[number] = (name, float(seconds), breaks, date)
        self.breaks, self.seconds = breaks, sum(segment[1] for segment in self.segments.values())


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Hls(LiveTest):
    def setUp(self):
        super().setUp()
        self.versions, self.gone = [], {}

    def look(self):
        """Returns the latest version, if there is one."""
        playlist = Path("live.m3u8")
        text = playlist.read_text() if playlist.exists() else ""
        if text and (not self.versions or text != self.versions[-1].text):
            self.versions.append(Version(text))
            known = max(self.versions[-2].segments) if len(self.versions) > 1 else -1
            with Path("all.ts").open("ab") as stream:
                stream.writelines(
                    Path(one[0]).read_bytes() for n, one in self.versions[-1].segments.items() if n > known
                )
        for name in {segment[0] for version in self.versions for segment in version.segments.values()}:
            if not Path(name).exists():
                self.gone.setdefault(name, time.monotonic())
        return self.versions[-1] if self.versions else None

    def await_segments(self, run, count):
        goal = count + (max(self.look().segments) if self.look() else -1)
        run.wait_until(lambda: self.look() and max(self.look().segments) >= goal)

    def assert_keeps_the_rules(self):
        self.assertEqual(len({version.target for version in self.versions}), 1)
        for earlier, later in itertools.pairwise(self.versions):
            self.assertNotIn("ENDLIST", earlier.text)
            self.assertEqual(later.text.count("#EXTINF"), len(later.segments))
            self.assertGreaterEqual(later.sequence, earlier.sequence)
            self.assertTrue(later.sequence == 0 or later.seconds >= 3 * later.target)
            self.assertLess(max(segment[1] for segment in later.segments.values()), later.target + 0.5)
            self.assert_rising(["", *(segment[3] for segment in later.segments.values())])
            for number, segment in earlier.segments.items():
                self.assertEqual(later.segments.get(number, segment), segment)
                if number not in later.segments and segment[0] in self.gone:
                    self.assertGreater(self.gone[segment[0]] - earlier.moment, earlier.seconds + segment[1])

    def test_each_run_of_hevc_has_a_header_that_stays_while_its_segments_do(self):
        playlist = Path("live.m3u8")

        def headers():
            return re.findall('#EXT-X-MAP:URI="(.*)"', playlist.read_text()) if playlist.exists() else []

        def segments():
            return playlist.read_text().count("#EXTINF")

        command = (self.long_clip(), "--codec hevc --realtime -o live.m3u8 --segment 0.4")
        for runs in (1, 2):
            run = Run(self, *command)
            run.wait_until(lambda runs=runs: len(headers()) == runs and segments() >= 2 * runs)
            run.stop()
        self.assertIn(f'#EXT-X-DISCONTINUITY\n#EXT-X-MAP:URI="{headers()[1]}"', playlist.read_text())
        first, second = map(Path, headers())
        last = Path(playlist.read_text().split()[-1])
        Path("last.mp4").write_bytes(second.read_bytes() + last.read_bytes())
        self.assertGreater(len(self.decode("last.mp4")), 0)

        run = Run(self, *command)
        run.wait_until(lambda: not first.exists())
        self.assertNotIn(first.name, headers())
        self.assertTrue(all(Path(name).exists() for name in headers()))
        run.stop()

    def test_a_player_plays_through_an_outage_a_stop_and_a_kill(self):
        clip = self.clapper("a.ts", "-c:v libx264 -bf 0 -g 5 -c:a aac", seconds=60)
        is_up = threading.Event()
        is_up.set()

        def camera(connection, _):
            is_up.wait()
            with subprocess.Popen(
                [
                    "ffmpeg",
                    "-nostdin",
                    "-v",
                    "quiet",
                    "-re",
                    "-i",
                    clip,
                    "-c",
                    "copy",
                    "-f",
                    "mpegts",
                    "-flush_packets",
                    "1",
                    "-",
                ],
                stdout=subprocess.PIPE,
            ) as source:
                while is_up.is_set():
                    connection.sendall(source.stdout.read1())

        site = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Quiet, directory=Path.cwd())
        )
        threading.Thread(target=site.serve_forever, daemon=True).start()
        self.addCleanup(site.server_close)
        self.addCleanup(site.shutdown)
        command = f"tcp://127.0.0.1:{self.serve(camera)} --live -o live.m3u8 --segment 0.4"
        run = Run(self, command)
        self.await_segments(run, 3)
        player = self.start(
            f"ffmpeg -nostdin -v quiet -live_start_index 0 -i http://127.0.0.1:{site.server_port}/live.m3u8",
            "-vsync passthrough -f rawvideo played",
        )
        self.await_segments(run, 3)
        is_up.clear()
        run.await_log("lost")
        time.sleep(2)  # The outage must be longer than a segment may be.
        is_up.set()
        for number in (signal.SIGTERM, signal.SIGKILL):
            self.await_segments(run, 4)
            run.process.send_signal(number)
            run.process.wait()
            run = Run(self, command, "--frames 225" if number == signal.SIGKILL else "")
        self.wait_until(lambda: "ENDLIST" in self.look().text)
        run.end()
        self.assertEqual(player.wait(), 0)
        self.assert_keeps_the_rules()
        self.assertEqual(self.look().breaks, 3)
        self.assertTrue(self.gone)
        for track, longest in (("v", 1.5), ("a", 0.5)):  # A kill loses the audio that lags.
            times = [float(packet["dts_time"]) for packet in self.packets(Path("all.ts"), track)]
            self.assertTrue(all(0.01 < b - a < longest for a, b in itertools.pairwise(times)), (track, times))
        seconds = sum(segment[1] for segment in {s for v in self.versions for s in v.segments.values()})
        self.assertGreater(Path("played").stat().st_size / picture_bytes(32, 32), 25 * seconds * 0.8)

    def test_an_open_playlist_never_ends_in_a_segment_of_a_second_or_less(self):
        run = Run(self, self.long_clip(), "--realtime -o live.m3u8 --summary summary.json")
        self.await_segments(run, 1)
        run.stop()
        self.assertGreater(min(segment[1] for segment in self.look().segments.values()), 1)
        Path("live.m3u8").write_text(self.look().text + "#EXT-X-ENDLIST\n")
        self.assertEqual(len(self.decode("live.m3u8")), self.summary()["frames_out"] * picture_bytes(16, 16))

    def test_each_segment_stands_alone_even_with_intra_refresh(self):
        self.vpipe(
            self.noise(30), "--realtime -o live.m3u8 --segment 0.4 --intra-refresh --gop 4 --recon recon.y4m"
        )
        self.assertEqual(
            b"".join(self.decode(segment[0]) for segment in self.look().segments.values()), self.recon()
        )

    def test_a_playlist_that_has_ended_or_is_not_ours_is_not_continued_and_its_files_stay(self):
        strangers = {"holiday.mp4": b"mine", "live.hls0.ts": b"mine too"}
        for name, content in strangers.items():
            Path(name).write_bytes(content)
        Path("live.m3u8").write_text(
            "#EXTM3U\n#EXT-X-TARGETDURATION:1\n"
            + "".join(f"#EXTINF:1,\n{name}\n" for name in (*strangers, "noise.y4m"))
        )
        names = []
        for frames in (10, 150):
            self.vpipe(self.noise(frames), "--realtime -o live.m3u8 --segment 0.2")
            names.append({segment[0] for segment in self.look().segments.values()})
            self.assertIn("ENDLIST", self.look().text)
        self.assertEqual(names[0], {"live.hls1.ts", "live.hls2.ts"})
        self.assertFalse(names[0] & {*names[1], *self.files()})
        self.assertLessEqual(strangers.items(), self.files().items())
