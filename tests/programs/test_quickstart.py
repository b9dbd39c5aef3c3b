"""Which GPUs tools/quickstart and tools/run-tests build for. CMake is real; the project and the machine are not."""

import shutil
from pathlib import Path

from harness import ProgramTest

SOURCE = Path(__file__).resolve().parents[2]
REAL_PROGRAMS = "awk bash cat cmake dirname env grep make mkdir nproc paste rm sed sh sort uname"
SYSTEM_PATHS = ("/usr/local/cuda", "/etc/nv_tegra_release", "/proc/device-tree/compatible")
CUDA_12_2 = (50, 75, 80, 86, 87, 89, 90)
CUDA_12_8 = (*CUDA_12_2, 100, 101, 120)

# It takes its options as the real one does, and writes down what it would compile for.
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(vpipe LANGUAGES NONE)
option(VPIPE_CUDA "" ON)
option(VPIPE_EMULATOR "" ON)
set(architectures none)
if(VPIPE_CUDA AND EXISTS ${CMAKE_SOURCE_DIR}/bin/nvcc)
  set(CMAKE_CUDA_ARCHITECTURES all CACHE STRING "")
  set(architectures "${CMAKE_CUDA_ARCHITECTURES}")
endif()
file(WRITE ${CMAKE_BINARY_DIR}/architectures "${architectures}")
foreach(target vpipe_cli vpipe_cli_emulated vpipe_bench)
  add_custom_target(${target} ${CMAKE_COMMAND} -E touch ${target}.built)
endforeach()
"""


class Architectures(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        for name in ("quickstart", "run-tests", "packages.sh", "architectures.sh"):
            text = (SOURCE / "tools" / name).read_text()
            for path in SYSTEM_PATHS:
                text = text.replace(path, f"{Path.cwd()}/{Path(path).name}")
            self.write_program(f"tools/{name}", text)
        shutil.copy(SOURCE / "CMakePresets.json", ".")
        Path("CMakeLists.txt").write_text(PROJECT)
        for name in ("bin/ctest", "bin/ffmpeg", "build/vpipe", "build/venv/bin/pip"):
            self.stand_in(name, "true")
        for name in REAL_PROGRAMS.split():
            Path("bin", name).symlink_to(shutil.which(name) or self.skipTest(f"{name} is not installed"))
        self.install_nvcc(CUDA_12_2)

    def write_program(self, name: str, text: str) -> None:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755)

    def stand_in(self, name: str, command: str) -> None:
        self.write_program(name, f"#!/bin/sh\n{command}\n")

    def install_nvcc(self, known: tuple[int, ...]) -> None:
        self.stand_in("bin/nvcc", f"printf 'sm_%s\\n' {' '.join(map(str, known))}")

    def install_gpus(self, capabilities: str) -> None:
        answer = f"printf '%s\\n' {capabilities}"
        self.stand_in("bin/nvidia-smi", f'if [ "$1" = -L ]; then echo "GPU 0: stand-in"; else {answer}; fi')

    def builds_for(self, script: str = "quickstart", **variables: str) -> str:
        done = self.succeed(f"tools/{script}", env={"PATH": str(Path("bin").resolve()), **variables})
        self.said = done.stdout.decode()
        return Path("build/architectures").read_text()

    def test_each_kind_of_gpu_gets_its_machine_code_once(self) -> None:
        self.install_gpus("9.0 8.6 9.0 6.1")
        self.assertEqual(self.builds_for(), "86-real;90-real")
        cache = Path("build/CMakeCache.txt").read_text()
        self.assertRegex(cache, r"CMAKE_UNITY_BUILD:\w+=ON")
        self.assertRegex(cache, r"VPIPE_TESTS:\w+=OFF")
        self.install_gpus("7.5")
        self.assertEqual(self.builds_for(), "75-real")

    def test_a_gpu_that_is_newer_than_nvcc_gets_ptx_until_nvcc_is_updated(self) -> None:
        self.install_gpus("12.0 10.3")
        self.assertEqual(self.builds_for(), "90")
        self.install_nvcc(CUDA_12_8)
        self.assertEqual(self.builds_for(), "100;120-real")

    def test_a_jetson_orin_needs_no_nvidia_smi(self) -> None:
        Path("nv_tegra_release").touch()
        Path("compatible").write_bytes(b"nvidia,p3767-0005\0nvidia,tegra234\0")
        self.assertEqual(self.builds_for(), "87-real")

    def test_a_gpu_of_unknown_capability_gets_all_architectures(self) -> None:
        self.install_gpus("'[N/A]'; exit 2")
        self.assertEqual(self.builds_for(), "all")

    def test_with_no_usable_gpu_nvcc_waits_until_there_is_one(self) -> None:
        self.assertEqual(self.builds_for(), "none")
        self.assertIn("CUDAARCHS=90", self.said)
        self.assertTrue(Path("build/vpipe_cli_emulated.built").exists())
        self.stand_in("bin/nvidia-smi", "echo 'It cannot reach the driver.'; exit 9")
        self.assertEqual(self.builds_for(), "none")
        self.install_gpus("7.0")
        self.assertEqual(self.builds_for(), "none")

        self.install_gpus("8.0")
        self.stand_in("build/vpipe", "echo would run: the GPU encoder")
        self.assertEqual(self.builds_for(), "80-real")
        self.assertNotIn("CUDAARCHS", self.said)
        self.assertTrue(Path("build/vpipe_bench.built").exists())

    def test_an_nvcc_that_is_installed_later_is_used(self) -> None:
        Path("bin/nvcc").unlink()
        self.install_gpus("9.0")
        self.assertEqual(self.builds_for(), "none")
        self.assertIn("no nvcc", self.said)
        self.install_nvcc(CUDA_12_2)
        self.assertEqual(self.builds_for(), "90-real")

    def test_what_the_user_chose_stays(self) -> None:
        self.assertEqual(self.builds_for(), "none")
        self.assertEqual(self.builds_for(CUDAARCHS="80;90"), "80;90")
        self.install_gpus("8.6")
        self.assertEqual(self.builds_for(), "80;90")

        self.succeed("bin/cmake -B build -U CMAKE_CUDA_ARCHITECTURES -DVPIPE_CUDA=OFF")
        self.assertEqual(self.builds_for(), "none")

    def test_a_change_by_hand_to_our_choice_stays(self) -> None:
        self.install_gpus("9.0")
        self.builds_for()
        self.succeed("bin/cmake -B build -DCMAKE_CUDA_ARCHITECTURES=75")
        self.assertEqual(self.builds_for(), "75")

    def test_the_tests_compile_the_kernels_even_with_no_gpu(self) -> None:
        self.assertEqual(self.builds_for(), "none")
        self.assertEqual(self.builds_for("run-tests"), "all")
        self.assertEqual(self.builds_for("run-tests", CUDAARCHS="75"), "75")
        self.assertEqual(self.builds_for(), "75")
        self.assertRegex(Path("build/CMakeCache.txt").read_text(), r"VPIPE_TESTS:\w+=ON")

    def test_the_tests_keep_the_code_that_quickstart_built(self) -> None:
        self.install_gpus("9.0")
        self.assertEqual([self.builds_for(), self.builds_for("run-tests")], ["90-real"] * 2)
