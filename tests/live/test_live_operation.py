"""Many feeds, overload and failing GPUs, with the emulated GPU."""

import os
import re
import signal
import threading
import time
from pathlib import Path

from harness import EMULATED, picture_bytes, y4m
from live_harness import HTTP_OK, PATIENT, LiveTest, Run


class Operation(LiveTest):
    engine = EMULATED

    def test_feeds_are_spread_over_the_gpus_and_one_that_fails_touches_no_other(self):
        clips = [self.long_clip(name, rate) for name, rate in (('a"b.y4m', 4), ("c.y4m", 5))]
        Path("junk.mp4").write_text("no video")
        dead = f"rtsp://127.0.0.1:{self.serve(lambda *_: None)}/dead"
        self.engine = (EMULATED[0], "--device cuda:0,1")
        arguments = (
            f"junk.mp4 {dead} --realtime --preset fast -o {{n}}.mp4 --summary summary.json --stats stats.csv"
        )
        run = Run(self, *clips, arguments, env={**os.environ, "VPIPE_EMULATOR_GPUS": "2"})
        run.wait_until(lambda: len(run.metrics("gpu_utilization")) == 2 and run.metrics("up") == [1, 1, 0, 0])
        self.assertTrue(all(0 < share <= 1 for share in run.metrics("gpu_utilization")))
        self.assertGreater(min(run.metrics("fps")[:2] + run.metrics("latency_p99_seconds")), 0)
        text = run.metrics_file.read_text()
        self.assertIn(r'vpipe_up{stream="0",input="a\"b.y4m"} 1', text)
        for line in text.splitlines():
            self.assertRegex(
                line, r'^(# (HELP|TYPE) vpipe_\w+ .+|vpipe_\w+\{(\w+="([^"\\]|\\.)*",?)+\} [\d.]+)$'
            )
        run.stop(signal.SIGTERM)
        self.assertIn("error: junk.mp4 is not a video", run.log())
        self.assertEqual(self.summary()["device"], "cuda:0,cuda:1")
        for stream in "01":
            rows = [row for row in self.stats() if row["stream"] == stream]
            self.assertEqual(len(self.decode(f"{stream}.mp4")), len(rows) * picture_bytes(16, 16))

    def test_with_low_latency_a_decoder_and_our_reader_give_out_each_frame_as_it_arrives(self):
        ended = threading.Event()
        self.addCleanup(ended.set)
        self.vpipe(self.pattern("in.y4m", 40, "32x32"), "--preset fast --low-latency -o in.flv")
        last = int(self.packets("in.flv")[-1]["pos"])

        def send_all_but_the_last(connection, _):
            connection.sendall(Path("in.flv").read_bytes()[:last])
            ended.wait()

        self.engine = ("vpipe", "--device cpu")
        run = Run(self, f"tcp://127.0.0.1:{self.serve(send_all_but_the_last)} --live -o a.mp4", PATIENT)
        run.wait_until(lambda: run.metric("frames_out_total") + run.metric("frames_dropped_total") == 39)
        run.stop()

    def test_with_intra_refresh_a_late_receiver_is_exact_after_one_period(self):
        arguments = "--intra-refresh --gop 6 --bitrate 200k --bufsize frame --preset fast --stats stats.csv"
        self.vpipe(self.pattern("in.y4m", 24, "48x96"), arguments, "-o a.ts --recon recon.y4m")
        self.assertEqual("".join(row["type"] for row in self.stats()), "I" + "P" * 23)
        self.assertLessEqual(max(int(row["bytes"]) for row in self.stats()), 200_000 / 8 / 25)
        Path("late.ts").write_bytes(Path("a.ts").read_bytes()[int(self.packets("a.ts")[9]["pos"]) :])
        seen = self.succeed("ffmpeg -nostdin -i late.ts -vsync passthrough -f rawvideo -").stdout
        exact = 6 * picture_bytes(48, 96)  # The period of frames 12 to 17 is the first that it has whole.
        self.assertEqual(seen[-exact:], self.recon()[-exact:])

    def assert_overload_is_bounded(self, *arguments, status=0):
        done = self.attempt(
            *self.command(), *arguments, "-o a.mp4 --recon recon.y4m --stats stats.csv --summary summary.json"
        )
        self.assertEqual(done.returncode, status, done.stderr)
        summary, rows = self.summary(), self.stats()
        self.assertEqual(summary["frames_in"], 300)
        self.assertGreater(summary["frames_dropped"], 150)
        self.assertEqual(summary["frames_dropped"], 300 - len(rows))
        self.assertIn(b"cannot keep up, so frames are dropped", done.stderr)
        self.assertEqual(int(re.search(rb"(\d+) dropped;", done.stderr)[1]), summary["frames_dropped"])
        self.assertEqual(self.decode("a.mp4"), self.recon())
        Path("a.mp4").unlink()
        return rows

    def test_overload_drops_the_oldest_frames_and_the_stream_stays_exact(self):
        picture = self.random.randbytes(picture_bytes(256, 192))  # The emulator needs far over 3 ms for it.
        clip = y4m(256, 192, [picture] * 300).replace(b"F25:", b"F300:")
        Path("fast.y4m").write_bytes(clip)
        self.assert_overload_is_bounded("fast.y4m --realtime")

        def send(connection, _):
            connection.recv(4096)
            connection.sendall(HTTP_OK)
            for part in range(100):
                connection.sendall(clip[len(clip) * part // 100 : len(clip) * (part + 1) // 100])
                time.sleep(0.01)

        rows = self.assert_overload_is_bounded(
            f"http://127.0.0.1:{self.serve(send)}/cam --no-reconnect", status=1
        )
        self.assertAlmostEqual(float(rows[-1]["pts"]), 299 / 300, delta=0.001)  # The newest was kept.

    def test_a_gpu_that_fails_or_hangs_finishes_the_files_and_exits_with_1(self):
        clip = self.long_clip()
        for fault, words in (("failed_launch", "launch"), ("endless_kernel", "has hung")):
            with self.subTest(fault):
                inputs = f"{clip} rtsp://127.0.0.1:{self.serve_silence()}/waits"
                arguments = f"--realtime --gpu-timeout 3 -o {fault}{{n}}.mp4 --summary summary.json"
                run = Run(self, inputs, arguments, env={**os.environ, "VPIPE_EMULATOR_FAULT": fault})
                run.end(1)
                self.assertRegex(run.log(), f"error: .*{words}")
                frames = self.summary()["frames_out"]
                self.assertGreater(frames, 0)
                self.assertEqual(len(self.decode(f"{fault}0.mp4")), frames * picture_bytes(16, 16))

    def test_a_hung_gpu_holds_up_no_signal(self):
        run = Run(
            self,
            self.long_clip(),
            "--realtime -o a.mp4",
            env={**os.environ, "VPIPE_EMULATOR_FAULT": "endless_kernel"},
        )
        run.wait_until(
            lambda: (
                run.metric("frames_in_total")
                == run.metric("frames_out_total") + run.metric("frames_dropped_total") + 2
                and run.metric("output_up")
            )
        )
        run.stop(signal.SIGTERM)
        self.assertEqual(len(self.decode("a.mp4")), run.metric("frames_out_total") * picture_bytes(16, 16))
