#!/usr/bin/env python3
"""Runs an encode under Nsight Compute, and prints each kernel's time beside the least that it could take.

  tools/measure/kernel_limits.py --frames 97 build/vpipe-bench encode in.mp4 --from device --no-psnr --frames 97

Each kernel runs alone. Its arithmetic limit is the time that its instructions would take if every
scheduler issued one in every cycle, and its memory limit that of its traffic with the GPU's memory.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

TIME = "gpu__time_duration.sum"
INSTRUCTIONS = "smsp__inst_executed.sum"
SLOTS = "smsp__cycles_elapsed.sum"
TRAFFIC = ("dram__bytes_read.sum", "dram__bytes_write.sum")


def kernel_name(signature: str) -> str:
    """`Sweep<2>`, from the signature of the function that runs it."""
    # Nsight Compute shortens namespaces, and may leave only `unnamed>::` of one.
    plain = re.sub(r"\((int|bool)\)|^void ", "", signature).partition("(")[0]
    wrapped = re.search(r"\brun<(.+), [\w:]+Job>$", plain)
    return (wrapped[1] if wrapped else plain).rpartition("::")[2]


def read_kernels(lines: Iterable[str]) -> dict[str, Counter[str]]:
    """The sum of each metric over each kernel's launches."""
    kernels: dict[str, Counter[str]] = defaultdict(Counter)
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        value = round(float(row["Metric Value"].replace(",", "")))
        kernels[kernel_name(row["Kernel Name"])][row["Metric Name"]] += value
    return kernels


def table(kernels: dict[str, Counter[str]], frames: int, bytes_per_us: float) -> str:
    rows = sorted(kernels.items(), key=lambda item: -item[1][TIME])
    rows.append(("all", sum(kernels.values(), Counter[str]())))
    lines = ["| kernel | us a frame | arithmetic limit | memory limit |", "|---|---|---|---|"]
    for name, sums in rows:
        time = sums[TIME] / 1000 / frames
        arithmetic = time * sums[INSTRUCTIONS] / sums[SLOTS]
        memory = sum(sums[metric] for metric in TRAFFIC) / bytes_per_us / frames
        lines.append(f"| `{name}` | {time:.1f} | {arithmetic:.1f} | {memory:.1f} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, required=True, help="how many the command encodes in all")
    parser.add_argument("--bandwidth", type=float, default=3000, help="of a device copy, in GB/s [3000]")
    parser.add_argument("--ncu", default="ncu", help="Nsight Compute's program [ncu]")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command or options.frames < 1 or options.bandwidth <= 0:
        parser.error("it needs a command, and frames and a bandwidth above 0")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "kernels.csv"
        ncu = [options.ncu, "--clock-control=none", "--cache-control=none", "--kernel-name-base=demangled"]
        ncu += ["--metrics", ",".join((TIME, INSTRUCTIONS, SLOTS, *TRAFFIC)), "--print-units=base"]
        try:
            subprocess.run(
                [*ncu, "--csv", "--log-file", log, *options.command], check=True, stdout=sys.stderr
            )
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Nsight Compute failed: {error}")
        kernels = read_kernels(log.read_text().splitlines())
    if not kernels:
        sys.exit("the command ran no kernel")
    print(table(kernels, options.frames, 1000 * options.bandwidth))


if __name__ == "__main__":
    main()
