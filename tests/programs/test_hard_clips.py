"""The script that makes clips which are hard to compress."""

import sys
from pathlib import Path

from harness import SEED, ProgramTest
from measuring import read_source

SCRIPT = Path(__file__).resolve().parents[2] / "tools/measure/make_hard_clips.py"
NAMES = ["grain", "parallax", "passers_by", "ripples", "river", "street"]


class HardClips(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.make = (self.python_with("numpy"), SCRIPT)

    def test_each_compresses_like_footage(self) -> None:
        self.succeed(*self.make, "clips --frames 2 --seed", SEED)
        clips = sorted(Path("clips").iterdir())
        self.assertEqual([clip.stem for clip in clips], NAMES)
        for clip in clips:
            with self.subTest(clip.stem, seed=SEED):
                self.assertEqual(read_source(clip.stem, clip).frames, 2)
                self.ffmpeg("-y -i", clip, "-c:v libx264 -preset veryfast -qp 30 out.h264")
                self.assertAlmostEqual(self.rd_point("out.h264", str(clip))[1], 35, delta=5)

    def test_the_seed_alone_decides_a_clip(self) -> None:
        def clip(seed: int) -> bytes:
            self.succeed(*self.make, ". --only passers_by --frames 1 --seed", seed)
            return Path("passers_by.y4m").read_bytes()

        self.assertTrue(clip(SEED) == clip(SEED) != clip(SEED + 1), f"seed {SEED}")

    def test_it_names_what_is_wrong(self) -> None:
        Path("file").touch()
        for command, status, reason in (
            ((*self.make, "file"), 1, b"cannot write to file"),
            ((*self.make, ". --seed -1"), 2, b"at least 0"),
            ((*self.make, ". --frames 0"), 2, b"at least 1"),
            ((Path(sys.executable), "-E -S -B", SCRIPT, "."), 1, b"has no NumPy"),
        ):
            done = self.attempt(*command)
            self.assertEqual(done.returncode, status, command)
            self.assertIn(reason, done.stderr)
