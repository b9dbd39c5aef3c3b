"""Whole pipelines under gst-launch, with the emulator's faults."""

import os
import re
import subprocess
from pathlib import Path

from pipelines import LIVE, ElementTest, picture, raw_caps

PROPERTY = re.compile(r"^  ([\w-]+) *: .*\n.*flags: .*\n((?: {20}.*\n)+)", re.MULTILINE)


def properties_in(listing):
    """Each one's type, range, default and nicks."""
    return {
        name: re.sub(r'"Gst\w+"|(?<=\w) +- [A-Za-z].*', "", values).split()
        for name, values in PROPERTY.findall(listing.decode())
        if name != "name"
    }


class Launch(ElementTest):
    def launch(self, properties, frames, fault):
        source = f"gst-launch-1.0 videotestsrc num-buffers={frames} ! {raw_caps()} !"
        done = self.attempt(
            f"{source} vpipeh264enc {properties} ! filesink location=out.h264",
            env=os.environ | {"VPIPE_EMULATOR_FAULT": fault},
            stderr=subprocess.STDOUT,
        )
        return done.returncode, done.stdout.decode()

    def test_with_no_gpu_it_runs_libx264_and_says_so(self):
        status, log = self.launch("threads=2 sliced-threads=true option-string=ref=1", 8, "no_device")
        self.assertEqual(status, 0, log)
        self.assertRegex(log, "no usable GPU, so encoding with libx264.*(?s:.*)option-string has no effect")
        self.assertIn(b"x264 - core", Path("out.h264").read_bytes())
        self.assertEqual(len(self.decode("out.h264")), 8 * len(picture(0)))

    def test_a_gpu_that_fails_is_an_error_of_the_element(self):
        for fault, reason in (
            ("no_device", "no usable GPU"),
            ("out_of_memory", "memory"),
            ("failed_launch", "launch"),
        ):
            status, log = self.launch(f"{LIVE} device=cuda", 50, fault)
            self.assertGreater(status, 0, log)
            self.assertRegex(log, f"ERROR: from element .*vpipeh264enc0: .*{reason}")

    def test_it_posts_the_psnr_if_asked(self):
        source = f"gst-launch-1.0 -m videotestsrc num-buffers=3 ! {raw_caps()} !"
        for asks in (True, False):
            log = self.succeed(f"{source} vpipeh264enc psnr={str(asks).lower()} ! fakesink").stdout
            self.assertEqual(b"vpipe-psnr, psnr-y=(double)" in log, asks)

    def assert_has_properties_of(self, library, element, more):
        folder = self.succeed("pkg-config --variable=pluginsdir gstreamer-1.0").stdout.decode().strip()
        if not (plugin := Path(folder, f"libgst{library}.so")).exists():
            self.skipTest(f"{library}enc is not installed")
        listing = self.succeed(f"gst-inspect-1.0 --gst-plugin-load={plugin} {library}enc").stdout
        if not re.search(rb"Version +1\.2[02]\.", listing):
            self.skipTest("the properties are those of GStreamer 1.20 and 1.22")
        theirs = properties_in(listing)
        ours = properties_in(self.succeed("gst-inspect-1.0", element).stdout)
        self.assertIn("zerolatency", theirs["tune"])
        self.assertEqual(
            ours.keys() - theirs.keys(),
            {"device", "gpu-id", "peak-bitrate", "hdr", "background", "psnr", "long-term-refs", *more},
        )
        for name, values in theirs.items():
            self.assertEqual(ours.get(name), values, name)

    def test_vpipeh264enc_has_the_properties_of_x264enc(self):
        self.assert_has_properties_of("x264", "vpipeh264enc", [])

    def test_vpipeh265enc_has_the_properties_of_x265enc(self):
        self.assert_has_properties_of(
            "x265", "vpipeh265enc", ["crf", "vbv-buf-capacity", "bframes", "aud", "frame-packing"]
        )
