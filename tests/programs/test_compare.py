"""The BD-rate, on curves with a known answer, and the script that prints it."""

import math
import os
import random
import re
import sys
import unittest
from pathlib import Path

from bd_rate import bd_rate
from harness import SEED, ProgramTest, program

COMPARE = Path(__file__).resolve().parents[2] / "tools" / "compare.py"


class BdRate(unittest.TestCase):
    def test_rates_that_differ_by_a_factor_give_that_factor(self) -> None:
        rng = random.Random(SEED)
        for _ in range(100):
            curve = [(rng.uniform(10, 9000), rng.uniform(25, 50)) for _ in range(rng.randint(2, 6))]
            factor = rng.uniform(0.3, 3)
            scaled = [(rate * factor, quality) for rate, quality in reversed(curve)]
            self.assertAlmostEqual(bd_rate(curve, scaled), 100 * (factor - 1), msg=f"seed {SEED}")

    def test_only_the_common_range_counts(self) -> None:
        # The logarithms differ by (quality - 30) / 20, whose mean from 34 to 42 is 0.4.
        anchor = [(math.exp(q / 5), q) for q in (30, 33, 38, 42)]
        test = [(math.exp(q / 5 + (q - 30) / 20), q) for q in (34, 40, 41, 50)]
        self.assertAlmostEqual(bd_rate(anchor, test), 100 * math.expm1(0.4))

    def test_a_bent_curve_is_followed_between_its_points(self) -> None:
        # The mean of x squared from 2 to 5 is 13; straight lines between the points would give 13.17.
        flat = [(1.0, x) for x in (2, 5)]
        bent = [(math.exp(x * x), x) for x in (2, 3, 4, 5)]
        self.assertAlmostEqual(math.log1p(bd_rate(flat, bent) / 100), 13)

    def test_curves_that_cannot_be_compared_are_refused(self) -> None:
        anchor = [(100.0, 30.0), (200.0, 33.0)]
        for test in (
            [(100, 40), (200, 43)],
            [(100, 31)],
            [(100, 31), (200, 31)],
            [(100, 31), (200, math.inf)],
        ):
            with self.assertRaises(ValueError):
                bd_rate(anchor, test)


class Script(ProgramTest):
    def test_x264_is_level_with_itself(self) -> None:
        clip = self.pattern("in.y4m", 20, "128x96")
        options = ("--frames 8 --scale 96 --vpipe", program("vpipe"))
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        table = self.succeed(Path(sys.executable), COMPARE, clip, *options, env=hidden).stdout.decode()
        self.assertIn("8 frames of 96x72", table)
        rows = [line.split() for line in table.splitlines() if line[:2].isdigit()]
        self.assertEqual([row[0] for row in rows], ["22", "27", "32", "37"])
        self.assertEqual([row[3] for row in rows], [row[6] for row in rows])
        self.assertAlmostEqual(float(re.findall(r"BD-rate (\S+)%", table)[0]), 0, delta=0.5)
