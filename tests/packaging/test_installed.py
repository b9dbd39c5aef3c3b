"""What `cmake --install` and CPack make of this build."""

import os
import re
import shutil
import unittest
from pathlib import Path

from harness import BUILD, picture_bytes, program
from users import SOURCE, UserTest

LIBRARIES = ("libvpipe.so", "libvpipe-io.so")
CUDA_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX CUDA)
find_package(vpipe REQUIRED)
add_executable(user draw_on_gpu.cu)
target_link_libraries(user PRIVATE vpipe::vpipe)
"""


class Installed(UserTest):
    def setUp(self) -> None:
        super().setUp()
        self.output("cmake --install", BUILD, "--prefix", Path("first").resolve())
        self.prefix = Path("first").rename("moved").resolve()
        self.lib = next(self.prefix.rglob("libvpipe.so")).parent
        self.find = f"-DCMAKE_PREFIX_PATH={self.prefix}"

    def build_with_pkg_config(self) -> Path:
        flags = self.output("pkg-config --cflags --libs vpipe-io", PKG_CONFIG_LIBDIR=self.lib / "pkgconfig")
        sample = shutil.copy(SOURCE / "samples/encode_c.c", ".")
        # A struct with padding could not grow safely: an old caller leaves garbage there.
        strict = "-std=c99 -Wall -Wextra -Wpedantic -Wpadded -Werror"
        self.output(os.environ.get("CC", "cc"), strict, sample, flags, "-o sample")
        return Path("sample").resolve()

    def test_programs_encode_and_the_next_release_refuses_only_the_cpp_one(self) -> None:
        cpp_user, c_user = self.build_user("cpp", self.find), self.build_with_pkg_config()
        self.assert_cpp_user_works(cpp_user)
        environment = os.environ | {"LD_LIBRARY_PATH": str(self.lib)}
        stream = self.succeed(c_user, env=environment).stdout
        Path("out.h264").write_bytes(stream)
        self.assertEqual(len(self.decode("out.h264")), 20 * picture_bytes(96, 64))

        for library in (self.lib / name for name in LIBRARIES):
            library.write_bytes(re.sub(rb"VPIPE_CXX_\d", b"VPIPE_CXX_9", library.read_bytes()))
        self.assertEqual(self.succeed(c_user, env=environment).stdout, stream)
        self.assertRegex(self.attempt(cpp_user).stderr, rb"version .VPIPE_CXX_[0-9.]+. not found")

    def test_a_project_with_no_cpp_finds_it(self) -> None:
        self.assertEqual(self.output(self.build_user("c", self.find)), "10\n")

    def test_a_cuda_file_may_include_the_headers(self) -> None:
        program("samples/draw_on_gpu")  # There is an nvcc that can.
        Path("CMakeLists.txt").write_text(CUDA_PROJECT)
        shutil.copy(SOURCE / "samples/draw_on_gpu.cu", ".")
        self.build(".", "build", self.find)
        done = self.attempt("build/user")
        self.assertRegex(done.stdout or done.stderr, rb"(?s)\A\0\0\0\x01|no CUDA device|driver|not supported")

    def test_the_gstreamer_plugin_loads_and_exports_only_its_entry_points(self) -> None:
        program("gstreamer-1.0/libgstvpipe.so")
        folder = self.lib / "gstreamer-1.0"
        listing = self.output("nm --dynamic --defined-only --just-symbols", folder / "libgstvpipe.so")
        self.assertEqual(listing.split(), ["gst_plugin_vpipe_get_desc", "gst_plugin_vpipe_register"])
        if shutil.which("gst-inspect-1.0"):
            variables = {"GST_PLUGIN_SYSTEM_PATH_1_0": folder, "GST_REGISTRY_1_0": Path("registry").resolve()}
            self.assertIn(str(folder), self.output("gst-inspect-1.0 vpipeh264enc", **variables))

    def test_vpipe_run_finds_a_library_that_nothing_else_does(self) -> None:
        program("vpipe-run")
        folder = self.lib / "vpipe/nvenc"
        printed = self.output(self.prefix / "bin/vpipe-run", "--print", LD_LIBRARY_PATH="")
        self.assertEqual(printed, f"LD_LIBRARY_PATH={folder}\n")
        (library,) = self.prefix.rglob("libnvidia-encode*")
        self.assertEqual(
            self.output("nm --dynamic --defined-only --just-symbols", library).split(),
            ["NvEncodeAPICreateInstance", "NvEncodeAPIGetMaxSupportedVersion", "vpipe_nvenc_version"],
        )
        self.assertNotRegex(self.output("readelf -d", library), "SONAME|libav|libcuda|libvpipe")

    def test_the_headers_and_libvpipe_need_neither_ffmpeg_nor_cuda(self) -> None:
        headers = list((self.prefix / "include").rglob("*.h*"))
        self.assertEqual(len(headers), len(list((SOURCE / "include").rglob("*.h*"))))
        for header in headers:
            for name in re.findall(r'#include [<"](.+?)[>"]', header.read_text()):
                self.assertRegex(name, r"^(vpipe/.+|[a-z_]+|std[a-z]+\.h)$", header)
        self.assertNotRegex(self.output("ldd", self.lib / "libvpipe.so"), "libav|libcuda|boost")

    def test_the_libraries_export_their_api_and_nothing_else(self) -> None:
        headers = "".join(path.read_text() for path in (self.prefix / "include").rglob("*.h*"))
        public_words = set(re.findall(r"\w+", headers)) - {"State"}
        exports = []
        for library in (self.lib / name for name in LIBRARIES):
            self.assertRegex(self.output("readelf -d", library), rf"SONAME.*\[{library.name}\.0\]")
            self.assertNotRegex(self.output("ldd -r", library), "undefined symbol|not found")
            listing = self.output("nm --dynamic --defined-only --demangle", library)
            exports += re.findall(r"^\w+ [^A] (?:[a-z ]+ for )?([\w:~]+)", listing, re.MULTILINE)
        self.assertIn("vpipe::Encoder::submit", exports)
        self.assertEqual(
            {name for name in exports if not name.startswith("vpipe::")},
            set(re.findall(r"VPIPE_API [\w* ]+ (vpipe_\w+)\(", headers)),
        )
        self.assertEqual(
            [name for name in exports if not public_words.issuperset(re.findall(r"\w+", name))], []
        )


class Deb(UserTest):
    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    def test_it_holds_the_program_and_the_package_and_names_what_they_need(self) -> None:
        # Told of Make, CPack would first run it in the folder that other tests are using.
        self.output("cpack -B . -D CPACK_CMAKE_GENERATOR=Ninja --config", BUILD / "CPackConfig.cmake")
        (deb,) = Path().glob("vpipe_*.deb")
        depends = self.output("dpkg-deb --field", deb, "Depends")
        for package in ("libavcodec", "libavformat", "libspdlog", "libstdc++6"):
            self.assertIn(package, depends)
        self.assertNotRegex(depends, "vpipe|cuda|nvidia|boost|-dev")
        self.assertNotIn("nvidia", self.output("dpkg-deb --info", deb, "shlibs"))

        self.output("dpkg-deb --extract", deb, "root")
        files = [str(path.relative_to("root")) for path in Path("root").rglob("*") if not path.is_dir()]
        names = {Path(file).name for file in files}
        self.assertLessEqual(
            {"vpipe.h", "libvpipe.so.0", "libvpipe-io.so", "vpipe.pc", "vpipe-config.cmake"}, names
        )
        for file in files:
            self.assertRegex(
                file,
                r"^usr/(bin/vpipe(-bench|-run)?$|(include|share/doc)/vpipe/"
                r"|lib.*/(libvpipe[^/]*\.so|pkgconfig|cmake|gstreamer-1\.0/libgstvpipe\.so$"
                r"|vpipe/nvenc/libnvidia-encode\.so\.1$))",
            )
        self.output(Path("root/usr/bin/vpipe"), self.noise(3), "-o out.mp4")
        self.assertEqual(len(self.decode("out.mp4")), 3 * picture_bytes(32, 32))
