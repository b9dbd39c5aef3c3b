"""vpipe built afresh from a copy of its source. Without VPIPE_CCACHE, this takes minutes."""

import json
import re
import shutil
import sys
import unittest
from pathlib import Path

from harness import BUILD, picture_bytes
from users import HERE, SOURCE, UserTest

PYTHON_USER = """
import numpy, vpipe
vpipe.write_video("out.mp4", numpy.zeros((10, 3, 48, 64)), audio=numpy.zeros(4000), sample_rate=8000)
"""


class FromSource(UserTest):
    def setUp(self) -> None:
        super().setUp()
        self.copy = Path("copy").resolve()
        shutil.copytree(SOURCE, self.copy, symlinks=True, ignore=shutil.ignore_patterns("build*", ".*"))

    def git_url(self) -> str:
        if not shutil.which("git"):
            raise unittest.SkipTest("git is not installed")
        git = ("git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false -C", self.copy)
        for step in ("init --initial-branch main", "add .", "commit --message copy"):
            self.output(*git, step)
        return self.copy.as_uri()

    def test_pip_installs_it_from_a_git_url_in_a_clean_environment(self) -> None:
        self.output(Path(sys.executable), "-m venv clean")
        python = Path("clean/bin/python").absolute()
        if self.attempt(python, "-m pip install --retries 1 numpy").returncode != 0:
            raise unittest.SkipTest("pip has no index to install from")
        # The folder and the generator are for VPIPE_CCACHE.
        variables = {"SKBUILD_BUILD_DIR": "build", "CMAKE_GENERATOR": "Unix Makefiles", "PYTHONPATH": ""}
        variables |= {"CMAKE_ARGS": "-DVPIPE_CUDA=OFF", "CMAKE_BUILD_PARALLEL_LEVEL": "2"}
        self.output(python, "-m pip install", f"git+{self.git_url()}", **variables)
        Path("user.py").write_text(PYTHON_USER)
        self.output(python, "user.py")
        self.assertEqual(self.codecs("out.mp4"), ["h264", "aac"])
        self.assertEqual(len(self.decode("out.mp4")), 10 * picture_bytes(64, 48))
        self.assertLessEqual(
            {"py.typed", "_native.pyi"}, {path.name for path in Path("clean").glob("**/vpipe/*")}
        )
        self.output("clean/bin/vpipe", self.noise(3), "-o noise.mp4")
        self.assertEqual(len(self.decode("noise.mp4")), 3 * picture_bytes(32, 32))
        if (BUILD / "vpipe-run").exists():
            Path("load.py").write_text(
                "import ctypes; ctypes.CDLL('libnvidia-encode.so.1').vpipe_nvenc_version"
            )
            self.output("clean/bin/vpipe-run", python, "load.py")

    def test_a_git_url_gives_the_libraries_and_leaves_the_parent_alone(self) -> None:
        """This is no unity build, so it also shows that each source compiles alone."""
        options = f"-DVPIPE_URL={self.git_url()} -DVPIPE_CUDA=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        user = self.build_user("cpp", options)
        self.assert_cpp_user_works(user)

        build = user.parent
        entries = json.loads((build / "compile_commands.json").read_text())
        commands = {Path(entry["file"]).name: entry["command"] for entry in entries}
        self.assertIn("-O3", commands["schedule.cpp"])
        self.assertNotRegex(commands["user.cpp"], " -[OWfD]")
        self.assertEqual([name for name in commands if re.search("main|vpipe_(cli|bench|tools)", name)], [])
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", (build / "CMakeCache.txt").read_text())
        self.assertIn("Total Tests: 0", self.output("ctest --show-only --test-dir", build))
        self.output("cmake --install", build, "--prefix installed")
        self.assertFalse(Path("installed").exists())

    def test_libvpipe_builds_with_no_ffmpeg(self) -> None:
        options = (
            "-DVPIPE_IO=OFF -DVPIPE_CUDA=OFF -DVPIPE_EMULATOR=OFF -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"
        )
        self.build(self.copy, self.copy / "build", options)
        prefix = Path("installed").resolve()
        self.output("cmake --install", self.copy / "build", "--prefix", prefix)
        self.assertEqual([path for path in prefix.rglob("*") if path.name in ("io", "vpipe-io.pc")], [])

        find = f"-DCMAKE_PREFIX_PATH={prefix}"
        self.assertEqual(self.output(self.build_user("c", find)), "10\n")
        refusal = self.attempt("cmake -B wants-io -DMORE_COMPONENTS=io", find, "-S", HERE / "c")
        self.assertIn(b"no component 'io'", refusal.stderr)
