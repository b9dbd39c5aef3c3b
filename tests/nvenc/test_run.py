"""vpipe-run, its variables, and the way past it to the driver."""

import csv
import json
import os
import shutil
import sys
from pathlib import Path

from harness import BUILD, ProgramTest, program

ENCODE = "ffmpeg -nostdin -v error -y -i noise.y4m -c:v h264_nvenc"
ASK_VERSION = """
import ctypes
version = ctypes.c_uint32()
assert ctypes.CDLL("libnvidia-encode.so.1").NvEncodeAPIGetMaxSupportedVersion(ctypes.byref(version)) == 0
print(hex(version.value))
"""


class Run(ProgramTest):
    def launch(self, *command, **variables):
        return self.attempt(program("vpipe-run-emulated"), *command, env=os.environ | variables)

    def test_the_command_gets_its_arguments_and_the_library_comes_first(self):
        Path("show").write_text('#!/bin/sh\nprintf "%s|" "$LD_LIBRARY_PATH" "$@"; exit 7\n')
        Path("show").chmod(0o755)
        Path("link").symlink_to(program("vpipe-run"))
        done = self.attempt(
            "./link ./show --help", Path("a b$x"), env=os.environ | {"LD_LIBRARY_PATH": "/mine"}
        )
        self.assertEqual(done.returncode, 7)
        self.assertEqual(done.stdout.decode(), f"{BUILD.resolve()}/nvenc:/mine|--help|a b$x|")

    def test_the_printed_variables_do_the_same(self):
        self.noise(3)
        lines = self.launch("--print", LD_LIBRARY_PATH="").stdout.decode().splitlines()
        self.assertEqual(lines[0], f"LD_LIBRARY_PATH={BUILD.resolve()}/nvenc-emulated")
        self.succeed(ENCODE, "out.mp4", env=os.environ | dict(line.split("=", 1) for line in lines))
        self.assertEqual(self.probe("out.mp4")["nb_read_frames"], "3")

    def test_wrong_usage_and_a_missing_command_have_their_statuses(self):
        for command, status in (("", 2), ("--what true", 2), ("--print true", 2), ("no-such-command", 127)):
            done = self.launch(command)
            self.assertEqual((done.returncode, done.stdout, bool(done.stderr)), (status, b"", True))
        self.assertIn(b"there is no command no-such-command", done.stderr)

    def test_the_version_is_vpipe_s(self):
        version = self.succeed(program("vpipe-emulated"), "--version").stdout.split()[1]
        self.assertEqual(self.launch("--version").stdout.split(), [b"vpipe-run", version])

    def test_a_gpu_that_cannot_run_vpipe_or_that_fails_is_named(self):
        self.noise(60)
        for fault, reason in (
            ("unsupported_gpu", b"compute capability"),
            ("failed_launch", b"launch failure"),
        ):
            done = self.launch(ENCODE, "out.mp4", VPIPE_EMULATOR_FAULT=fault)
            self.assertEqual((done.returncode, reason in done.stderr), (1, True), done.stderr)

    def test_a_warning_stays_out_of_the_video(self):
        self.noise(5, 64, 64)
        done = self.launch(ENCODE, "-rc cbr -b:v 400k -bufsize 4k -f h264 -")
        self.assertIn(b"vpipe: `bitrate` cannot be reached", done.stderr)
        self.assertEqual((done.stdout[:5], b"vpipe" in done.stdout), (b"\0\0\0\1\x67", False))

    def test_each_session_of_each_process_appends_its_own_statistics(self):
        self.noise(6)
        Path("both").write_text(f"{ENCODE} a.h264 -c:v h264_nvenc b.h264 &\n{ENCODE} c.h264; wait; cd /")
        self.assertEqual(self.launch("sh both", VPIPE_STATS="s.csv").returncode, 0)
        self.assertEqual(self.launch(ENCODE, "d.h264", VPIPE_STATS="s.csv").returncode, 0)
        timing_sei = 9
        rows = list(csv.DictReader(Path("s.csv").read_text().splitlines()))
        self.assertEqual(
            sorted((int(row["stream"]), int(row["frame"]), float(row["pts"])) for row in rows),
            [(stream, frame, frame / 25) for stream in range(4) for frame in range(6)],
        )
        self.assertEqual(
            sum(int(row["bytes"]) + timing_sei for row in rows),
            sum(path.stat().st_size for path in Path().glob("*.h264")),
        )
        for row in rows:
            self.assertTrue(0 < float(row["gpu_utilization"]) <= 1 and float(row["psnr_y"]) > 20, row)

    def test_statistics_never_go_into_another_file(self):
        self.noise(2)
        Path("notes.txt").write_text("mine")
        for name, reason in (("notes.txt", b"holds other things"), ("no/s.csv", b"cannot write")):
            done = self.launch(ENCODE, "out.mp4", VPIPE_STATS=name)
            self.assertEqual((done.returncode, reason in done.stderr), (1, True), done.stderr)
        self.assertEqual(Path("notes.txt").read_text(), "mine")

    def test_a_gpu_that_has_nvenc_is_left_to_the_driver(self):
        self.noise(2)
        Path("version.py").write_text(ASK_VERSION)
        for name in ("libnvidia-encode.so.1", "libnvidia-ml.so.1"):
            shutil.copy(program("libvpipe-fake-driver.so"), name)
        # Another copy of our library lies before the driver's.
        path = f"{BUILD.resolve()}/nvenc:{Path.cwd()}"
        for option, gpu, status, version, calls, encodes in (
            ("", "89", "0", b"0xc2", [b"open", b"count", b"destroy"], False),
            ("", "89", "10", b"0xc2", [b"open"], False),  # It has too many sessions.
            ("", "89", "2", b"0xc2", [b"open"], True),  # This context's GPU is not that one.
            ("", "90", "0", b"0xd1", [], True),
            ("--force", "89", "0", b"0xd1", [], True),
        ):
            with self.subTest(option=option, gpu=gpu, status=status):
                variables = {"LD_LIBRARY_PATH": path, "FAKE_GPU": gpu, "FAKE_STATUS": status}
                variables |= {} if option else {"VPIPE_NVENC": "auto"}
                self.assertEqual(
                    self.launch(option, Path(sys.executable), "version.py", **variables).stdout.strip(),
                    version,
                )
                done = self.launch(option, ENCODE, "out.mp4", **variables)
                seen = [line[8:] for line in done.stderr.splitlines() if line.startswith(b"driver: ")]
                self.assertEqual((seen, done.returncode == 0), (calls, encodes), done.stderr)

    def test_presets_have_no_b_frames_while_an_old_api_s_caller_holds_nvdec_s_surfaces(self):
        self.noise(6)
        shutil.copy(program("libvpipe-fake-driver.so"), "libnvcuvid.so.1")
        if b"ffmpeg version 5" not in self.succeed("ffmpeg -version").stdout:
            self.skipTest("this FFmpeg may speak a later API")
        for preloaded, reorders in (("", True), ("libnvcuvid.so.1", False)):
            self.launch("env", f"LD_PRELOAD={preloaded}", ENCODE, "out.h264", LD_LIBRARY_PATH=str(Path.cwd()))
            self.assertEqual(self.probe("out.h264")["has_b_frames"] > 0, reorders)

    def test_the_benchmark_writes_the_library_s_bytes_through_nvenc(self):
        self.pattern("in.y4m", 14, options="-pix_fmt yuv420p")
        bench = (program("vpipe-bench-emulated"), "encode in.y4m --crf 28 --rc-lookahead 6 --bframes 3")
        direct = json.loads(self.succeed(*bench, "--preset p7 --device cuda -o direct.h264").stdout)
        for source in ("host", "device"):
            done = self.succeed(
                *bench, "--preset p7 --through nvenc --streams 2 --buffers 10 -o out.h264 --from", source
            )
            results = json.loads(done.stdout)
            self.assertEqual((results["frames"], results["psnr_y"]), (28, direct["psnr_y"]))
            self.assertEqual(self.decode("out.h264"), self.decode("direct.h264"))
