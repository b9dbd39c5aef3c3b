"""Our MP4 plays and seeks in Chromium and in GStreamer."""

import functools
import http.server
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

from harness import EMULATED, HANG_SECONDS, ProgramTest

PAGE = Path(__file__).with_name("player.html").resolve()


def colour_of(frame: int) -> list[int]:
    return [5 * frame, 250 - 5 * frame, 60]


class Site(http.server.SimpleHTTPRequestHandler):
    """A browser seeks only on a server that answers requests for ranges."""

    def __init__(self, results: queue.Queue[bytes], *arguments) -> None:
        self.results = results
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if self.path != "/out.mp4":
            return super().do_GET()
        data = Path("out.mp4").read_bytes()
        first = int(re.findall(r"\d+", self.headers["Range"])[0])
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{len(data) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(data) - first))
        self.end_headers()
        self.wfile.write(data[first:])

    def do_POST(self) -> None:
        self.results.put(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()


class Players(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        Path("in.rgb").write_bytes(b"".join(bytes(colour_of(frame)) * 64 * 48 for frame in range(50)))
        self.ffmpeg(
            "-f rawvideo -pix_fmt rgb24 -s 64x48 -i in.rgb -f lavfi -i sine=d=2 -c:v png -c:a pcm_s16le in.mov"
        )
        self.vpipe("in.mov -o out.mp4 --gop 15 --qp 10 --recon recon.y4m")

    def require(self, tool: str) -> None:
        if not shutil.which(tool):
            self.skipTest(f"{tool} is not installed")

    def test_chromium(self) -> None:
        self.require("chromium")
        shutil.copy(PAGE, ".")
        results: queue.Queue[bytes] = queue.Queue()
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Site, results))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        browser = self.start(
            "chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-proxy-server",
            "--user-data-dir=profile --disable-background-networking --disable-component-update",
            Path("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
            f"http://127.0.0.1:{server.server_port}/{PAGE.name}",
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            env={**os.environ, "TMPDIR": str(Path.cwd())},
        )
        self.addCleanup(os.killpg, browser.pid, signal.SIGKILL)

        seen = json.loads(results.get(timeout=2 * HANG_SECONDS))
        self.assertEqual([seen.get(key) for key in ("error", "frames", "size")], [None, 50, [64, 48]])
        self.assertAlmostEqual(seen["duration"], 2, delta=0.03)
        self.assertGreater(seen["audio"], 0)
        for frame, colour in zip((37, 4, 21), seen["colours"], strict=True):
            # The browser's own conversion is coarse in blue.
            for shown, wanted, within in zip(colour, colour_of(frame), (2, 2, 8), strict=True):
                self.assertAlmostEqual(shown, wanted, delta=within, msg=seen)

    def test_gstreamer(self) -> None:
        self.require("gst-launch-1.0")
        video = "d. ! video/x-raw ! queue ! filesink location=video"
        self.succeed(
            "gst-launch-1.0 filesrc location=out.mp4 ! decodebin name=d",
            video,
            "d. ! audio/x-raw ! queue ! filesink location=audio",
        )
        self.assertTrue(Path("video").read_bytes() == self.recon())
        self.assertAlmostEqual(Path("audio").stat().st_size / 4 / 44100, 2, delta=0.05)
        step = len(self.recon()) // 50
        for frame in (37, 4, 21):
            shown = self.succeed(
                sys.executable, PAGE.with_name("gstreamer_seek.py"), "out.mp4", frame / 25
            ).stdout
            self.assertTrue(shown == self.recon()[frame * step :][:step], frame)


class PlayersOnTheGpu(Players):
    engine = EMULATED
