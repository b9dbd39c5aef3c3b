"""vpipe.transcode."""

import vpipe
from clips import ModuleTest


class Transcode(ModuleTest):
    def test_it_keeps_the_sound_and_takes_the_programs_options(self):
        source = self.clapper("in.mkv", "-c:a pcm_s16le", seconds=1)
        with self.assertLogs("vpipe", "INFO") as log:
            summary = vpipe.transcode(source, "out.mp4", size=(16, 0), stats="stats.csv", recon="recon.y4m")
        self.assertIn("converted to AAC", "".join(log.output))
        self.assertEqual((summary.frames_out, summary.encoder, len(self.stats())), (25, "gpu", 25))
        self.assertEqual(self.decode("out.mp4"), self.recon())
        self.assertEqual(len(self.recon()), 25 * 16 * 24)
        self.assert_in_sync("out.mp4", 1)

        vpipe.transcode(source, "cpu.mkv", device="cpu", audio="none", frames=5)
        self.assertEqual((self.codecs("cpu.mkv"), len(self.frame_times("cpu.mkv"))), (["h264"], 5))

    def test_mistakes_are_named(self):
        source = self.pattern("in.mp4", 2)
        self.refuses("it is the input", vpipe.transcode, source, source, error=vpipe.Error)
        self.refuses("No such file", vpipe.transcode, "gone.mp4", "out.mp4", error=vpipe.Error)
        self.refuses("even size", vpipe.transcode, source, "out.mp4", size=(15, 0))
        self.refuses("audio is one of", vpipe.transcode, source, "out.mp4", audio=False)
        self.refuses("file's name", vpipe.transcode, source, "")

    def test_tags_segments_and_damage(self):
        source = self.pattern(
            "in.mp4", 10, "32x32", "-movflags faststart -metadata location=+48.8577+002.2950/"
        )
        for options, has_location in (({}, False), ({"metadata": "all"}, True)):
            self.assertIs(vpipe.transcode(source, "out.mp4", segment=0.2, **options).complete, True)
            self.assertEqual("location" in self.describe("out-0001.mp4")["format"]["tags"], has_location)
        source.write_bytes(source.read_bytes()[:-20])
        with self.assertLogs("vpipe", "WARNING"):
            self.refuses("incomplete", vpipe.transcode, source, "out.mp4", strict=True, error=vpipe.Error)
            self.assertIs(vpipe.transcode(source, "out.mp4").complete, False)
