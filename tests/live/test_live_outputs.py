"""Recordings, playlists, and outputs that stall or fail."""

import itertools
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

from harness import picture_bytes
from live_harness import PATIENT, LiveTest, Run


class Recordings(LiveTest):
    def test_after_a_kill_they_play_up_to_the_last_second(self):
        names = ("a.mp4", "a.mkv", "a.ts", "a.flv", "a.h264")
        self.clapper("in.mkv", "-c:v ffv1 -c:a flac", seconds=2)
        self.ffmpeg("-stream_loop 60 -i in.mkv -c copy long.mkv")
        run = Run(self, "long.mkv --realtime --stats stats.csv", *(f"-o {name}" for name in names))
        run.wait_until(lambda: Path("stats.csv").exists() and len(self.stats()) > 60)
        run.process.kill()
        run.end(-signal.SIGKILL)
        for name in names:
            with self.subTest(name):
                self.assertGreaterEqual(
                    len(self.decode(name)) // picture_bytes(32, 32), len(self.stats()) - 25
                )
        self.assertEqual(self.codecs("a.mp4"), ["h264", "aac"])

    def test_an_earlier_one_is_never_overwritten(self):
        Path("a.mp4").write_text("earlier")
        for name in ("a-1.mp4", "a-2.mp4"):
            self.assertIn(name.encode(), self.vpipe(self.noise(3), "--realtime -o a.mp4").stderr)
            self.assertEqual(self.probe(name)["nb_read_frames"], "3")
        self.assertEqual(Path("a.mp4").read_text(), "earlier")
        self.assert_fails("No such file", *self.command(), "noise.y4m --realtime -o absent/a.mp4")
        self.assert_fails("does not play until", *self.command(), "noise.y4m --realtime -o a.avi")

    def test_segments_stand_alone_and_lose_nothing(self):
        self.clapper("100%d.mkv", "-c:v ffv1 -c:a flac", seconds=6)
        Path("c.toml").write_text("[camera.'100%d']\nurl = '100%d.mkv'")  # A live run, but it drops nothing.
        for options in ("--low-latency", "--bframes 3"):
            with self.subTest(options):
                folder = options.split()[0].strip("-")
                self.vpipe(
                    f"--config c.toml --segment 2 --recon recon.y4m -o {folder}/%Y/{{name}}-%s.mp4", options
                )
                segments = sorted(Path(folder).glob("2*/100%d-*.mp4"))
                self.assertEqual([len(self.frame_times(segment)) for segment in segments], [50] * 3)
                self.assertEqual(b"".join(map(self.decode, segments)), self.recon())
                self.assertAlmostEqual(
                    sum(len(self.packets(one, "a")) for one in segments), 6 * 48000 / 1024, delta=2
                )
                self.assert_in_sync(segments[1], 2, within=0.025)

    def test_keep_deletes_only_our_own_oldest_even_from_an_earlier_run(self):
        command = f"{self.noise(100)} --realtime --qp 10 -o cam.ts --segment 1 --keep"
        self.vpipe(command, "1G")
        ours = sorted(Path().glob("cam-*.ts"))
        self.assertEqual(len(ours), 4)
        limit = int(2.5 * ours[0].stat().st_size)
        ours[1].write_text("edited")
        strangers = {"cam-19990101-000000.ts": b"x" * limit, ours[1].name: b"edited"}
        Path("cam-19990101-000000.ts").write_bytes(b"x" * limit)
        self.vpipe(command, limit, env={**os.environ, "TZ": "XXX-20"})
        left = {name: content for name, content in self.files().items() if name.startswith("cam")}
        self.assertEqual({name: left.pop(name, None) for name in strangers}, strangers)
        self.assertEqual(len(left), 2)
        self.assertGreater(min(left), ours[-1].name)

    def test_keep_deletes_by_age_only_our_own_even_while_the_camera_is_absent(self):
        self.vpipe(self.noise(35), "--realtime -o cam.ts --segment 0.2 --keep 500m")
        ours = sorted(Path().glob("cam-*.ts"), key=lambda path: path.stat().st_mtime_ns)
        stranger = Path("cam-19990101-000000.ts")
        stranger.write_bytes(ours[0].read_bytes())
        future, old, edited, ageing, recent, *_ = ours
        edited.write_bytes(bytes(edited.stat().st_size))
        day = 86400
        ages = {future: -day, old: 8 * day, edited: 8 * day, stranger: 8 * day, recent: 6 * day}
        for path, age in {**ages, ageing: 7 * day - 3}.items():
            os.utime(path, (time.time() - age,) * 2)
        camera = f"rtsp://127.0.0.1:{self.serve_silence()}/cam"
        run = Run(self, camera, PATIENT, "-o cam.ts --segment 0.2 --keep 1G --keep 7d")
        run.wait_until(lambda: run.metrics("up") == [0])
        self.assertFalse(old.exists())
        run.wait_until(lambda: not ageing.exists())
        run.stop()
        self.assertEqual(set(Path().glob("cam-*.ts")), {*ours, stranger} - {old, ageing})

    def test_size_still_counts_beside_age(self):
        Path("c.toml").write_text("realtime = true\nsegment = 0.2\nkeep = ['7d', '1k']")
        self.vpipe(self.noise(20), "--config c.toml --qp 10 -o cam.ts")
        self.assertEqual(len(list(Path().glob("cam-*.ts"))), 1)

    def test_the_last_segment_before_a_silence_expires_too_and_recording_goes_on(self):
        header, _, frames = self.noise(10).read_bytes().partition(b"\n")
        os.mkfifo("camera.y4m")
        run = Run(self, "camera.y4m --live", PATIENT, "-o %Y/cam.ts --segment 600 --keep 1s")
        with open("camera.y4m", "wb", buffering=0) as camera:
            camera.write(header + b"\n")
            for _ in range(2):
                camera.write(frames)
                run.wait_until(lambda: list(Path().glob("2*/cam.ts")))
                with next(Path().glob("2*/cam.ts")).open("rb") as segment:
                    run.wait_until(lambda: not list(Path().glob("2*")))
                    Path("copy.ts").write_bytes(segment.read())
                self.assertTrue(self.decode("copy.ts"))
            run.stop()
        self.assertNotIn("trying again", run.log())

    def test_a_file_in_a_live_run_keeps_every_segment(self):
        Path("c.toml").write_text(f"[camera.a]\nurl = '{self.noise(200)}'")
        self.vpipe("--config c.toml -o a.m3u8 -o b.ts --segment 0.4 --keep 2000 --keep 1s")
        self.assertEqual(len(self.decode("a.m3u8")), 200 * picture_bytes(32, 32))
        self.assertEqual(len(list(Path().glob("b-*.ts"))), 20)

    def test_a_file_goes_to_several_outputs_from_one_encode(self):
        self.clapper("in.mkv", "-c:v ffv1 -c:a aac")
        self.vpipe("in.mkv -o alone.mp4")
        self.vpipe("-o a.h264 -o a.mp4 in.mkv -o a.mkv")
        self.assertEqual(Path("a.mp4").read_bytes(), Path("alone.mp4").read_bytes())
        self.assertEqual(self.decode("a.h264"), self.decode("a.mp4"))
        self.assertEqual(len(self.packets("a.mkv", "a")), len(self.packets("in.mkv", "a")))
        self.assert_fails("two outputs", *self.command(), "in.mkv -o b.mp4 -o ./b.mp4")


class Trouble(LiveTest):
    def test_outputs_that_are_stalled_dead_or_full_hold_up_no_other(self):
        for name in ("stalled", "unread", "rows"):
            os.mkfifo(name)
        for name in ("stalled", "rows"):
            self.addCleanup(os.close, reader := os.open(name, os.O_RDONLY | os.O_NONBLOCK))
        silent, closing = self.serve_silence(), self.serve(lambda *_: None)
        outputs = (
            "a.mp4",
            "stalled",
            "unread",
            "/dev/full",
            f"rtsp://127.0.0.1:{silent}/a",
            f"rtmp://127.0.0.1:{closing}/a/b",
        )
        self.noise(1500, 64, 64)
        run = Run(
            self,
            "noise.y4m --qp 1 --gop 10 --stats rows --summary summary.json",
            *(f"-o {o}" for o in outputs),
            PATIENT,
        )
        run.wait_until(
            lambda: (
                run.metrics("output_up")[:1] == [1] and all(run.metrics("output_frames_dropped_total")[1:])
            )
        )
        for words in (
            "stalled: it takes too little",
            "unread: nothing reads it",
            "No space left on device; trying",
        ):
            self.assertIn(words, run.log())
        run.stop()
        self.assertEqual(len(self.decode("a.mp4")), self.summary()["frames_out"] * picture_bytes(64, 64))
        self.assertTrue(os.read(reader, 100).startswith(b"stream,frame"))

    def test_a_reader_that_stalls_gets_a_stream_with_gaps_but_no_damage(self):
        run = Run(
            self,
            self.noise(1500),
            "--realtime --qp 1 --gop 10 -o - -o all.h264",
            stdout=subprocess.PIPE,
            pipesize=4096,
        )
        run.wait_until(lambda: run.metric("output_frames_dropped_total"))
        start = run.process.stdout.read(100_000)
        run.process.send_signal(signal.SIGINT)
        Path("piped.h264").write_bytes(start + run.process.stdout.read())
        run.end()
        size = picture_bytes(32, 32)
        piped, sent = (
            [data[at : at + size] for at in range(0, len(data), size)]
            for data in map(self.decode, ("piped.h264", "all.h264"))
        )
        places = [sent.index(picture) for picture in piped]
        self.assertGreater(max(b - a for a, b in itertools.pairwise(places)), 1)

    def test_a_recording_and_a_playlist_go_on_when_the_disk_has_room_again(self):
        run = Run(self, self.noise(1500), "--realtime --qp 1 -o a.mp4 -o a.m3u8 --summary summary.json")
        run.wait_until(lambda: run.metrics("output_up") == [1, 1])
        limits = resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))
        run.await_log("cannot write a.(mp4|hls.*): File too large; trying again", 2)
        self.assertTrue(
            all(
                Path(name).stat().st_size > 8000
                for name in re.findall(r"a.*\.ts", Path("a.m3u8").read_text())
            )
        )
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, limits)
        run.await_log("a.m..8? is back", 2)
        run.stop()
        recorded = sum(len(self.decode(name)) for name in Path().glob("a*.mp4")) // picture_bytes(32, 32)
        self.assertTrue(Path("a-1.mp4").exists())
        missed = run.metric("output_frames_dropped_total")
        self.assertAlmostEqual(recorded + missed, self.summary()["frames_out"], delta=2)

    def test_with_no_output_left_it_fails(self):
        run = Run(self, self.long_clip(), "--realtime -o -", stdout=subprocess.PIPE)
        run.process.stdout.close()
        run.end(1)
        self.assertIn("its reader has gone", run.log())
        done = self.attempt(*self.command(), self.noise(3), "--realtime -o /dev/full")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"no output of noise.y4m could be written", done.stderr)
