"""vpipe as a process: usage, what it says, and signals."""

import contextlib
import os
import pty
import signal
import subprocess
from pathlib import Path

from harness import HANG_SECONDS, ProgramTest, picture_bytes, program


class Usage(ProgramTest):
    def test_wrong_usage_exits_with_2(self) -> None:
        self.assert_fails("name an input", program("vpipe"), status=2)
        self.assert_fails("name an output", program("vpipe"), self.noise(), status=2)
        reasons = {
            "--qp 52": "0 to 51",
            "--qp 2.5": "whole number",
            "--crf 51.5": "--crf must be from 0 to 51, not 51.5",
            "--crf -0.1": "--crf must be from 0 to 51",
            "--crf nan": "--crf takes a number",
            "--bframes 17": "--bframes must be from 0 to 16",
            "--bframes -1": "--bframes must be from 0 to 16",
            "--bframes 1.5": "whole number",
            "--gop 0": "--gop must be at least 1",
            "--frames 0": "at least 1",
            "--denoise 11": "0 to 10",
            "--gpu-timeout nan": "a number",
            "--preset quick": r"fast\|medium\|slow",
            "--device tpu": r"auto\|cpu",
            "--device cuda:x": "whole number",
            "--device cuda --encoder libx264": "needs the GPU encoder",
            "--device cpu --encoder gpu": "cannot run",
            "--size 321x240": "even size",
            "--size 1280": "WxH",
            "--input-size 64x": "width and its height",
            "--input-size 8x8 --input-format yuv9": "no pixel format named",
            "--input-format nv12": "--input-size",
            "--input-rate 0": "0.001 to",
            "--format avchd": "mp4, mov",
            "--aac --no-audio": "excludes",
            "--decoder fast": r"auto\|cpu\|nvdec",
            "--jobs 0": "from 1 to",
            "--keep 1G": "needs --segment",
            "--segment 5 --keep lots": "number of bytes",
            "--segment 5 --keep 20": "did you mean 20G",
            "--keep 7d": "--keep .* needs --segment",
            "--segment 5 --keep 1:30": "or an age",
            "--segment 5 --keep 500ms": "at least 1 second",
            "--segment 5 --keep 90m --keep 1G": "one size and one age",
            "--segment 5 --keep 90min --keep 7d": "one size and one age",
            "--timestamp": "read as a file; --realtime",
            "--segment 0": "at least 0.1",
            "--timeout 0": "more than 0",
            "--live --no-live": "excludes",
            "--look-ahead --intra-refresh": "cannot go with",
            "--device cuda:0,": "whole number",
            "-o ftp://127.0.0.1/a.ts": "rtsp, rtmp, srt",
            "--unknown": "--unknown",
        }
        for arguments, reason in reasons.items():
            with self.subTest(arguments):
                self.assert_fails(reason, program("vpipe"), "noise.y4m -o out.bin", arguments, status=2)

    def test_options_that_contradict_are_both_named_before_any_file_is_touched(self) -> None:
        Path("out.bin").write_text("earlier")
        pairs = (
            ("--qp 30", "--crf 23"),
            ("--qp 0", "--crf 20.5"),
            ("--profile baseline", "--bframes 2"),
            ("--low-latency", "--bframes 1"),
            ("--intra-refresh", "--bframes 1"),
        )
        for command in ((program("vpipe"),), (program("vpipe-bench"), "encode")):
            for first, second in pairs:
                with self.subTest(program=command[0].name, first=first, second=second):
                    arguments = ("absent.y4m -o out.bin", second, first)
                    self.assert_fails(f"{first} .*{second}\\b", *command, *arguments, status=2)

    def test_help_version_and_info_need_no_input(self) -> None:
        self.assertIn(b"--low-latency", self.vpipe("--help").stdout)
        self.assertRegex(self.vpipe("--version").stdout, rb"\Avpipe \d+\.\d+\.\d+\n\Z")
        self.assertRegex(self.vpipe("--info").stdout, rb"would run: lib\w+ on the CPU")

    def test_help_is_grouped_and_fits_a_terminal(self) -> None:
        shared = ["Quality and rate", "Stream structure", "Picture", "Device", "Input"]
        live = "Live (cameras, streams and --realtime)"
        pages = {
            ("vpipe", "--help"): ["Output", *shared, live, "Reports", "General", "Examples"],
            ("vpipe-bench", "encode --help"): ["Benchmark", *shared, "Reports", "General"],
        }
        for (name, arguments), headings in pages.items():
            text = self.succeed(program(name), arguments).stdout.decode()
            lines = text.splitlines()
            self.assertEqual([line[:-1] for line in lines if line[:-1] in headings], headings)
            self.assertLessEqual(max(map(len, lines)), 100)
            self.assertRegex(" ".join(text.split()), r"--gop N [^-]*\(default: 250\)")

    def test_messages_name_flags_and_leave_file_names_alone(self) -> None:
        command = (program("vpipe"), "--device cpu")
        self.assert_fails("--keep .* needs --segment", *command, "in.y4m -o a.mp4 --keep 1G", status=2)
        Path("a`b`.yuv").write_bytes(bytes(100))
        self.assert_fails(r"a`b`\.yuv is raw .*\(--input-size\)", *command, "a`b`.yuv -o a.mp4")

    def test_without_a_gpu_it_falls_back_and_says_why(self) -> None:
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        command = (program("vpipe"), self.noise(), "-o out.bin")
        self.assert_fails("no usable GPU", *command, "--device cuda", env=hidden)
        self.assert_fails("no usable GPU for NVDEC", *command, "--decoder nvdec", env=hidden)
        self.assertRegex(self.succeed(*command, env=hidden).stderr, rb"\Avpipe: no usable GPU, so .*: \w")


class Messages(ProgramTest):
    def on_terminal(self, arguments: str) -> bytes:
        try:
            screen, terminal = pty.openpty()
        except OSError:
            self.skipTest("there are no pseudo-terminals here")
        self.addCleanup(os.close, screen)
        self.attempt(program("vpipe"), "--device cpu", "-y", arguments, stdout=terminal, stderr=terminal)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # That is how a terminal ends.
            while text := os.read(screen, 4096):
                shown += text
        return shown

    def test_only_a_terminal_gets_a_progress_line(self) -> None:
        arguments = f"{self.pattern('in.mp4')} -o out.bin"
        closing = rb"vpipe: 10 frames of 64x48 in .* kbit/s; \w+ on the CPU\r?\n\Z"
        progress = rb"frame 1/10, [\d.]+ fps, \d+ kbit/s, \d+:\d\d left"
        self.assertRegex(self.vpipe(arguments).stderr, rb"\A" + closing)
        self.assertRegex(self.on_terminal(arguments), progress + rb".*\r\033\[K" + closing)
        self.assertEqual(self.on_terminal(f"{arguments} --quiet"), b"")

    def test_the_stream_is_not_dumped_on_a_terminal(self) -> None:
        self.assertIn(b"is a terminal", self.on_terminal(f"{self.noise()} -o -"))


class Signals(ProgramTest):
    def start_on_a_stalled_pipe(self, data: bytes, arguments: str = "", **options) -> subprocess.Popen[bytes]:
        Path("out.bin").write_text("earlier")
        command = (program("vpipe"), "--device cpu --low-latency - -o out.bin", arguments)
        process = self.start(*command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **options)
        assert process.stdin
        process.stdin.write(data)
        process.stdin.flush()
        self.wait_until(lambda: any(path.stat().st_size or not data for path in Path().glob(".vpipe-*")))
        return process

    def test_an_interrupt_leaves_a_stream_that_plays(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.subTest(number):
                process = self.start_on_a_stalled_pipe(self.noise(60).read_bytes(), "--summary summary.json")
                process.send_signal(number)
                self.assertEqual(process.wait(HANG_SECONDS), -number)
                summary = self.summary()
                self.assertEqual(Path("out.bin").read_text(), "earlier")
                self.assertEqual((summary["frames_dropped"], summary["decode_errors"]), (0, 0))
                self.assertEqual(
                    len(self.decode("out.part.bin")), summary["frames_out"] * picture_bytes(32, 32)
                )
                for name in ("out.part.bin", "summary.json"):
                    Path(name).unlink()

    def test_a_thread_that_a_library_started_before_main_takes_no_signal_away(self) -> None:
        loaded = {**os.environ, "LD_PRELOAD": str(program("libvpipe-early-thread.so"))}
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number), contextlib.ExitStack() as cleanup:
                cleanup.callback(Path("out.part.bin").unlink, missing_ok=True)
                process = self.start_on_a_stalled_pipe(self.noise(60).read_bytes(), env=loaded)
                process.send_signal(number)
                self.assertEqual(process.wait(HANG_SECONDS), -number)
                self.assertEqual([path.name for path in Path().glob(".vpipe-*")], [])
                self.assertTrue(self.decode("out.part.bin"))

    def start_on_a_file(self, arguments: str) -> subprocess.Popen[bytes]:
        """It is held up part of the way, until its standard output is read."""
        Path("out.mp4").write_text("earlier")
        self.clapper("in.mkv", "-c:v ffv1 -c:a aac", seconds=40)
        command = (*self.command(), arguments, "--low-latency --stats -")
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pipesize=4096)
        assert process.stdout
        os.read(process.stdout.fileno(), 4096)
        return process

    def test_a_kill_while_converting_a_file_leaves_the_earlier_output(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGKILL):
            with self.subTest(number):
                process = self.start_on_a_file("in.mkv -o out.mp4")
                process.send_signal(number)
                self.assertEqual(process.wait(HANG_SECONDS), -number)
                left = {name for name in self.files() if number != signal.SIGKILL or name[0] != "."}
                self.assertEqual((left, Path("out.mp4").read_text()), ({"in.mkv", "out.mp4"}, "earlier"))

    def test_ctrl_c_finishes_one_file_with_as_much_audio_as_video(self) -> None:
        process = self.start_on_a_file("in.mkv -o out.mp4")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=HANG_SECONDS)
        self.assertEqual(process.returncode, -signal.SIGINT)
        video, audio = (float(stream["duration"]) for stream in self.describe("out.part.mp4")["streams"])
        self.assertLess(video, 40)
        self.assertAlmostEqual(audio, video, delta=0.2)

    def test_a_part_that_has_the_outputs_name_is_not_taken_for_finished(self) -> None:
        process = self.start_on_a_file("in.mkv -o new.mp4")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=HANG_SECONDS)
        try:
            os.setxattr("in.mkv", "user.test", b"")
        except OSError:
            self.skipTest("the file system has no extended attributes")
        self.assertNotIn(b"skipping", self.vpipe("in.mkv -o new.mp4 --skip-existing").stderr)
        self.assertIn(b"skipping", self.vpipe("in.mkv -o new.mp4 --skip-existing").stderr)

    def test_ctrl_c_leaves_none_of_several_files_half_done(self) -> None:
        process = self.start_on_a_file("in.mkv in.mkv -o {n}.mp4")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(HANG_SECONDS), -signal.SIGINT)
        self.assertEqual(self.files().keys(), {"in.mkv", "out.mp4"})

    def test_an_interrupt_before_the_first_frame_leaves_the_earlier_output(self) -> None:
        process = self.start_on_a_stalled_pipe(b"")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(HANG_SECONDS), -signal.SIGINT)
        self.assertEqual(self.files(), {"out.bin": b"earlier"})

    def test_a_second_interrupt_kills_a_run_that_cannot_finish(self) -> None:
        os.mkfifo("unread")
        self.addCleanup(os.close, os.open("unread", os.O_RDONLY | os.O_NONBLOCK))
        # One picture is more than a pipe holds.
        command = (program("vpipe"), "--device cpu", self.noise(2, 1024, 1024), "-o out.bin --recon unread")
        process = self.start(*command, stderr=subprocess.DEVNULL)
        self.wait_until(lambda: any(path.stat().st_size for path in Path().glob(".vpipe-*")))

        def dies_of_another() -> bool:
            process.send_signal(signal.SIGINT)
            return process.poll() is not None

        self.wait_until(dies_of_another)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual(self.files().keys(), {"noise.y4m"})
