"""Where outputs go, and what a failure leaves behind."""

import functools
import os
import resource
import subprocess
from pathlib import Path

from harness import ProgramTest, program


class Outputs(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.stream = self.vpipe(self.noise(), "-o -").stdout
        self.convert = (program("vpipe"), "--device cpu noise.y4m")
        Path("out.bin").write_text("earlier")

    def test_an_earlier_file_is_replaced_and_keeps_its_permissions(self) -> None:
        Path("out.bin").chmod(0o640)
        self.assertEqual(self.vpipe("noise.y4m -o out.bin").stdout, b"")
        self.assertEqual(self.files().keys(), {"noise.y4m", "out.bin"})
        self.assertEqual(Path("out.bin").read_bytes(), self.stream)
        self.assertEqual(Path("out.bin").stat().st_mode & 0o777, 0o640)

    def test_links_are_followed_even_if_they_dangle(self) -> None:
        Path("links").mkdir()
        for target in ("out.bin", "new.bin"):
            link = Path("links", target)
            link.symlink_to(f"../{target}")
            self.vpipe("noise.y4m -o", link)
            self.assertTrue(link.is_symlink())
            self.assertEqual(Path(target).read_bytes(), self.stream)

    def test_a_fifo_is_written_in_place(self) -> None:
        os.mkfifo("fifo")
        reader = self.start("cat fifo", stdout=subprocess.PIPE)
        self.vpipe("noise.y4m -o fifo")
        self.assertEqual(reader.communicate()[0], self.stream)
        self.assertTrue(Path("fifo").is_fifo())

    def test_a_descriptor_is_written_in_place(self) -> None:
        if not Path("/dev/fd").exists():
            self.skipTest("there is no /dev/fd here")
        with Path("out.bin").open("ab") as file:
            self.vpipe("noise.y4m -o /dev/fd/1", stdout=file)
        self.assertEqual(Path("out.bin").read_bytes(), b"earlier" + self.stream)

    def test_outputs_may_share_a_device(self) -> None:
        self.vpipe("noise.y4m -o /dev/null --stats /dev/null --summary summary.json")
        self.assertEqual(self.summary()["bytes"], len(self.stream))

    def test_an_output_that_cannot_or_must_not_be_written_is_refused(self) -> None:
        Path("folder.bin").mkdir()
        Path("soft.bin").symlink_to("noise.y4m")
        Path("hard.bin").hardlink_to("noise.y4m")
        Path("loop.bin").symlink_to("loop.bin")
        reasons = {
            "-o absent/out.bin": "No such file",
            "-o out.bin --stats absent/stats.csv": "absent/stats.csv: No such file",
            "-o folder.bin": "Is a directory",
            "-o loop.bin": "symbolic links",
            "-o out.webm": "must end in .mp4",
            "-o out": "must end in .mp4",
            "-o - --format hls": "needs a file",
            "-o noise.y4m": "is the input",
            "-o soft.bin": "is the input",
            "-o hard.bin": "is the input",
            "-o out.bin --recon ./noise.y4m": "is the input",
            "-o out.bin --summary folder.bin/../out.bin": "two outputs",
            "-o out.bin --stats new --summary ./new": "two outputs",
            "-o - --stats -": "two outputs",
        }
        for arguments, reason in reasons.items():
            with self.subTest(arguments):
                self.assert_fails(reason, *self.convert, arguments)

    def test_standard_input_is_not_overwritten(self) -> None:
        with Path("out.bin").open("rb") as file:
            self.assert_fails("is the input", program("vpipe"), "- -o out.bin", stdin=file)

    def test_a_write_protected_file_is_refused(self) -> None:
        if os.geteuid() == 0:
            self.skipTest("root may write anything")
        Path("out.bin").chmod(0o444)
        self.assert_fails("Permission denied", *self.convert, "-o out.bin")

    def test_a_full_disk_under_the_only_video_replaces_no_output(self) -> None:
        Path("out.csv").write_text("earlier")
        self.assert_fails("No space left", *self.convert, "-o /dev/full --stats out.csv")

    def test_a_file_that_stops_growing_is_removed(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

        self.assert_fails("File too large", *self.convert, "-o out.bin", preexec_fn=limit)

    def test_a_closed_pipe_is_reported(self) -> None:
        read_end, write_end = os.pipe()
        os.close(read_end)
        self.addCleanup(os.close, write_end)
        self.assert_fails("standard output: Broken pipe", *self.convert, "-o -", stdout=write_end)

    def test_every_container_reports_a_disk_that_fills_and_keeps_the_earlier_output(self) -> None:
        source = self.clapper("in.mkv", "-c:v ffv1 -c:a aac -g 25", seconds=9)
        for name in ("out.mp4", "out.mov", "out.mkv", "out.ts", "out.flv", "out.m3u8"):
            self.vpipe(source, "--gop 25 -o", name)
            largest = max(path.stat().st_size for path in Path().glob("out*") if path.suffix != ".bin")
            # The last bytes of an MP4 are written when its index moves to the front.
            for size in (self.random.randrange(1, largest), largest - 1):
                with self.subTest(name, size=size):
                    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
                    command = (*self.command(), "-q", source, "--gop 25 -o", name)
                    self.assert_fails("File too large", *command, preexec_fn=limit)
            for path in Path().glob("out*"):
                path.unlink()
        for container in ("mp4", "mkv", "ts"):
            self.assert_fails("No space left", *self.convert, "-o /dev/full --format", container)
