"""Live inputs that misbehave."""

import os
import re
import threading
import time
from pathlib import Path

from harness import picture_bytes
from live_harness import HTTP_OK, PATIENT, LiveTest, Run, free_port


class Sources(LiveTest):
    def test_a_server_that_stays_silent_times_out_and_holds_up_no_interrupt(self):
        for scheme in ("rtsp", "http", "rtmp"):
            with self.subTest(scheme):
                url = f"{scheme}://127.0.0.1:{self.serve_silence()}/cam"
                self.assert_fails(
                    "timed out after 0.2 s", *self.command(), url, "-o a.mp4 --timeout 0.2 --no-reconnect"
                )
        urls = [f"{scheme}://127.0.0.1:{self.serve_silence()}/cam" for scheme in ("rtsp", "http")]
        urls += [f"udp://127.0.0.1:{free_port()}", f"srt://127.0.0.1:{free_port()}?mode=listener"]
        run = Run(self, *urls, "-o {n}.mp4", PATIENT)
        run.wait_until(lambda: run.metrics("up") == [0] * 4)
        run.stop()
        self.assertEqual(list(Path().glob("*.mp4")), [])

    def test_attempts_grow_rarer(self):
        attempts = []
        port = self.serve(lambda *_: attempts.append(time.monotonic()))
        run = Run(self, f"rtsp://127.0.0.1:{port}/cam -o a.mp4")
        run.wait_until(lambda: len(attempts) >= 5)
        self.assertGreater(attempts[4] - attempts[0], 1)  # 0.1, 0.2, 0.4 and 0.8 s.
        self.assertLess(run.log().count("trying again"), 4)

    def test_a_file_on_a_web_server_is_still_read_once(self):
        body = self.noise(40).read_bytes()

        def send(connection, _):
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body) + body)

        said = self.vpipe(f"http://127.0.0.1:{self.serve(send)}/download?id=1 -o a.mp4").stderr
        self.assertRegex(said, rb"\Avpipe: 40 frames .*kbit/s; ")

    def test_mjpeg_over_http_survives_damage_and_a_new_size(self):
        small, large = (self.pattern(f"{size}.jpg", 1, size).read_bytes() for size in ("64x48", "128x96"))
        damaged = small[:-200] + self.random.randbytes(100)

        def send(connection, _):
            connection.recv(4096)
            connection.sendall(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"
            )
            for jpeg in [small] * 5 + [damaged, b"no JPEG"] + [large] * 8:
                head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                connection.sendall(head + jpeg + b"\r\n")
                time.sleep(0.04)

        arguments = (
            f"http://127.0.0.1:{self.serve(send)}/video -o a.mp4 --summary summary.json --no-reconnect"
        )
        done = self.attempt(*self.command(), arguments)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, rb"(?s)is damaged.*size changes to 128x96.*error: lost http")
        summary = self.summary()
        self.assertGreater(summary["decode_errors"], 0)
        self.assertGreaterEqual(summary["frames_in"], 13)
        self.assertEqual(len(self.decode("a.mp4")), summary["frames_out"] * picture_bytes(64, 48))

    def test_audio_stays_in_sync_through_steps_of_the_clock_and_a_reconnection(self):
        self.clapper("clap.mkv", "-c:v ffv1 -c:a flac", seconds=1)
        pieces = []
        for start, codec in ((50, "mp2"), (20, "mp2"), (900, "mp2"), (7, "aac -ar 32000")):
            options = (
                f"-c:v mpeg2video -g 5 -c:a {codec} -output_ts_offset {start} -pes_payload_size 0 -muxdelay 0"
            )
            pieces.append(self.ffmpeg("-i clap.mkv", options, "-f mpegts -"))
        done = threading.Event()

        def send(connection, number):
            connection.recv(4096)
            connection.sendall(HTTP_OK)
            for piece in (pieces[:3], pieces[3:], [])[min(number, 2)]:
                for part in range(10):
                    connection.sendall(piece[len(piece) * part // 10 : len(piece) * (part + 1) // 10])
                    time.sleep(0.1)
            if number >= 2:
                done.set()

        run = Run(self, f"http://127.0.0.1:{self.serve(send)}/cam -o a.mp4 -o a.mkv --stats stats.csv")
        run.wait_until(done.is_set)
        run.stop()
        self.assert_rising([float(row["pts"]) for row in self.stats()])
        self.assertLess(float(self.stats()[-1]["pts"]), 30)
        for name in ("a.mp4", "a.mkv"):
            self.assert_in_sync(name, 4, within=0.045)  # The clapper's own codecs are up to 32 ms late.

    def test_udp_from_one_vpipe_to_another_which_sees_it_return(self):
        url, clip = f"udp://127.0.0.1:{free_port()}", self.long_clip()
        receiver = Run(self, url, "-o a.ts --stats stats.csv --timeout 1")
        for _ in range(2):
            sender = Run(self, clip, "-o", url, "--gop 10")
            receiver.await_frames(15)
            sender.stop()
            receiver.wait_until(lambda: receiver.metrics("up") == [0])
        receiver.stop()
        self.assert_returns_on_key_frames(self.stats(), 1)
        self.assertEqual(len(self.decode("a.ts")), len(self.stats()) * picture_bytes(16, 16))

    def test_a_sender_may_change_its_codecs_on_one_connection(self):
        source = "-f lavfi -i testsrc2=size=32x32 -f lavfi -i sine -t 1 -g 5"
        turns = ("libx264 -an", "libx264 -c:a aac", "libx264 -c:a mp2", "mpeg2video -c:a mp2")
        seconds = [self.ffmpeg(source, "-c:v", codecs, "-f mpegts -") for codecs in turns]
        turn = 0

        def send(connection, _):
            while second := seconds[turn]:
                for part in range(10):
                    connection.sendall(second[len(second) * part // 10 : len(second) * (part + 1) // 10])
                    time.sleep(0.1)

        run = Run(self, f"tcp://127.0.0.1:{self.serve(send)} --live -o a.mkv --timeout 2")
        run.await_frames()
        for words in (
            "this recording is a-1.mkv",
            "(?s)changed its audio.*is back",
            "(?s)(can be decoded|changed its codec); trying.*is back",  # A later FFmpeg tells of the new codec.
        ):
            turn += 1
            run.await_log(words)
        run.stop()
        self.assertEqual((self.codecs("a.mkv"), self.codecs("a-1.mkv")), (["h264"], ["h264", "aac"]))

    def test_a_fifo_waits_for_its_next_writer(self):
        os.mkfifo("camera")
        run = Run(self, "camera --live -o a.mp4")
        for times in (1, 2):
            Path("camera").write_bytes(self.noise(2).read_bytes())
            run.await_log("lost camera", times)
        run.stop()
        self.assertEqual(len(self.frame_times("a.mp4")), 4)

    def test_a_camera_behind_a_pipe_ends_with_it(self):
        self.vpipe("- --live -o a.mp4 --summary summary.json", input=self.noise(5).read_bytes())
        self.assertEqual((self.summary()["frames_in"], self.probe("a.mp4")["has_b_frames"]), (5, 0))


class Weeks(LiveTest):
    """VPIPE_TEST_GPU=1 runs it with the GPU encoder."""

    engine = ("vpipe", "--device cuda" if os.environ.get("VPIPE_TEST_GPU") else "--device cpu --preset fast")

    def test_memory_and_descriptors_are_flat_over_100_000_frames_and_200_reconnects(self):
        header, frames = self.long_clip().read_bytes().split(b"\n", 1)
        body = header + b"\n" + frames[: 520 * (6 + picture_bytes(16, 16))]
        samples, ready, ended = [], threading.Event(), threading.Event()

        def send(connection, number):
            ready.wait()
            process = Path(f"/proc/{run.process.pid}")
            status = (process / "status").read_text()
            kilobytes, threads = (
                int(re.search(rf"{key}:\s*(\d+)", status)[1]) for key in ("VmRSS", "Threads")
            )
            samples.append((kilobytes, threads, len(list((process / "fd").iterdir()))))
            if number > 200 and run.metric("frames_out_total") > 100_000:
                ended.set()
                return
            connection.sendall(body)

        outputs = (
            f"-o a.mp4 -o udp://127.0.0.1:{free_port()} -o rtsp://127.0.0.1:{self.serve(lambda *_: None)}/a"
        )
        run = Run(self, f"tcp://127.0.0.1:{self.serve(send)} --live --stats stats.csv", outputs)
        ready.set()
        while not ended.is_set():
            count = len(samples)
            run.wait_until(lambda count=count: len(samples) > count or ended.is_set())
        run.stop()
        self.assertGreaterEqual(run.metric("reconnects_total"), 200)
        early, late = (
            [min(column) for column in zip(*part, strict=True)] for part in (samples[30:60], samples[-30:])
        )
        print(f"kB, threads and descriptors: {early} and then {late}")
        self.assertLess(late[0] - early[0], 1500)  # 20 bytes a frame.
        self.assertEqual(late[1:], early[1:])
