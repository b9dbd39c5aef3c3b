"""The table of kernels and their limits, from a stand-in for Nsight Compute."""

import sys
from pathlib import Path

from harness import ProgramTest
from kernel_limits import INSTRUCTIONS, SLOTS, TIME, TRAFFIC

SCRIPT = (Path(sys.executable), Path(__file__).resolve().parents[2] / "tools/measure/kernel_limits.py")
SWEEP = "void vpipe::gpu::run<vpipe::gpu::<unnamed>::Sweep<(int)2>, vpipe::gpu::PictureJob>(T1, const T2 *)"
SHORTENED = "void run<unnamed>::Sweep<2>, PictureJob>(T1, const T2 *)"
PUBLISH = "unnamed>::publish_kernel(Span *, int)"


class KernelLimits(ProgramTest):
    def fake_ncu(self, launches: list[tuple[str, tuple[int, ...]]]) -> tuple[object, ...]:
        lines = ["==PROF== Connected", '"Kernel Name","Metric Name","Metric Value"']
        for name, values in launches:
            for metric, value in zip((TIME, INSTRUCTIONS, SLOTS, *TRAFFIC), values, strict=True):
                lines.append(f'"{name}","{metric}","{value:,}"')
        Path("log").write_text("\n".join(lines))
        Path("ncu").write_text('#!/bin/sh\nwhile [ "$1" != --log-file ]; do shift; done; cp log "$2"\n')
        Path("ncu").chmod(0o755)
        return (*SCRIPT, "--ncu", "./ncu", "--frames", 2, "vpipe-bench", "encode", "--frames", 2)

    def test_launches_add_up_by_kernel(self) -> None:
        sweeps = [(name, (40_000, 100, 400, 6_000_000, 3_000_000)) for name in (SWEEP, SHORTENED)]
        table = self.succeed(*self.fake_ncu([(PUBLISH, (20_000, 0, 200, 0, 0)), *sweeps])).stdout
        self.assertEqual(
            table.decode().splitlines()[2:],
            [
                "| `Sweep<2>` | 40.0 | 10.0 | 3.0 |",
                "| `publish_kernel` | 10.0 | 0.0 | 0.0 |",
                "| `all` | 50.0 | 10.0 | 3.0 |",
            ],
        )

    def test_it_says_what_is_missing(self) -> None:
        self.assertIn(b"no kernel", self.attempt(*self.fake_ncu([])).stderr)
        self.assertIn(b"Nsight Compute", self.attempt(*SCRIPT, "--ncu", "./none", "--frames", 1, "x").stderr)
