#!/usr/bin/env python3
"""Draws what measure_curves.py measured, and prints its BD-rates. It needs matplotlib.

speed.svg has PSNR and VMAF-NEG side by side. Their curves are in rd-curves.svg and rd-curves-vmaf.svg.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import math
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Any

from bd_rate import bd_rate, mean_of
from measuring import VPIPE_PRESETS, X264_ANCHOR, X264_PRESETS, Record, load
from metrics import PSNR, VMAF, Metric

try:
    from matplotlib import rcParams, ticker
    from matplotlib.figure import Figure
except ImportError:
    sys.exit(f"{sys.executable} has no matplotlib; Debian's python3-matplotlib is for /usr/bin/python3")

COLUMNS = 4
# Blue against orange, and solid against dashed, stay apart for colour-blind readers and in print.
FAMILIES = {
    "x264": (tuple(X264_PRESETS), ("#fdae6b", "#e6550d", "#7f2704"), {"linestyle": "--", "marker": "s"}),
    "vpipe": (VPIPE_PRESETS, ("#9ecae1", "#4292c6", "#08519c", "#08306b"), {"linestyle": "-", "marker": "o"}),
}
ENCODERS = [f"{family} {preset}" for family, (presets, _, _) in FAMILIES.items() for preset in presets]
CURVE_FILES = {PSNR: "rd-curves", VMAF: "rd-curves-vmaf"}
AXIS_LABELS = {PSNR: "PSNR, dB (Y, U and V as 6:1:1)", VMAF: "VMAF-NEG, at the default tunings"}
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


def bd_rates(clips: Record, metric: Metric, anchor: str, encoder: str) -> dict[str, float]:
    curves = {name: clip[metric.curves_key] for name, clip in clips.items()}
    return {name: bd_rate(curve[anchor], curve[encoder]) for name, curve in curves.items()}


def drawable_metrics(results: Record, anchor: str) -> list[Metric]:
    """VMAF-NEG is drawn only if it has every figure, so that both metrics' means are of the same clips."""
    try:
        for encoder in ENCODERS:
            bd_rates(results["clips"], VMAF, anchor, encoder)
        results["speed"][VMAF.fps_key]
    except KeyError as missing:
        print(f"VMAF-NEG is not drawn, because the file lacks {missing}: run measure_curves.py with libvmaf.")
    except ValueError as error:
        print(f"VMAF-NEG is not drawn, because a clip has no BD-rate in it: {error}")
    else:
        return [PSNR, VMAF]
    return [PSNR]


def print_table(results: Record, metric: Metric, anchor: str) -> None:
    print(f"BD-rate in {metric.name} against {anchor}, {metric.tuning}")
    for encoder in ENCODERS:
        clips = bd_rates(results["clips"], metric, anchor, encoder)
        fps, worst = results["speed"][metric.fps_key][encoder], max(clips, key=clips.__getitem__)
        mean = mean_of(list(clips.values()))
        print(f"{encoder:15}{fps:7.0f} fps{mean:+7.1f}%, at worst{clips[worst]:+7.1f}% ({worst})")


def use_log_x(axes: Any) -> None:
    """With plain numbers, and few enough that they do not touch."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    width = axes.get_position().width * axes.figure.get_figwidth()
    inches_a_decade = width / math.log10(high / low)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if inches_a_decade > 1.2 else (1, 3)))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def draw_curves(clips: Record, metric: Metric) -> Figure:
    columns = min(len(clips), COLUMNS)
    rows = math.ceil(len(clips) / columns)
    figure = Figure(figsize=(max(2.5 * columns, 6.5), 2.6 * rows + 0.8), constrained_layout=True)
    for index, (name, clip) in enumerate(clips.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        for family, (presets, colours, line) in FAMILIES.items():
            for preset, colour in zip(presets, colours, strict=True):
                encoder = f"{family} {preset}"
                rates, scores = zip(*clip[metric.curves_key][encoder], strict=True)
                axes.plot(rates, scores, label=encoder, color=colour, linewidth=1, markersize=2.5, **line)
        axes.set_title(f"{name}\n{clip['size']}")
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
        use_log_x(axes)
    figure.supxlabel("kbit/s (up and to the left is better)", fontsize=9)
    figure.supylabel(AXIS_LABELS[metric], fontsize=9)
    # The layout makes room for a title, but not for a figure's legend.
    figure.suptitle(" \n ", fontsize=16)
    handles = figure.axes[0].get_lines()
    theirs, ours = handles[: len(X264_PRESETS)], handles[len(X264_PRESETS) :]
    by_column = [handle for pair in zip_longest(ours, theirs) for handle in pair if handle]
    figure.legend(handles=by_column, loc="upper center", ncol=len(ours), frameon=False)
    return figure


def plot_speed(axes: Any, results: Record, metric: Metric, anchor: str) -> None:
    clips, speed = results["clips"], results["speed"]
    axes.axhline(0, color="#999999", linewidth=0.8)
    for family, (presets, colours, line) in FAMILIES.items():
        fps = [speed[metric.fps_key][f"{family} {preset}"] for preset in presets]
        deltas = [mean_of([*bd_rates(clips, metric, anchor, f"{family} {p}").values()]) for p in presets]
        axes.plot(fps, deltas, color=colours[1], linewidth=1.2, **line)
        for preset, x, y in zip(presets, fps, deltas, strict=True):
            # Each line rises to the right, so its upper left and lower right are free.
            # Our labels alternate between them, or neighbours would run into each other.
            side = -1 if family == "x264" or presets.index(preset) % 2 else 1
            place = {"ha": "right", "va": "bottom"} if side < 0 else {"ha": "left", "va": "top"}
            text = f"{family} {preset}\n{x:,.0f} fps, {y:+.1f}%"
            offset = {"xytext": (5 * side, -3 * side), "textcoords": "offset points"}
            axes.annotate(text, (x, y), color=colours[-1], **offset, **place)
    axes.set_xscale("log")
    axes.margins(x=0.34, y=0.17)
    use_log_x(axes)
    axes.set_title(f"{metric.name}, {metric.tuning}")
    axes.set_xlabel(f"frames a second on {speed['clip']}, {speed['size']}")
    axes.set_ylabel(f"BD-rate against {anchor}, % (mean of {len(clips)} clips)")


def draw_speed(results: Record, metrics: list[Metric], anchor: str) -> Figure:
    figure = Figure(figsize=(2 + 5 * len(metrics), 4.4), constrained_layout=True)
    for index, metric in enumerate(metrics):
        plot_speed(figure.add_subplot(1, len(metrics), index + 1), results, metric, anchor)
    figure.suptitle("Down and to the right is better", fontsize=9)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="F.json")
    parser.add_argument("folder", type=Path, help="where the files go")
    parser.add_argument("--format", choices=("svg", "png"), default="svg")
    parser.add_argument(
        "--x264-preset", choices=X264_PRESETS, default=X264_ANCHOR, help="the anchor [medium]"
    )
    args = parser.parse_args()
    results = load(args.file)
    if not results["clips"]:
        sys.exit(f"{args.file} has no curves: run measure_curves.py")

    rcParams.update(STYLE)
    anchor = f"x264 {args.x264_preset}"
    metrics = drawable_metrics(results, anchor)
    try:
        figures = {CURVE_FILES[metric]: draw_curves(results["clips"], metric) for metric in metrics}
        figures["speed"] = draw_speed(results, metrics, anchor)
        for metric in metrics:
            print_table(results, metric, anchor)
        for name, figure in figures.items():
            figure.savefig(args.folder / f"{name}.{args.format}", metadata={"Date": None})
    except KeyError as missing:
        sys.exit(f"{args.file} lacks {missing}: run measure_curves.py")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot draw: {error}")


if __name__ == "__main__":
    main()
