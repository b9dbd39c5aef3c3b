"""tidy.py BUILD SOURCE...: runs clang-tidy on the sources, with the commands of that build folder.

Most of clang-tidy's time goes to the system's headers, so sources whose flags agree are pasted into one file
and share them. Were they included instead, the analyser and several checks would pass over them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

CONFIG = Path(__file__).resolve().parents[1] / ".clang-tidy"
MOST_SOURCES = 24  # More save little, and leave a core idle at the end.

# clang-format starts a declaration at namespace scope in the first column.
DECLARATION = re.compile(
    r"^(?:(?:struct|class|using|enum(?: class)?) (\w+)(?= [:{=f])|(?!namespace|using)[\w\[].*? (\w+)(?=[({\[;]| =))",
    re.MULTILINE,
)
INCLUDE = re.compile(r'#include "(.+)"')


@dataclass
class Unit:
    analysed: bool
    flags: dict[Path, list[str]]  # Of each source.
    own_names: set[str] = field(default_factory=set)
    header_names: set[str] = field(default_factory=set)

    def shared_flags(self) -> list[str]:
        return max(self.flags.values(), key=len)

    def takes(self, other: "Unit") -> bool:
        ours, theirs = set(self.shared_flags()), set(other.shared_flags())
        return (
            self.analysed == other.analysed
            # Outside the tests, different targets define the same names.
            and (ours == theirs if self.analysed else ours <= theirs or theirs <= ours)
            and len(self.flags) < MOST_SOURCES
            and self.own_names.isdisjoint(other.own_names | other.header_names)
            and self.header_names.isdisjoint(other.own_names)
        )


def declared_in(path: Path) -> set[str]:
    names = {type_name or other for type_name, other in DECLARATION.findall(path.read_text())}
    return names - {"default", "noexcept"}


def add_headers(path: Path, folders: list[Path], headers: set[Path]) -> None:
    for name in INCLUDE.findall(path.read_text()):
        header = next((folder / name for folder in [path.parent, *folders] if (folder / name).exists()), None)
        if header and header not in headers:
            headers.add(header)
            add_headers(header, folders, headers)


def unit_of(source: Path, command: str) -> Unit:
    words = shlex.split(command)
    # Warnings are the compiler's to judge, assertions are code, and the rest only keep sources apart.
    flags = [
        os.path.normpath(word) if word.startswith("-I") else word
        for word in words[1 : words.index("-o")]
        if not word.startswith(("-W", "-DNDEBUG", "-O", "-g", "-f"))
    ]
    headers: set[Path] = set()
    add_headers(source, [Path(flag[2:]) for flag in flags if flag.startswith("-I")], headers)
    header_names = {name for header in headers for name in declared_in(header)}
    # The analyser takes most of the time, and the paths of a test are followed by running it.
    analysed = not source.is_relative_to(CONFIG.parent / "tests")
    return Unit(analysed, {source: flags}, declared_in(source) - header_names, header_names)


def make_units(build: Path, sources: list[Path]) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    for wrapper in [file for file in commands if file.name.startswith("emulated_")]:
        commands[Path(INCLUDE.findall(wrapper.read_text())[0])] = commands[wrapper].replace(
            " -o ", " -x c++ -o "
        )
    units: list[Unit] = []
    loners: list[Unit] = []
    for source in sources:
        if source not in commands:
            raise SystemExit(f"no target of {build} compiles {source}")
        new = unit_of(source, commands[source])
        if "#define" in source.read_text():  # A macro would reach other sources.
            loners.append(new)
        elif unit := next((unit for unit in units if unit.takes(new)), None):
            unit.flags |= new.flags
            unit.own_names |= new.own_names
            unit.header_names |= new.header_names
        else:
            units.append(new)
    return units + loners


def movable_text(source: Path) -> str:
    """It names the headers beside it by their whole paths."""

    def resolve(include: re.Match[str]) -> str:
        header = source.parent / include[1]
        return f'#include "{header}"' if header.exists() else include[0]

    return INCLUDE.sub(resolve, source.read_text())


def findings(source: Path, flags: list[str], analysed: bool) -> str:
    checks = [] if analysed else ["--checks=-clang-analyzer-*"]
    command = ["clang-tidy-14", "--quiet", f"--config-file={CONFIG}", *checks, str(source), "--", *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return f"{source}: status {done.returncode}\n{done.stdout}" if done.returncode != 0 else ""


def check(unit: Unit, sources: list[Path]) -> str:
    """A finding counts once a source gives it alone, so a unit that fails is halved."""
    if len(sources) == 1:
        return findings(sources[0], unit.flags[sources[0]], unit.analysed)
    with tempfile.TemporaryDirectory() as folder:
        pasted = Path(folder, "unit" + sources[0].suffix)
        pasted.write_text("".join(map(movable_text, sources)))
        together = findings(pasted, unit.shared_flags(), unit.analysed)
    if not together:
        return ""
    middle = len(sources) // 2
    apart = check(unit, sources[:middle]) + check(unit, sources[middle:])
    if not apart:
        clash = next((line for line in together.splitlines() if "error: " in line), together)
        print(f"slow, since {sources[0].name} to {sources[-1].name} clash: {clash.split('error: ')[-1]}")
    return apart


def main() -> int:
    units = make_units(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]])
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.flags))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = "".join(pool.map(lambda unit: check(unit, list(unit.flags)), units))
    print(f"{reports}{len(sys.argv) - 2} sources in {len(units)} units")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
