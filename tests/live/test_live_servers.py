"""Against a real server, MediaMTX, with FFmpeg and GStreamer as its viewers."""

import json
import os
import shutil
import signal
import socket
import subprocess
import unittest
from pathlib import Path

from harness import BUILD, picture_bytes
from live_harness import PATIENT, LiveTest, Run, free_port

MEDIAMTX = shutil.which("mediamtx", path=f"{BUILD}/mediamtx/bin:{os.environ['PATH']}")


class Server(LiveTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if not MEDIAMTX:
            raise unittest.SkipTest("mediamtx is not installed")

    def setUp(self):
        super().setUp()
        self.ports = {kind: free_port(kind == "rtp") for kind in ("rtsp", "rtmp", "srt", "rtp")}
        self.ports["rtcp"] = self.ports["rtp"] + 1
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {f"{kind}Address": f"127.0.0.1:{port}" for kind, port in self.ports.items()} | {
            "rtspTransports": ["udp", "tcp"],
            "hls": False,
            "webrtc": False,
            "authInternalUsers": [{"user": "me", "pass": "hunter2", "permissions": rights}],
            "paths": {"all_others": {}},
        }
        Path("server.yml").write_text(json.dumps(settings))

    def start_server(self):
        with Path("server.log").open("ab") as log:
            server = self.start(Path(MEDIAMTX), "server.yml", stdout=log, stderr=log)

        def listens():
            self.assertIsNone(server.poll(), Path("server.log").read_text())
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.ports["rtmp"])) == 0

        self.wait_until(listens)
        return server

    def rtsp(self, path, password="hunter2"):
        return f"rtsp://me:{password}@127.0.0.1:{self.ports['rtsp']}/{path}"

    def test_both_ends_outlast_a_server_that_is_absent_paused_killed_and_restarted(self):
        clip, runs = self.long_clip(), []
        for transport in ("tcp", "udp"):
            common = f"--rtsp-transport {transport} --timeout 1.5"
            Run(self, clip, "-o", self.rtsp(transport), "--gop 10", common)
            runs.append(
                Run(self, self.rtsp(transport), f"-o {transport}.mp4 --stats {transport}.csv", common)
            )

        def all_get(frames):
            for run in runs:
                run.wait_until(lambda run=run: run.metrics("up") == [frames])
            for run in runs if frames else ():
                run.await_frames(1)

        for run in runs:
            run.await_log("Connection refused; trying again")
        server = self.start_server()
        all_get(True)
        server.send_signal(signal.SIGSTOP)
        all_get(False)
        server.send_signal(signal.SIGCONT)
        all_get(True)
        server.kill()
        all_get(False)
        self.start_server()
        all_get(True)
        for run, transport in zip(runs, ("tcp", "udp"), strict=True):
            run.stop()
            self.assertIn("timed out after 1.5 s", run.log())
            self.assertGreaterEqual(run.metric("reconnects_total"), 2)
            rows = self.stats(f"{transport}.csv")
            self.assert_returns_on_key_frames(rows, 2)
            self.assertEqual(len(self.decode(f"{transport}.mp4")), len(rows) * picture_bytes(16, 16))
            for recorded, row in zip(self.frame_times(f"{transport}.mp4"), rows, strict=True):
                self.assertAlmostEqual(recorded, float(row["pts"]), delta=0.002)
            self.assertRegex(
                Path("server.log").read_text(), f"reading from path '{transport}', with {transport.upper()}"
            )

    def test_a_wrong_password_is_named_and_no_password_is_shown(self):
        self.start_server()
        clip = self.long_clip()
        for arguments in (f"{self.rtsp('a', 'hunter3')} -o a.mp4", f"{clip} -o {self.rtsp('a', 'hunter3')}"):
            done = self.attempt(*self.command(), arguments, "-v")
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, rb"error: .*me:\*\*\*@.*: wrong user name or password")
            self.assertNotIn(b"hunter", done.stderr)
        refused = Run(self, clip, f"-o rtmp://127.0.0.1:{self.ports['rtmp']}/a?user=me&pass=hunter3")
        Run(self, clip, "-o", self.rtsp("door"))
        outputs = f"-o {{name}}.mp4 -o {self.rtsp('{name}2')} --stats {{name}}.csv --summary {{name}}.json"
        run = Run(self, self.rtsp("door"), outputs, "-v --frames 20")
        run.end()
        refused.await_log("the password or passphrase may be wrong")
        refused.stop()
        self.assertIn("door.mp4", self.files())
        for name, content in self.files().items():
            self.assertNotIn(b"hunter", name.encode() + (b"" if name == "server.yml" else content))

    def test_a_late_viewer_gets_our_hevc_from_rtsp_and_from_srt(self):
        self.start_server()
        self.pattern("short.mkv", 50, options="-c:v ffv1")
        self.ffmpeg("-stream_loop 60 -i short.mkv -c copy in.mkv")
        srt = f"srt://127.0.0.1:{self.ports['srt']}?streamid=publish:srt:me:hunter2"
        run = Run(self, "in.mkv --codec hevc --gop 12 -o all.mp4 -o", self.rtsp("rtsp"), "-o", srt, PATIENT)
        self.wait_until(lambda: Path("server.log").read_text().count("is publishing to path") == 2)
        view = "-frames:v 16 -vsync passthrough -f rawvideo -"  # FFmpeg shows those before a key frame too.
        seen = [
            self.ffmpeg("-analyzeduration 1 -rtsp_transport tcp -i", self.rtsp(name), view)
            for name in ("rtsp", "srt")
        ]
        run.stop()
        self.assertIn("H265", Path("server.log").read_text())
        sent, size = self.decode("all.mp4"), picture_bytes(64, 48)
        for pictures in seen:
            self.assertEqual(len(pictures), 16 * size)
            self.assertIn(pictures[-3 * size :], sent)

    def test_a_late_viewer_of_each_protocol_gets_our_pictures_from_a_key_frame(self):
        self.start_server()
        self.ffmpeg("-f lavfi -i testsrc2=size=64x48 -f lavfi -i sine -t 2 -c:v ffv1 -c:a flac short.mkv")
        self.ffmpeg("-stream_loop 60 -i short.mkv -c copy in.mkv")
        outputs = (
            self.rtsp("rtsp"),
            f"rtmp://127.0.0.1:{self.ports['rtmp']}/rtmp?user=me&pass=hunter2",
            f"srt://127.0.0.1:{self.ports['srt']}?streamid=publish:srt:me:hunter2",
            "all.mp4",
        )
        run = Run(self, "in.mkv --gop 12", *(f"-o {output}" for output in outputs), PATIENT)
        self.wait_until(lambda: Path("server.log").read_text().count("is publishing to path") == 3)
        view = "-frames:v 6 -vsync passthrough -f rawvideo {0}.yuv -t 0.2 -vn {0}.wav"
        viewers = {
            name: self.start(
                "ffmpeg -nostdin -v error -analyzeduration 1 -rtsp_transport tcp -i",
                self.rtsp(name),
                view.format(name),
            )
            for name in ("rtsp", "rtmp", "srt")
        }
        if shutil.which("gst-launch-1.0"):
            chain = "rtph264depay wait-for-keyframe=1 ! avdec_h264 ! identity eos-after=7 ! filesink location=gst.yuv"
            source = f"rtspsrc protocols=tcp latency=0 location={self.rtsp('rtsp')}"
            viewers["gst"] = self.start("gst-launch-1.0 -q", source, "!", chain, stderr=subprocess.DEVNULL)
        srt = f"srt://127.0.0.1:{self.ports['srt']}?streamid=read:rtsp:me:hunter2"
        self.vpipe(srt, "-o again.mp4 --frames 5")
        self.assertEqual(self.codecs("again.mp4"), ["h264", "aac"])
        for viewer in viewers.values():
            run.wait_until(lambda viewer=viewer: viewer.poll() is not None)
        run.stop(signal.SIGTERM)
        self.assertNotIn("hunter", run.log() + run.metrics_file.read_text())
        sent, size = self.decode("all.mp4"), picture_bytes(64, 48)
        starts = [n * size for n, packet in enumerate(self.packets("all.mp4")) if "K" in packet["flags"]]
        for name in viewers:
            with self.subTest(name):
                seen = Path(f"{name}.yuv").read_bytes()
                self.assertEqual(len(seen), 6 * size)
                self.assertIn(seen, [sent[start : start + len(seen)] for start in starts[1:]])
                if name != "gst":
                    self.assertGreater(len(set(Path(f"{name}.wav").read_bytes())), 200)  # It is no silence.
