"""Several inputs in one process."""

import functools
import resource
from pathlib import Path

from harness import EMULATED, SEED, ProgramTest


class Batch(ProgramTest):
    def test_each_file_has_the_bytes_of_a_run_alone(self) -> None:
        sizes = ["1280x532", "1280x530"] + [
            f"{2 * self.random.randint(8, 40)}x{2 * self.random.randint(8, 40)}" for _ in range(4)
        ]
        inputs = [
            self.pattern(f"{n}.mkv", 2 if n < 2 else 9, size, "-c:v ffv1") for n, size in enumerate(sizes)
        ]
        inputs.append(self.clapper("sound.mov", "-c:a pcm_s16le", seconds=1))
        alone = {}
        for source in inputs:
            self.vpipe(source, "-o alone.mp4")
            alone[f"{source.stem}.mp4"] = Path("alone.mp4").read_bytes()
        for jobs in (1, 4):
            with self.subTest(jobs=jobs, seed=SEED):
                self.vpipe(*inputs, f"--jobs {jobs} -o out{jobs}/{{name}}.mp4")
                self.assertEqual(
                    {path.name: path.read_bytes() for path in Path(f"out{jobs}").iterdir()}, alone
                )

    def test_a_bad_file_is_reported_and_the_others_finish(self) -> None:
        Path("out").mkdir()
        Path("out/1.mp4").write_text("earlier")
        Path("out/3.mp4").symlink_to("/dev/full")
        Path("junk.mp4").write_text("junk")
        inputs = "noise.y4m junk.mp4 absent.mp4 noise.y4m noise.y4m"
        self.noise(30)
        done = self.attempt(
            *self.command(), inputs, "-o out/{n}.mp4 --stats stats.csv --summary summary.json"
        )
        self.assertEqual(done.returncode, 1)
        for reason in (
            "junk.mp4 is not a video",
            "absent.mp4: No such",
            "noise.y4m: .*No space",
            "3 of 5 files",
        ):
            self.assertRegex(done.stderr.decode(), f"error: .*{reason}")
        self.assertEqual(
            sorted(path.name for path in Path("out").iterdir()), ["0.mp4", "1.mp4", "3.mp4", "4.mp4"]
        )
        self.assertEqual(Path("out/1.mp4").read_text(), "earlier")
        self.assertEqual([len(self.frame_times(f"out/{n}.mp4")) for n in (0, 4)], [30, 30])
        self.assertEqual([self.summary()[key] for key in ("files", "files_failed", "frames_out")], [5, 3, 60])
        self.assertEqual([row["stream"] for row in self.stats()].count("4"), 30)

    def test_few_files_are_open_at_once(self) -> None:
        limit = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (48, 48))
        self.vpipe(f"{self.noise(1, 16, 16)} " * 100, "-o out/{n}.mp4", preexec_fn=limit)
        self.assertEqual(len(list(Path("out").iterdir())), 100)


class BatchOnTheGpu(Batch):
    engine = EMULATED


class Names(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        video = self.noise(2).read_bytes()
        Path("clips/deeper").mkdir(parents=True)
        for name in ("a.y4m", "b {n}.Y4M", "deeper/a.y4m", ".hidden.y4m", "notes.txt"):
            Path("clips", name).write_bytes(video)

    def test_a_folder_stands_for_the_videos_in_it(self) -> None:
        done = self.vpipe("clips -o out/{n}-{name}.mkv --summary out/{name}.json")
        self.assertEqual(
            {path.name for path in Path("out").iterdir()}, {"0-a.mkv", "1-b {n}.mkv", "a.json", "b {n}.json"}
        )
        self.assertIn(b"passed over: deeper, notes.txt", done.stderr)

    def test_a_pattern_serves_one_input_too(self) -> None:
        self.vpipe("clips/a.y4m -o out/{name}.mp4")
        self.assertEqual(self.codecs("out/a.mp4"), ["h264"])

    def test_outputs_that_collide_are_refused_before_any_work(self) -> None:
        both = (*self.command(), "noise.y4m clips/a.y4m clips/deeper/a.y4m")
        self.assert_fails("a.y4m and clips/deeper/a.y4m would both", *both, "-o out/{name}.mp4", status=2)
        self.assert_fails("needs {name} or {n}", *both, "-o out.mp4", status=2)
        self.assert_fails("--recon needs", *both, "-o out/{n}.mp4 --recon r.y4m", status=2)
        self.assert_fails(
            "both be written to out/a.csv", *both, "-o out/{n}.mp4 --stats out/{name}.csv", status=2
        )
        self.assert_fails("is an input", *both, "-o out/{n}.mp4 --recon clips/{name}.y4m")
        self.assert_fails("must end in", *both, "-o out/{n}.webm")
        self.assertFalse(Path("out").exists())
