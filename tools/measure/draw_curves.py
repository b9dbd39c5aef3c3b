#!/usr/bin/env python3
"""Draws what measure_curves.py measured: rd-curves.svg and speed.svg. It needs matplotlib."""

# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import math
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Any

from bd_rate import bd_rate, mean_of
from measuring import VPIPE_PRESETS, X264_ANCHOR, X264_PRESETS, Record, load

try:
    from matplotlib import rcParams, ticker
    from matplotlib.figure import Figure
except ImportError:
    sys.exit(f"{sys.executable} has no matplotlib; Debian's python3-matplotlib is for /usr/bin/python3")

ANCHOR = f"x264 {X264_ANCHOR}"
COLUMNS = 4
# Blue against orange, and solid against dashed, stay apart for colour-blind readers and in print.
FAMILIES = {
    "x264": (tuple(X264_PRESETS), ("#fdae6b", "#e6550d", "#7f2704"), {"linestyle": "--", "marker": "s"}),
    "vpipe": (VPIPE_PRESETS, ("#9ecae1", "#4292c6", "#08519c", "#08306b"), {"linestyle": "-", "marker": "o"}),
}
STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.titlesize": 9,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "svg.fonttype": "none",  # Text stays text, which keeps the files small.
    "svg.hashsalt": "vpipe",  # The same figures give the same file.
}


def mean_bd_rate(clips: Record, encoder: str) -> float:
    return mean_of([bd_rate(clip["curves"][ANCHOR], clip["curves"][encoder]) for clip in clips.values()])


def use_log_x(axes: Any) -> None:
    """With plain numbers, and few enough that they do not touch."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    width = axes.get_position().width * axes.figure.get_figwidth()
    inches_a_decade = width / math.log10(high / low)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if inches_a_decade > 1.2 else (1, 3)))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def draw_curves(clips: Record) -> Figure:
    columns = min(len(clips), COLUMNS)
    rows = math.ceil(len(clips) / columns)
    figure = Figure(figsize=(max(2.5 * columns, 5), 2.6 * rows + 0.8), constrained_layout=True)
    for index, (name, clip) in enumerate(clips.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        for family, (presets, colours, line) in FAMILIES.items():
            for preset, colour in zip(presets, colours, strict=True):
                encoder = f"{family} {preset}"
                rates, psnrs = zip(*clip["curves"][encoder], strict=True)
                axes.plot(rates, psnrs, label=encoder, color=colour, linewidth=1, markersize=2.5, **line)
        axes.set_title(f"{name}\n{clip['size']}")
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
        use_log_x(axes)
    figure.supxlabel("kbit/s (up and to the left is better)", fontsize=9)
    figure.supylabel("PSNR, dB (Y, U and V as 6:1:1)", fontsize=9)
    # The layout makes room for a title, but not for a figure's legend.
    figure.suptitle(" \n ", fontsize=16)
    handles = figure.axes[0].get_lines()
    theirs, ours = handles[: len(X264_PRESETS)], handles[len(X264_PRESETS) :]
    by_column = [handle for pair in zip_longest(ours, theirs) for handle in pair if handle]
    figure.legend(handles=by_column, loc="upper center", ncol=len(ours), frameon=False)
    return figure


def draw_speed(clips: Record, speed: Record) -> Figure:
    figure = Figure(figsize=(7, 4), constrained_layout=True)
    axes = figure.add_subplot()
    axes.axhline(0, color="#999999", linewidth=0.8)
    for family, (presets, colours, line) in FAMILIES.items():
        fps = [speed["fps"][f"{family} {preset}"] for preset in presets]
        deltas = [mean_bd_rate(clips, f"{family} {preset}") for preset in presets]
        axes.plot(fps, deltas, color=colours[1], linewidth=1.2, **line)
        for preset, x, y in zip(presets, fps, deltas, strict=True):
            print(f"{family + ' ' + preset:14}{x:7.0f} fps{y:+7.1f}%")
            # Each line rises to the right, so its upper left and lower right are free.
            # Our slowest takes the left, or its label would run into the next one's.
            side = -1 if family == "x264" or x == min(fps) else 1
            place = {"ha": "right", "va": "bottom"} if side < 0 else {"ha": "left", "va": "top"}
            text = f"{family} {preset}\n{x:,.0f} fps, {y:+.1f}%"
            offset = {"xytext": (5 * side, -3 * side), "textcoords": "offset points"}
            axes.annotate(text, (x, y), color=colours[-1], **offset, **place)
    axes.set_xscale("log")
    axes.margins(x=0.28, y=0.17)
    use_log_x(axes)
    axes.set_title("Down and to the right is better")
    axes.set_xlabel(f"frames a second on {speed['clip']}, {speed['size']}")
    axes.set_ylabel(f"BD-rate against {ANCHOR}, % (mean of {len(clips)} clips)")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="F.json")
    parser.add_argument("folder", type=Path, help="where the two files go")
    parser.add_argument("--format", choices=("svg", "png"), default="svg")
    args = parser.parse_args()
    results = load(args.file)
    if not results["clips"]:
        sys.exit(f"{args.file} has no curves: run measure_curves.py")

    rcParams.update(STYLE)
    try:
        clips = results["clips"]
        figures = {"rd-curves": draw_curves(clips), "speed": draw_speed(clips, results["speed"])}
        for name, figure in figures.items():
            figure.savefig(args.folder / f"{name}.{args.format}", metadata={"Date": None})
    except KeyError as missing:
        sys.exit(f"{args.file} lacks {missing}: run measure_curves.py")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot draw: {error}")


if __name__ == "__main__":
    main()
