"""vpipe-judge, on x264's streams: which decoders it asks, and that it can fail."""

from pathlib import Path

from harness import ProgramTest, program


class Judge(ProgramTest):
    def encode(self, options: str) -> None:
        source = self.pattern("in.y4m", 30, "66x50")
        self.vpipe(source, "-o out.h264 --encoder libx264 --recon recon.y4m --gop 12", options)

    def verdicts(self) -> dict[str, str]:
        lines = self.succeed(program("vpipe-judge"), "out.h264 recon.y4m").stdout.decode().splitlines()
        return dict(line.split(": ", 1) for line in lines)

    def test_openh264_judges_every_profile_without_b_slices(self) -> None:
        for profile in ("baseline", "main", "high"):
            with self.subTest(profile):
                self.encode(f"--bframes 0 --profile {profile}")
                verdicts = self.verdicts()
                self.assertEqual([verdicts["FFmpeg"], verdicts["OpenH264"]], ["30 frames exact"] * 2)

    def test_openh264_judges_a_stream_that_may_reorder_and_does_not(self) -> None:
        for frames in (1, 2):
            with self.subTest(frames):
                self.encode(f"--bframes 3 --frames {frames}")
                self.assertEqual(self.verdicts()["OpenH264"], f"{frames} frames exact")

    def test_b_slices_go_to_nvdec(self) -> None:
        self.encode("--bframes 3")
        verdicts = self.verdicts()
        self.assertEqual(verdicts["FFmpeg"], "30 frames exact")
        self.assertRegex(verdicts["OpenH264"], "^skipped.*B-slices")
        self.assertRegex(verdicts["NVDEC"], "^(30 frames exact|skipped, since .*(libnvcuvid|CUDA device))")

    def test_one_wrong_sample_fails(self) -> None:
        self.encode("--bframes 3")
        recon = bytearray(Path("recon.y4m").read_bytes())
        recon[-1] ^= 1
        Path("recon.y4m").write_bytes(recon)
        done = self.attempt(program("vpipe-judge"), "out.h264 recon.y4m")
        self.assertEqual((done.returncode, done.stderr), (1, b"frame 29 differs\n"))

    def test_a_container_is_refused(self) -> None:
        self.encode("--format mp4")
        self.assertIn(b"raw H.264", self.attempt(program("vpipe-judge"), "out.h264 recon.y4m").stderr)
