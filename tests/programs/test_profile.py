"""--trace, --report, and the sentence about the bottleneck."""

import bisect
import collections
import html
import json
import os
import re
import shutil
import signal
import subprocess
import time
from decimal import Decimal
from pathlib import Path
from typing import Any

from harness import EMULATED, HANG_SECONDS, program
from live_harness import LiveTest, Run

CAUSES = ("input", "upload", "submission", "dependency", "output")
BOTH = "--trace trace.json --report report.html"


class Trace:
    """Reads a trace, and holds it to the rules of Perfetto's importer."""

    def __init__(self, test: LiveTest, text: str) -> None:
        whole = json.loads(text, parse_float=Decimal)
        test.assertEqual(whole["otherData"], {"events_left_out": 0})
        events = whole["traceEvents"]
        names = {(e["name"], e.get("tid", e["pid"])): e["args"]["name"] for e in events if e["ph"] == "M"}
        self.slices = sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], -e["dur"]))
        tracks = collections.defaultdict(list)
        for piece in self.slices:
            piece["track"] = names["thread_name", piece["tid"]]
            test.assertTrue(piece["ts"] >= 0 and piece["dur"] > 0, piece)
            if track := tracks[piece["tid"]]:
                test.assertLess(track[-1]["ts"] + track[-1]["dur"], piece["ts"], (track[-1], piece))
            track.append(piece)

        self.arrows = collections.defaultdict(list)
        for point in sorted((e for e in events if e["ph"] in "stf"), key=lambda e: e["ts"]):
            track = tracks[point["tid"]]
            piece = track[bisect.bisect(track, point["ts"], key=lambda e: e["ts"]) - 1]
            test.assertTrue(piece["ts"] < point["ts"] < piece["ts"] + piece["dur"], point)
            self.arrows[point["id"]].append({**piece, "ph": point["ph"]})

    def seconds(self, name: str) -> float:
        return float(sum(piece["dur"] for piece in self.slices if piece["name"] == name)) / 1e6


class ProfileTest(LiveTest):
    def trace(self, name: str = "trace.json") -> Trace:
        return Trace(self, Path(name).read_text())

    def report(self, name: str = "report.html") -> Any:
        data = re.search(r'type="application/json">(.*?)</script>', Path(name).read_text(), re.DOTALL)
        assert data
        return json.loads(data[1])

    def assert_whole_arrows(self, trace: Trace, frames: int) -> None:
        self.assertEqual(len(trace.arrows), frames)
        for arrow in trace.arrows.values():
            self.assertRegex("".join(piece["ph"] for piece in arrow), r"\Astt+f\Z")
            self.assertEqual((arrow[0]["name"], arrow[-1]["name"]), ("submit", "receive"))
            self.assertEqual(arrow[0]["args"], arrow[-1]["args"])


class Files(ProfileTest):
    def test_the_summary_the_report_and_the_log_agree(self) -> None:
        done = self.vpipe(self.noise(40), "-o out.bin --summary summary.json --stats stats.csv", BOTH)
        summary, report, rows = self.summary(), self.report(), self.stats()
        self.assertEqual({key: report["run"][key] for key in summary}, summary)
        self.assertEqual(done.stderr.decode().splitlines()[-2], "vpipe: " + summary["advice"])
        self.assertGreater(summary["busy_s"], 0)
        self.assertEqual(report["series"]["qp"], [int(row["qp"]) for row in rows])
        for rate, row in zip(report["series"]["bits_per_second"], rows, strict=True):
            self.assertAlmostEqual(rate / (8 * 25 * int(row["bytes"])), 1, places=3)
        self.assert_whole_arrows(self.trace(), 40)
        self.assertEqual(Path("out.bin").read_bytes(), self.vpipe("noise.y4m -o - -q").stdout)

    def test_a_short_run_names_its_bottleneck_only_when_asked(self) -> None:
        source = self.noise(5)
        for outputs in ("-o out.bin", f"{source} -o {{n}}.bin", "--realtime -o -"):
            with self.subTest(outputs):
                self.assertNotIn(b"bottleneck", self.vpipe(source, outputs, "--summary summary.json").stderr)
                self.assertIn("bottleneck", self.summary())
                for option in ("--report report.html", "--trace trace.json"):
                    said = self.vpipe(source, outputs, option, "--summary summary.json").stderr
                    self.assertIn(self.summary()["advice"], said.decode())

    def test_a_long_run_names_its_bottleneck_unasked(self) -> None:
        video = self.noise(60, 64, 64).read_bytes()
        command = (*self.command(), "- --low-latency -o out.bin --summary summary.json")
        process = self.start(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
        assert process.stdin
        piece = len(video) // 20 + 1
        for at in range(0, len(video), piece):
            process.stdin.write(video[at : at + piece])
            time.sleep(0.3)
        said = process.communicate(timeout=HANG_SECONDS)[1].decode()
        self.assertEqual(self.summary()["bottleneck"], "input")
        self.assertEqual(said.splitlines()[-2], "vpipe: " + self.summary()["advice"])

    def test_several_inputs_share_a_trace_and_may_share_a_report(self) -> None:
        source = self.noise(5)
        self.vpipe(source, source, "-o {n}.bin", BOTH)
        self.assert_whole_arrows(self.trace(), 10)
        self.assertEqual([qp > 0 for qp in self.report()["series"]["qp"]], [True] * 10)
        self.vpipe(source, source, "-o {n}.bin --report pages/{n}.html")
        self.assertEqual([self.report(f"pages/{n}.html")["run"]["frames_out"] for n in (0, 1)], [5, 5])

    def test_a_live_run_that_is_stopped(self) -> None:
        run = Run(self, self.long_clip(rate=5), "--realtime -o out.mp4 --summary summary.json", BOTH)
        run.await_frames(3)
        run.stop(signal.SIGTERM)
        self.assertGreaterEqual(len(self.trace().arrows), self.summary()["frames_out"])
        self.assertEqual(self.report()["run"]["advice"], self.summary()["advice"])
        self.assertIn(self.summary()["advice"], run.log())

    def test_a_kill_leaves_both_but_no_video(self) -> None:
        command = (*self.command(), self.long_clip(), "-o out.mp4 --low-latency --stats -", BOTH)
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pipesize=4096)
        assert process.stdout
        for _ in range(4):
            process.stdout.readline()
        process.terminate()
        self.assertEqual(process.wait(HANG_SECONDS), -signal.SIGTERM)
        self.assertEqual(self.files().keys(), {"long.y4m", "trace.json", "report.html"})
        self.assertTrue(self.trace().arrows)
        self.assertIn("stopped", self.report()["run"]["notice"])


class FilesOnTheGpu(Files):
    engine = EMULATED

    def test_busy_and_idle_time_add_up_to_the_utilization(self) -> None:
        self.vpipe(self.noise(30), "-o out.bin --summary summary.json", BOTH)
        summary, trace = self.summary(), self.trace()
        elapsed = summary["busy_s"] + sum(summary[f"idle_{cause}_s"] for cause in CAUSES)
        self.assertAlmostEqual(summary["busy_s"] / elapsed, summary["gpu_utilization"], places=9)
        drawn = trace.seconds("busy") + sum(trace.seconds(f"idle: {cause}") for cause in CAUSES)
        self.assertAlmostEqual(drawn / elapsed, 1, delta=0.5)  # The clock's first estimates are late.
        tracks = {piece["track"] for piece in trace.slices}
        host = {"reader", "feeder", "control", "writer"}
        self.assertLessEqual(host | {"GPU", "upload", "analysis", "side"}, tracks)
        self.assertTrue(any(re.fullmatch(r"\w*Deblock.*", piece["name"]) for piece in trace.slices))
        for arrow in trace.arrows.values():
            self.assertEqual(
                list(dict.fromkeys(p["cat"] for p in arrow[1:-1])), ["analyse", "look-ahead", "encode"]
            )

    def test_a_failed_gpu_leaves_its_trace(self) -> None:
        faulty = {**os.environ, "VPIPE_EMULATOR_FAULT": "failed_launch"}
        done = self.attempt(*self.command(), self.noise(60), "-o out.bin", BOTH, env=faulty)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("analysis", {piece["track"] for piece in self.trace().slices})
        self.assertFalse(Path("out.bin").exists())

    def test_the_benchmark_writes_all_three(self) -> None:
        command = (program("vpipe-bench-emulated"), "encode", self.noise(4), "--frames 6 --streams 2")
        figures = json.loads(self.succeed(*command, "--from device --stats stats.csv", BOTH).stdout)
        self.assert_whole_arrows(self.trace(), 12)
        self.assertEqual(self.report()["run"]["advice"], figures["advice"])
        self.assertEqual(sum(int(row["bytes"]) for row in self.stats()), figures["bytes"])
        last = {(row["stream"], row["pts"]) for row in self.stats()[-2:]}
        self.assertEqual(last, {("0", "0.200000"), ("1", "0.200000")})


class Names(ProfileTest):
    def test_bad_names_are_refused_before_any_work(self) -> None:
        source = self.noise()
        Path("earlier").write_text("kept")
        bench = (program("vpipe-bench"), "encode --device cpu")
        for command in (self.command(), bench):
            for option in ("--trace", "--report"):
                for name, reason in ((source, "the input"), ("out.bin", "two outputs"), ("no/x", "No such")):
                    self.assert_fails(reason, *command, source, "-o out.bin", option, name)
                self.assert_fails("No such file", *command, "gone.y4m -o out.bin", option, "earlier")
        self.assert_fails("two outputs", *self.command(), source, "-o - --trace -")
        self.assert_fails("standard output", *bench, source, "--stats -", status=2)
        self.assert_fails("one timeline", *self.command(), source, source, "-o {n}.bin --trace {n}", status=2)

    def test_a_trace_goes_down_a_pipe(self) -> None:
        done = self.vpipe(self.noise(3), "-o out.bin --trace - --quiet")
        self.assert_whole_arrows(Trace(self, done.stdout.decode()), 3)
        self.assertEqual(done.stderr, b"")

    def test_a_full_disk_costs_only_the_trace_or_the_report(self) -> None:
        for option in ("trace", "report"):
            done = self.attempt(*self.command(), self.noise(3), f"-o {option}.bin --{option} /dev/full")
            self.assertEqual((done.returncode, Path(f"{option}.bin").exists()), (1, True))
            self.assertIn(b"error: cannot write /dev/full", done.stderr)

    def test_a_forgotten_file_name_costs_no_video(self) -> None:
        Path("first.MP4").write_text("precious")
        for option in ("--trace", "--report", "--stats", "--summary"):
            command = (*self.command(), option, "first.MP4", self.noise(3), "-o out.bin")
            self.assert_fails("would replace the video first.MP4", *command, status=2)

    def test_a_report_holds_no_password(self) -> None:
        video = self.noise().read_bytes()
        reply = b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(video) + video
        port = self.serve(lambda connection, _: (connection.recv(4096), connection.sendall(reply)))
        self.vpipe(f"http://me:hunter2@127.0.0.1:{port}/in.y4m -o out.bin", BOTH)
        self.assertIn("me:***@", self.report()["run"]["title"])
        self.assertFalse(any(b"hunter2" in data for data in self.files().values()))


class Page(ProfileTest):
    engine = EMULATED

    def shown(self) -> str:
        """The report's body, once its script has run."""
        if not shutil.which("chromium"):
            self.skipTest("chromium is not installed")
        page = self.succeed(
            "chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-proxy-server",
            "--user-data-dir=profile --disable-background-networking --disable-component-update --dump-dom",
            Path("--host-resolver-rules=MAP * ~NOTFOUND"),
            Path("report.html").resolve().as_uri(),
            env={**os.environ, "TMPDIR": str(Path.cwd())},
        ).stdout.decode()
        return page[page.index("<body>") : page.index('<script id="data"')]

    def test_every_chart_is_drawn_and_a_name_stays_text(self) -> None:
        name = Path(os.fsdecode(b"<!--<script><") + "/script><img src=x>'\"&amp;" + os.fsdecode(b"\xff.y4m"))
        name.parent.mkdir()
        self.noise(1).rename(name)
        self.vpipe(name, "-o out.bin --report report.html")
        page = self.shown()
        title = html.escape(str(name).replace("\udcff", "\ufffd"), quote=False)
        self.assertIn(f'<h1 id="title">{title}</h1>', page)
        self.assertIn(self.report()["run"]["advice"], re.sub("<[^>]*>", "", page))
        sections = re.findall(r'<section id="(\w+)"', page)
        self.assertEqual(sections, ["causes", "stages", "utilization", "latency", "bitrate", "qp", "psnr"])
        self.assertEqual(page.count("<circle"), 5)
        self.assertNotRegex(page, "NaN|undefined|Infinity|<img")

    def test_a_long_run_on_the_cpu_makes_a_small_page(self) -> None:
        self.succeed(program("vpipe"), self.long_clip(rate=5), "--device cpu -o out.bin --report report.html")
        self.assertLess(Path("report.html").stat().st_size, 100_000)
        page = self.shown()
        self.assertIn("the mean of 4 frames", page)
        self.assertEqual([path.count("L") for path in re.findall(r'<path d="(.*?)"', page)], [749] * 4)
        self.assertNotRegex(page, "NaN|undefined|Infinity|GPU utilization")
