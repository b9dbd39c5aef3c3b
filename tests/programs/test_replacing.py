"""vpipe replaces and deletes only its own files, and only with something whole."""

import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import HANG_SECONDS, picture_bytes, program
from live_harness import LiveTest, Run


class Inputs(LiveTest):
    def test_no_file_that_an_input_opens_is_written_over(self):
        self.pattern("a.mp4").rename("a b.mp4")
        self.pattern("%02d.png", 4)
        self.ffmpeg("-i", Path("a b.mp4"), "-c copy part.ts")
        Path("lists").mkdir()
        Path("link.ts").symlink_to("part.ts")
        Path("inner.ffconcat").write_text("ffconcat version 1.0\r\n# A remark.\r\nfile 'part.ts'\r\n")
        Path("outer.txt").write_text("ffconcat version 1.0\nfile inner.ffconcat\n")
        Path("lists/a.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n../link.ts\n")
        Path("master.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nlists/a.m3u8\n")
        Path("a.mpd").write_text('<MPD><SegmentTemplate media="pa$Number$.ts"/></MPD>')
        for arguments in (
            (Path("a b.mp4").absolute().as_uri(), "-o", Path("a b.mp4")),
            ("outer.txt -o part.ts",),
            ("master.m3u8 -o part.ts",),
            ("master.m3u8 -o lists/a.m3u8 --realtime",),
            ("a.mpd -o part.ts",),
            ("%02d.png -o a.mp4 --summary 03.png",),
            ("01.png outer.txt -o {n}.mp4 --trace inner.ffconcat",),
        ):
            with self.subTest(arguments):
                self.assert_fails("it is (the|an) input", *self.command(), *arguments)

    def test_an_input_among_the_segments_stays(self):
        self.vpipe(self.noise(30), "-o v.m3u8 --segment 0.4")
        earlier = Path("v.hls1.ts").read_bytes()
        self.vpipe("v.hls1.ts -o v.m3u8 --segment 0.2")
        self.assertEqual(Path("v.hls1.ts").read_bytes(), earlier)
        self.assertEqual(len(self.decode("v.m3u8")), 10 * picture_bytes(32, 32))


class Questions(LiveTest):
    def at_a_terminal(self, answer, *arguments):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        os.write(screen, answer)
        status = self.attempt(*self.command(), *arguments, stdin=terminal, stderr=terminal).returncode
        return status, b"Replace" in os.read(screen, 4096)

    def test_a_terminal_is_asked_and_a_script_is_not(self):
        self.noise()
        for answer, option, expected in (
            (b"n\n", "", (1, True)),
            (b"\n", "", (1, True)),
            (b"\x04", "", (1, True)),
            (b"y\n", "-n", (1, False)),
            (b"y\n", "", (0, True)),
            (b"n\n", "-y", (0, False)),
        ):
            with self.subTest(answer=answer, option=option):
                Path("out.mp4").write_text("earlier")
                self.assertEqual(self.at_a_terminal(answer, "noise.y4m -o out.mp4", option), expected)
                self.assertEqual(Path("out.mp4").read_bytes() == b"earlier", expected[0] == 1)
        self.assertEqual(self.at_a_terminal(b"n\n", "noise.y4m -o new.mp4"), (0, False))
        self.vpipe("noise.y4m -o out.mp4 -o part.ts --segment 1 --stats stats.csv")
        self.assert_fails("part-0000.ts exists", *self.command(), "noise.y4m -n -o part.ts --segment 1")
        self.assert_fails("stats.csv exists", *self.command(), "noise.y4m -n -o a.mp4 --stats stats.csv")

    def test_no_report_replaces_a_video_whatever_its_name(self):
        shutil.copy(self.pattern("a.mp4"), "holiday")
        for video in ("a.mp4", "holiday", self.pattern("a.y4m"), self.pattern("a.yuv")):
            for option in ("--recon", "--stats", "--summary", "--report", "--trace", "--metrics"):
                with self.subTest(option, video=video):
                    arguments = (self.noise(2), "-y -o out.mp4", option, video)
                    self.assert_fails("would replace", *self.command(), *arguments, status=2)
        for _ in range(2):
            self.vpipe("noise.y4m -o out.mp4 --recon r.y4m --stats s --summary j --report h --metrics m")


class Failures(LiveTest):
    def test_ctrl_c_replaces_nothing_and_says_where_the_part_is(self):
        outputs = "-o out.mp4 -o out.m3u8 -o out.h264 --summary summary.json"
        self.vpipe(self.noise(10), outputs)
        self.long_clip()
        earlier = self.files()
        for part in ("part", "part-1"):
            command = (*self.command(), "long.y4m -q --low-latency --stats -", outputs)
            process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=4096)
            os.read(process.stdout.fileno(), 4096)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=HANG_SECONDS)[1].decode()
            self.assertLessEqual(earlier.items(), self.files().items())
            summary = self.summary(f"summary.{part}.json")
            self.assertIs(summary["complete"], False)
            for name in (f"out.{part}.mp4", f"out.{part}.m3u8", f"out.{part}.h264"):
                self.assertIn(name, said)
                self.assertEqual(len(self.decode(name)), summary["frames_out"] * picture_bytes(16, 16))

    def test_an_output_that_is_full_ends_no_other(self):
        self.clapper("in.mkv", "-c:v ffv1 -c:a aac")
        self.vpipe("in.mkv -o whole.mp4")
        for option in ("-o", "--stats", "--recon", "--summary", "--report", "--trace"):
            with self.subTest(option):
                done = self.attempt(*self.command(), "-q in.mkv", option, "/dev/full -o out.mp4")
                self.assertEqual(done.returncode, 1)
                self.assertIn(b"error: cannot write /dev/full: No space left", done.stderr)
                self.assertEqual(self.decode("out.mp4"), self.decode("whole.mp4"))
                Path("out.mp4").unlink()
        done = self.attempt(*self.command(), "in.mkv whole.mp4 -o {n}.mp4 --stats /dev/full")
        self.assertEqual(
            (done.returncode, self.codecs("0.mp4"), self.codecs("1.mp4")[0]), (1, ["h264", "aac"], "h264")
        )

    def test_closed_descriptors_get_no_file(self):
        self.vpipe(self.noise(), "-o whole.mp4")
        self.vpipe("noise.y4m -v -o out.mp4", preexec_fn=lambda: os.closerange(0, 3))
        self.assertEqual(Path("out.mp4").read_bytes(), Path("whole.mp4").read_bytes())
        self.assert_fails(
            "standard output", *self.command(), "noise.y4m -o -", preexec_fn=lambda: os.close(1)
        )

    def test_an_output_is_synced_before_it_is_renamed_and_its_folder_after(self):
        log = Path("calls").absolute()
        spy = {**os.environ, "LD_PRELOAD": str(program("libvpipe-sync-spy.so")), "VPIPE_SYNC_LOG": str(log)}
        self.vpipe(self.noise(), "-o out.mp4", env=spy)
        self.assertEqual(log.read_text().split(), ["file", "rename", "folder"])


class Recordings(LiveTest):
    def test_one_that_is_deleted_or_written_over_goes_on_in_a_new_file(self):
        Path("rec").mkdir()
        run = Run(self, self.long_clip(), "--realtime -q -o rec/cam.mp4")
        run.wait_until(lambda: run.metric("output_up"))
        shutil.rmtree("rec")
        run.await_log("rec/cam.mp4 was deleted")
        run.wait_until(lambda: run.metric("output_reconnects_total"))
        Path("rec/cam.mp4").write_text("mine")
        run.wait_until(lambda: run.metric("output_reconnects_total") == 2)
        run.stop()
        self.assertEqual(Path("rec/cam.mp4").read_text(), "mine")
        self.assertTrue(self.decode("rec/cam-1.mp4"))

    def test_after_a_kill_keep_deletes_the_open_segment_only_if_it_is_still_ours(self):
        self.noise(1500)
        for folder in ("untouched", "replaced"):
            Path(folder).mkdir()
            options = f"noise.y4m --realtime -o {folder}/cam.ts --keep 1000 --segment"
            run = Run(self, options, 600)
            run.wait_until(
                lambda f=folder: any(path.stat().st_size for path in Path(f).glob(".vpipe-keep-*[0-9]"))
            )
            run.process.kill()
            run.end(-signal.SIGKILL)
            (segment,) = Path(folder).glob("cam-*.ts")
            if folder == "replaced":
                segment.write_bytes(self.random.randbytes(segment.stat().st_size))
            self.vpipe(options, "0.2 --frames 10", env={**os.environ, "TZ": "XXX-20"})
            self.assertEqual(segment.exists(), folder == "replaced")

    def test_a_list_of_names_and_sizes_alone_still_counts(self):
        self.vpipe(self.noise(10), "--realtime -o cam.ts --segment 0.2 --keep 1G")
        (ledger,) = Path().glob(".vpipe-keep-*")
        for name in ("old one.ts", "edited.ts", "open.ts", "input.y4m"):
            shutil.copy("noise.y4m", name)
        size = Path("noise.y4m").stat().st_size
        ledger.write_text(
            f'"old one.ts" -1\n"old one.ts" {size}\n"edited.ts" 5\n"input.y4m" {size}\n"open.ts" -1\n"to'
        )
        self.vpipe("input.y4m --realtime -o cam.ts --segment 0.2 --keep 1000")
        self.assertEqual(
            {name for name in self.files() if not re.match(r"cam-|\.vpipe", name)},
            {"noise.y4m", "edited.ts", "open.ts", "input.y4m"},
        )
