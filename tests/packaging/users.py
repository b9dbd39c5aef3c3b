"""Builds users' programs outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import ProgramTest, picture_bytes, words

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]


class UserTest(ProgramTest):
    def output(self, *command: object, **variables: object) -> str:
        """With no time limit, as it may compile."""
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(words(*command), env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def build(self, source: object, folder: object, *options: object) -> None:
        self.output("cmake -S", source, "-B", folder, *options)
        self.output("cmake --build", folder, "--parallel", len(os.sched_getaffinity(0)))

    def build_user(self, language: str, *options: object) -> Path:
        shutil.copytree(HERE / language, language)
        self.build(language, f"{language}-build", *options)
        return Path(f"{language}-build/user").resolve()

    def assert_cpp_user_works(self, user: Path) -> None:
        self.assertRegex(self.output(user), "`gop` must be at least 1.*\ncaught: .*nonesuch")
        samples = self.decode("out.mp4")
        self.assertEqual(len(samples), 10 * picture_bytes(64, 48))
        self.assertLessEqual(max(abs(sample - 100) for sample in samples), 2)
