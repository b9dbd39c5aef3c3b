"""Values and outputs' names, as people type them."""

import os
from pathlib import Path

from harness import ProgramTest


class Values(ProgramTest):
    def test_units_and_case_change_nothing(self) -> None:
        Path("in.yuv").write_bytes(self.random.randbytes(4 * 1536))
        plain = "--input-size 32x32 --input-format nv12 --input-rate 30 --bitrate 400000 --size x16"
        expected = self.vpipe("in.yuv -o - --preset fast --profile main --format ts", plain).stdout
        typed = "--input-size 32X32 --input-format NV12 --input-rate 30fps --size 16p --preset Fast"
        rest = "--profile MAIN --format .TS --encoder AUTO --decoder CPU --gpu-timeout 2min --timeout 500ms"
        self.assertEqual(self.vpipe("in.yuv -o - --bitrate 400kbps", typed, rest).stdout, expected)
        Path("a.toml").write_text('bitrate = "0.4 Mbit/s"\ndevice = "CPU"')
        done = self.succeed(self.command()[0], "in.yuv -o - --config a.toml", typed, rest)
        self.assertEqual(done.stdout, expected)

    def test_the_names_of_x264_stand_for_our_presets(self) -> None:
        source = self.pattern("in.y4m", 3, "32x32")
        others = {"ultrafast": "superfast", "fast": "veryfast faster", "slow": "slower veryslow placebo"}
        for preset, names in others.items():
            expected = self.vpipe(source, "-o - --preset", preset).stdout
            for name in names.split():
                self.assertEqual(self.vpipe(source, "-o - --preset", name).stdout, expected, name)

    def test_what_has_two_meanings_is_refused(self) -> None:
        source = self.noise(1)
        for option, reason in (
            ("--bitrate 4MB/s", "may mean bytes"),
            ("--input-rate 50i", "may mean fields"),
        ):
            self.assert_fails(reason, *self.command(), source, option, "-o out.mp4", status=2)


class Placeholders(ProgramTest):
    def test_an_unknown_one_is_an_error_in_every_output(self) -> None:
        command = (*self.command(), self.noise(1))
        for name in ("{stem}.mp4", "{Name}.mp4", "{}.mp4", "{date}/{name}.mp4", "{name}_{n:03d}.mp4"):
            self.assert_fails("unknown placeholder", *command, "-o", name, status=2)
        for option in ("-o", "--stats", "--summary", "--recon", "--report", "--trace", "--metrics"):
            self.assert_fails(r"placeholder \{id\}", *command, "-o a.mp4", option, "{id}.ts", status=2)
        self.assert_fails("unknown placeholder", *command, "--realtime -o {camera}.mp4", status=2)
        self.assert_fails("takes no", *command, "-o a.mp4 --metrics {name}.prom", status=2)
        self.assertEqual(os.listdir(), ["noise.y4m"])

    def test_braces_can_still_be_text(self) -> None:
        Path("{imdb-1}").mkdir()
        self.noise(1).rename("{x}.y4m")
        self.vpipe("{x}.y4m -o {imdb-1}/{name}.mp4 -o {{name}}-{n}.mp4 -o a{b.mp4")
        self.assertEqual(set(self.files()), {"{x}.y4m", "{imdb-1}/{x}.mp4", "{name}-0.mp4", "a{b.mp4"})
