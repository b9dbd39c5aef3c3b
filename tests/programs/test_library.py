"""Whole folders: --recursive, --input-list, --skip-existing and --manifest."""

import os
import signal
import subprocess
from pathlib import Path

from harness import y4m
from numbered import Numbered

JOB = "raw --recursive -o clips/{path}/{clip}.mp4 --clips 0.2 --skip-existing --manifest m.jsonl"


class Library(Numbered):
    def video(self, name, frames=3):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        self.noise(frames, 16, 16).replace(name)

    def visible(self, folder):
        return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file())

    def test_a_tree_keeps_its_shape_and_a_bad_file_gets_a_line(self):
        for name in ("a.y4m", "x/a.y4m", "x/y z/süß.b.y4m", ".hidden/c.y4m"):
            self.video(f"raw/{name}")
        Path("raw/x/bad.mp4").write_bytes(self.random.randbytes(500))
        Path("raw/x/notes.txt").touch()
        Path("raw/x/loop").symlink_to("..")
        done = self.attempt(*self.command(), JOB)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(self.visible("clips"), ["a/0000.mp4", "x/a/0000.mp4", "x/y z/süß.b/0000.mp4"])
        self.assertFalse(Path("clips/x/bad").exists())
        lines = self.manifest()
        (failure,) = (line for line in lines if line["error"])
        self.assertEqual(
            (failure["source"], failure["output"], failure["complete"]), ("raw/x/bad.mp4", None, False)
        )
        self.assertEqual({tuple(line) for line in lines}, {tuple(failure)})

        self.pattern("raw/x/bad.mp4", 2)
        self.assertIn(b"skipping 3 of 4 inputs", self.vpipe(JOB).stderr)
        self.assertEqual([line["error"] for line in self.manifest()], [None] * 4)

    def test_a_list_is_read_as_people_save_it(self):
        for name in ("a/v.y4m", "b/v.y4m", "c d.y4m", "#e.y4m"):
            self.video(name)
        expected = ["#e.mp4", "a/v.mp4", "b/v.mp4", "c d.mp4"]
        Path("list.txt").write_bytes(
            b'\xef\xbb\xbfa/v.y4m\r\n\r\n# a comment\r\n./b/v.y4m \r\n"c d.y4m"\r\n#e.y4m'
        )
        self.vpipe("--input-list list.txt -o one/{path}.mp4")
        self.assertEqual(self.visible("one"), expected)
        self.vpipe(
            "--input-list - -o ../two/{path}.mp4",
            input=b"../a/v.y4m\0../b/v.y4m\0../c d.y4m\0../#e.y4m\0",
            cwd="one",
        )
        self.assertEqual(self.visible("two"), expected)
        for text, reason in ((b"\n", "lists no input"), ("a/v.y4m".encode("utf-16"), "UTF-16")):
            Path("list.txt").write_bytes(text)
            self.assert_fails(reason, *self.command(), "--input-list list.txt -o {n}.mp4")

    def test_outputs_among_the_inputs_are_not_taken_for_inputs(self):
        for number, options in enumerate(
            (
                "out/{path}.mp4",
                "{path}_small.mp4",
                "{path}/{clip}.mp4 --clips 1",
                "{path}.ts --ladder 16p,8p",
                "{path}.m3u8",
            )
        ):
            for name in ("a.y4m", "x/b.y4m"):
                self.video(f"{number}/{name}")
            job = f"{number} --recursive -o {number}/{options}"
            self.vpipe(job)
            first = self.visible(str(number))
            for again in ("", "--skip-existing"):
                self.vpipe(job, again)
                self.assertEqual(self.visible(str(number)), first, options)

    def test_an_original_with_the_name_of_an_output_is_never_replaced(self):
        self.video("raw/a.y4m")
        self.pattern("raw/a_small.mp4", 2)
        self.assert_fails(
            "raw/a_small.mp4: it is an input", *self.command(), "raw -y -o raw/{name}_small.mp4"
        )
        Path("raw/a_small.mp4").rename("raw/a.mp4")
        before = self.files()["raw/a.mp4"]
        self.assertNotEqual(self.attempt(*self.command(), "raw -y -o raw/{name}.mp4").returncode, 0)
        self.vpipe("raw -o raw/{name}.mp4 --skip-existing")
        self.assertEqual(self.files()["raw/a.mp4"], before)
        self.assert_fails("both be written to", *self.command(), "raw -o out/{path}.mp4", status=2)
        self.vpipe("raw -o out/{path}.{ext}.mp4")
        self.assertEqual(self.visible("out"), ["a.mp4.mp4", "a.y4m.mp4"])

    def test_an_original_in_the_outputs_folder_is_an_input(self):
        self.video("raw/a.y4m")
        os.mkdir("raw/small")
        self.pattern("raw/small/a.mp4", 2)
        job = "raw --recursive -y -o raw/small/{path}.mp4"
        self.assert_fails("raw/small/a.mp4: it is an input", *self.command(), job)
        Path("raw/small/a.mp4").rename("raw/small/mine.mp4")
        os.utime("raw/small/mine.mp4", (0, 0))
        for _ in range(2):
            self.vpipe(job)
            self.assertEqual(self.visible("raw/small"), ["a.mp4", "mine.mp4", "small/mine.mp4"])

    def test_mistakes_with_folders_are_named(self):
        self.video("raw/x/{clip}.y4m")
        self.assert_fails("--recursive looks into them", *self.command(), "raw -o {name}.mp4")
        self.assert_fails("needs {name} or", *self.command(), "raw/x -o {n}.mp4 --skip-existing", status=2)
        self.vpipe("raw/x -o out/{name}.mp4 --clips 1")
        self.assertEqual(self.visible("out"), ["{clip}-0000.mp4"])

    def test_a_run_that_is_killed_resumes_with_only_what_was_unfinished(self):
        for how in (signal.SIGKILL, signal.SIGTERM):
            os.makedirs(how.name)
            os.chdir(how.name)
            self.video("raw/a.y4m", 12)
            self.video("raw/c.y4m", 7)
            os.mkfifo("raw/b.y4m")
            job = JOB.replace("raw --recursive", "raw/a.y4m raw/b.y4m raw/c.y4m --jobs 1 --low-latency")
            run = self.start(*self.command(), job, stderr=subprocess.DEVNULL)
            with open("raw/b.y4m", "wb", buffering=0) as pipe:
                pipe.write(y4m(16, 16, [bytes(384)] * 150))
                self.wait_until(Path("clips/b/0005.mp4").exists)
                self.assert_another_run_is_refused()
                run.send_signal(how)
                run.wait()
            self.assertIn("clips/b/0004.mp4", [line["output"] for line in self.manifest()])
            with open("m.jsonl", "a") as manifest:
                manifest.write('{"source":"raw/b.y')
            Path("raw/b.y4m").unlink()
            self.video("raw/b.y4m", 10)
            finished = os.stat("clips/a/0000.mp4").st_ino
            self.vpipe(job)
            clips = [
                f"{name}/000{n}.mp4" for name, count in (("a", 3), ("b", 2), ("c", 2)) for n in range(count)
            ]
            self.assertEqual(self.visible("clips"), clips)
            self.assertEqual(
                [line["output"] for line in self.manifest()], [f"clips/{clip}" for clip in clips]
            )
            self.assertEqual(os.stat("clips/a/0000.mp4").st_ino, finished)
            self.assertEqual([path for path in Path().rglob(".*") if "segments" not in path.name], [])

    def assert_another_run_is_refused(self):
        done = self.attempt(*self.command(), "raw/a.y4m -o clips/b/{clip}.mp4 --clips 1")
        self.assertIn(b"another run is writing it", done.stderr)

    def test_kills_at_random_moments_end_in_the_same_files_and_lines(self):
        for number in range(12):
            self.video(f"raw/{number % 3}/{number}.y4m", self.random.randint(1, 40))
        self.vpipe(JOB.replace("clips/", "whole/").replace("m.jsonl", "whole.jsonl"))
        total = len(self.manifest("whole.jsonl"))
        for lines in sorted(self.random.sample(range(1, total), 5)):
            run = self.start(*self.command(), JOB, stderr=subprocess.DEVNULL)
            self.wait_until(
                lambda n=lines: Path("m.jsonl").exists() and Path("m.jsonl").read_text().count("\n") >= n
            )
            run.kill()
            run.wait()
        self.vpipe(JOB)
        files = {name: data for name, data in self.files().items() if "segments" not in name}
        self.assertEqual(
            {name[6:]: data for name, data in files.items() if name.startswith("clips/")},
            {name[6:]: data for name, data in files.items() if name.startswith("whole/")},
        )
        self.assertEqual(sorted(line["output"][6:] for line in self.manifest()), self.visible("whole"))

    def test_a_second_run_replaces_its_own_lines_and_keeps_the_others(self):
        self.video("a.y4m")
        for name in ("one", "two", "one"):
            self.vpipe(f"a.y4m -o {name}.mp4 --manifest m.jsonl")
        self.assertEqual([line["output"] for line in self.manifest()], ["two.mp4", "one.mp4"])
        Path("labels.jsonl").write_text('{"label": 1}\n')
        for name in ("labels.jsonl", "two.mp4"):
            self.assert_fails("no manifest", *self.command(), "a.y4m -o one.mp4 --manifest", name, status=2)

    def test_whatever_runs_came_before_each_file_has_one_line_that_is_true(self):
        for name in "abc":
            self.video(f"{name}.y4m", 30)
        for _ in range(14):
            inputs = [f"{name}.y4m" for name in self.random.sample("abc", self.random.randint(1, 3))]
            folder = self.random.choice(["out", "./out", os.path.abspath("out")])
            options = self.random.choice(["", "--frames 7", "--crop 64x64", "--skip-existing"])
            job = f"-o {folder}/{{name}}/{{clip}}.mp4 --manifest m.jsonl --clips {self.random.randint(2, 9) / 10}"
            self.attempt(*self.command(), *inputs, job, options)
            lines = self.manifest()
            self.assertEqual(
                sorted(
                    (os.path.relpath(line["output"], "out"), line["bytes"])
                    for line in lines
                    if line["output"]
                ),
                [(name, os.path.getsize(f"out/{name}")) for name in self.visible("out")],
            )
            failed = sorted(line["source"] for line in lines if line["error"] and line["source"] in inputs)
            if "skip" not in options:
                self.assertEqual(failed, sorted(inputs) if "crop" in options else [])

    def test_a_rerun_that_is_killed_keeps_the_lines_of_the_inputs_that_it_never_reached(self):
        self.video("b.y4m")
        job = "-o out/{name}.mp4 --manifest m.jsonl --jobs 1"
        self.vpipe("b.y4m", job)
        os.mkfifo("a.y4m")
        run = self.start(*self.command(), "a.y4m b.y4m", job, stderr=subprocess.DEVNULL)
        with open("a.y4m", "wb"):
            run.kill()
            run.wait()
        self.assertEqual([line["output"] for line in self.manifest()], ["out/b.mp4"])
