"""Cameras whose clocks are wrong, end to end. tests/io/drift_test.cpp simulates hours of them."""

import itertools
import re

from live_harness import LiveTest, Run
from rtsp_camera import RATE, VIDEO, Camera


class Clocks(LiveTest):
    def record(self, cameras):
        """All at once, since they take their real time. Returns what is said of each."""
        runs = {
            name: Run(self, f"rtsp://127.0.0.1:{self.serve(camera)}/cam --no-reconnect -o {name}.mp4")
            for name, camera in cameras.items()
        }
        for run in runs.values():
            run.end(status=1)
        return {name: run.log() for name, run in runs.items()}

    def gaps(self, name):
        """When the hum between the beeps breaks off."""
        said = self.succeed(
            "ffmpeg -nostdin -i", name, "-vn -af silencedetect=n=0.01:d=0.01 -f null -"
        ).stderr
        return [float(start) for start in re.findall(rb"silence_start: (\S+)", said)]

    def test_a_recording_lasts_as_long_as_it_took_with_its_sound_in_sync(self):
        video, seconds = self.ffmpeg(VIDEO), 12
        faults = {
            "good": ({}, None),
            "fast-video": ({"video_clock": 10, "first_frame": 7}, "video clock runs 10 times too fast"),
            "slow-video": ({"video_clock": 0.1, "reports": True}, "video clock runs 10 times too slow"),
            "fast-stamps": ({"audio_stamps": 10}, "audio clock runs 10 times too fast"),
            "twice-the-samples": ({"audio_clock": 2}, "audio clock runs 2 times too fast"),
            "slow-audio": ({"audio_clock": 0.96}, r"audio clock runs [\d.]+% slow"),
            "reported-audio": ({"audio_clock": 1.04, "reports": True}, None),
        }
        said = self.record({name: Camera(video, seconds, **fault) for name, (fault, _) in faults.items()})
        for name, (fault, words) in faults.items():
            with self.subTest(name):
                self.assertRegex(said[name], words) if words else self.assertNotIn("clock", said[name])
                times = self.frame_times(f"{name}.mp4")
                taken = seconds - (1 if "first_frame" in fault else 0)
                self.assertAlmostEqual(times[-1], taken, delta=0.4)
                flashes, beeps = self.claps(f"{name}.mp4")
                self.assertAlmostEqual(beeps[-1], flashes[-1], delta=0.15, msg=(flashes, beeps))
                self.assertEqual([gap for gap in self.gaps(f"{name}.mp4") if 1 < gap < taken - 0.5], [])
                if "video_clock" not in fault:
                    self.assertEqual({round(b - a, 3) for a, b in itertools.pairwise(times[2:])}, {1 / RATE})

    def test_it_takes_the_audio_that_decodes_and_names_the_other_tracks(self):
        tracks = ("video", "unknown audio", "audio", "data")
        said = self.record({"a": Camera(self.ffmpeg(VIDEO), 2, tracks=tracks)})["a"]
        self.assertEqual(
            re.findall("left out of the live output: (.*)", said),
            ["audio track 1 (in an unknown codec), data track 3"],
        )
        self.assert_in_sync("a.mp4", 2, within=0.06)
