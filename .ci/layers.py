"""layers.py [ROOT]: checks that each folder includes only those listed before it, and that none is crowded."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PUBLIC = ["include/vpipe/c", "include/vpipe"]
LIBRARY = """
    src/base src/profile src/image src/lookahead src/plan src/rate src/pipeline src/cpu src/analysis
    src/stencil src/nal src/h264 src/hevc
    gpu/platform/cuda gpu/platform/emulator gpu/platform/emulator/include gpu/platform gpu/platform/none
    gpu/runtime gpu/warp gpu/preprocess gpu/lookahead gpu/ratecontrol gpu/cabac gpu/backend
    gpu/h264/common gpu/h264/entropy gpu/h264/transform gpu/h264/motion gpu/h264/residual gpu/h264/intra
    gpu/h264/filter gpu/h264 gpu/h264/none
    gpu/hevc/common gpu/hevc/transform gpu/hevc/motion gpu/hevc/residual gpu/hevc/intra gpu/hevc/filter
    gpu/hevc/entropy gpu/hevc gpu/hevc/none gpu/analysis gpu/stencil src/api
"""
IO = """
    io/base io/files io/extras io/demux io/decode io/read io/mux io/write io/codec io/report
    io/live io/sync io/capture io/publish io/run io/batch
"""
PUBLIC_IO = [*PUBLIC, "include/vpipe/io"]
NVENC = ["bindings/nvenc/api", "bindings/nvenc/session", "bindings/nvenc"]
TOOLS = ["tools/common", "tools/common/arguments"]

# In each stack, a folder may include itself and the folders before it.
STACKS = [
    PUBLIC + LIBRARY.split(),
    PUBLIC_IO + IO.split(),
    [*PUBLIC_IO, "bindings/c"],
    [*PUBLIC_IO, "bindings/python"],
    [*PUBLIC_IO, "bindings/gstreamer"],
    # NVENC's API needs src/base to tell a wild pointer, and to write the bits of its SEI.
    [*PUBLIC, "src/base", *NVENC],
    [*PUBLIC_IO, "samples"],
    [*PUBLIC_IO, *TOOLS, "tools/cli"],
    # The benchmark calls CUDA itself, through the library's owners.
    [*PUBLIC_IO, "gpu/platform", "gpu/runtime", *NVENC, *TOOLS, "tools/bench", "tools/bench/experiments"],
]
CODECS = ["h264", "hevc"]
MOST_FILES = 30

INCLUDE = re.compile(r'^\s*#\s*include ["<](.+?)[">]', re.MULTILINE)
SOURCE_SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp"}


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)


def allowed_folders(folder: str) -> list[str]:
    """Empty for a folder that is in no stack. Only src/api and a codec's own folders may include that codec."""
    stack = next((stack for stack in STACKS if folder in stack), None)
    if stack is None:
        return []
    foreign = set() if folder == "src/api" else set(CODECS) - set(folder.split("/"))
    return [below for below in stack[: stack.index(folder) + 1] if foreign.isdisjoint(below.split("/"))]


def include_faults(root: Path, source: str, files: set[str]) -> Iterator[str]:
    folder = folder_of(source)
    allowed = allowed_folders(folder)
    if not allowed:
        yield f"{source}: {folder} has no place among the layers of .ci/layers.py"
        return
    for name in INCLUDE.findall((root / source).read_text()):
        header = next((path for path in (name, f"include/{name}") if path in files), None)
        if header and folder_of(header) not in allowed:
            yield f"{source}: {folder} may not include {header}"
        # A sample is copied out of the repository, so it names its neighbours alone.
        if not header and folder != "samples" and (".." in name or f"{folder}/{name}" in files):
            yield f"{source}: name {name} from the repository's root"


def faults(root: Path) -> Iterator[str]:
    listing = ["git", "-C", str(root), "ls-files", "--cached", "--others", "--exclude-standard"]
    files = {
        path for path in subprocess.check_output(listing, text=True).splitlines() if (root / path).exists()
    }
    for source in sorted(files):
        if PurePosixPath(source).suffix in SOURCE_SUFFIXES and not source.startswith("tests/"):
            yield from include_faults(root, source, files)
    for folder, count in Counter(map(folder_of, files)).items():
        if count > MOST_FILES:
            yield f"{folder} has {count} files, and may have {MOST_FILES}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1])) or None)
