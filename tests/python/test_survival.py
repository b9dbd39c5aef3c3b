"""What must neither hang nor crash. Each case has a process of its own."""

import os
import signal
import subprocess
import textwrap
import time

from clips import ModuleTest
from harness import HANG_SECONDS

START = """
import gc, itertools, os, threading, time, weakref
import vpipe
from clips import clip, joined, stream
frames = clip()

def busy(**options):
    encoder = vpipe.Encoder(48, 32, 24, preset="fast", encoder="gpu", **options)
    for frame in frames:
        encoder.submit(frame.copy())
    return encoder

def until(condition):
    while not condition():
        time.sleep(0.005)
"""


class Survival(ModuleTest):
    def runs(self, text, start=START, **options):
        done = self.succeed(*self.script(start + textwrap.dedent(text)), **options)
        self.assertEqual(done.stdout, b"")
        return done.stderr.decode()

    def survives(self, text, start=START):
        self.assertEqual(self.runs(text, start), "")

    def test_importing_starts_no_thread_and_no_driver(self):
        text = """
            import os, sys
            os.environ["OPENBLAS_NUM_THREADS"] = "1"  # FFmpeg's libraries may load it.
            import vpipe
            assert len(os.listdir("/proc/self/task")) == 1
            assert "numpy" not in sys.modules
            assert "/dev/nvidia" not in open("/proc/self/maps").read()
        """
        self.survives(text, start="")

    def test_with_no_gpu_it_falls_back_and_says_so_once(self):
        text = """
            for _ in range(2):
                assert vpipe.write_video("out.mp4", frames).device == "cpu"
        """
        hidden = {**os.environ, "VPIPE_EMULATOR_FAULT": "no_device", "CUDA_VISIBLE_DEVICES": ""}
        self.assertRegex(self.runs(text, env=hidden), r"\Avpipe: no usable GPU, so encoding with lib.*\n\Z")
        self.assertEqual(len(self.rgb("out.mp4")), 6)

    def test_a_tensor_dropped_or_overwritten_after_submit(self):
        self.survives("""
            encoder = vpipe.Encoder(48, 32, 24, preset="fast")
            for frame in frames:
                copy = frame.copy()
                encoder.submit(copy)
                copy[...] = 0
                copy = weakref.ref(copy)
                assert copy() is None
            encoder.finish()
            assert joined(encoder) == stream(frames)
        """)

    def test_collection_on_other_threads(self):
        self.survives("""
            held = [busy(), busy(callback=id)]
            thread = threading.Thread(target=held.clear)
            thread.start()
            thread.join()

            class Owner:
                def on_packet(self, packet):
                    pass

            owner = Owner()
            owner.encoder = busy(callback=owner.on_packet)
            owner.encoder.flush()
            owner = weakref.ref(owner)
            until(lambda: gc.collect() is None or owner() is None)

            for last_act in (held.clear, lambda: held.pop().close()):
                alone = threading.Event()
                held.append(busy(callback=lambda packet: alone.wait() and last_act()))
                held[0].flush()
                gone = weakref.ref(held[0])
                alone.set()
                until(lambda: gone() is None)
            until(lambda: threading.active_count() == 1)
        """)

    def test_exit_with_frames_in_flight(self):
        self.survives("""
            kept = [busy(), busy(callback=id), busy(callback=lambda packet: time.sleep(1000))]
            for encoder in kept:
                encoder.flush()
            def forever():
                vpipe.write_video("out.mp4", itertools.cycle(frames), preset="fast")
            threading.Thread(target=forever, daemon=True).start()
            until(lambda: any(name.startswith(".vpipe") for name in os.listdir()))
            time.sleep(0.2)
        """)
        self.assertEqual(os.listdir(), ["script.py"])

    def test_a_callback_that_raises(self):
        self.survives("""
            import unittest
            raises = unittest.TestCase().assertRaises
            other = busy()
            with raises(ZeroDivisionError), busy(callback=lambda packet: 1 / 0):
                pass
            encoder = busy(callback=lambda packet: sys.exit())
            with raises(SystemExit):
                while True:
                    encoder.submit(frames[0])
            encoder.close()
            other.finish()
            assert joined(other) == stream(frames)
        """)

    def test_use_after_fork_is_an_error(self):
        self.survives("""
            import unittest, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            encoder, other = busy(), busy(callback=id)
            if os.fork() == 0:
                for call in (encoder.poll, other.wait, lambda: encoder.submit(frames[0]), busy):
                    unittest.TestCase().assertRaisesRegex(vpipe.Error, "fork", call)
                encoder.close()
                del encoder
                sys.exit()
            assert os.wait()[1] == 0
            encoder.finish()
            assert joined(encoder) == stream(frames)
        """)

    def test_a_writer_that_an_uncaught_exception_cuts_short_replaces_no_video(self):
        self.survives("""
            import logging
            logging.getLogger("vpipe").setLevel("ERROR")
            open("one.mp4", "w").write("earlier")
            one = vpipe.VideoWriter("one.mp4", preset="fast")
            one.extend(frames[:2])
            sys.excepthook = lambda *_: sys.exit(0)
            raise RuntimeError
        """)
        self.assertEqual((self.files()["one.mp4"], len(self.rgb("one.part.mp4"))), (b"earlier", 2))

    def test_writers_outlast_a_fork_and_are_closed_at_exit(self):
        self.survives("""
            import unittest, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            one = vpipe.VideoWriter("one.mp4", preset="fast")
            two = vpipe.BatchWriter(["0.mp4", "1.mp4"], preset="fast")
            def append():
                yield lambda: one.append(frames[0])
                yield lambda: two.append(frames[:2])
            [call() for call in append()]
            if os.fork() == 0:
                for call in append():
                    unittest.TestCase().assertRaisesRegex(vpipe.Error, "fork", call)
                del one, two
                sys.exit()
            assert os.wait()[1] == 0
            [call() for call in append()]
        """)
        self.assertEqual([len(self.rgb(name)) for name in ("one.mp4", "0.mp4", "1.mp4")], [2, 2, 2])

    def test_ctrl_c(self):
        os.mkfifo("silent.y4m")
        text = """
            import numpy as np
            stuck = threading.Event()
            blocked = busy(callback=lambda packet: stuck.wait(), low_latency=True)
            blocked.flush()
            endless = np.broadcast_to(frames[0], (10**9, 32, 48, 3))
            pipe = open("silent.y4m", "r+b", buffering=0)
            pipe.write(b"YUV4MPEG2 W16 H16 F25:1\\n" + (b"FRAME\\n" + bytes(384)) * 100)
            for call in (
                vpipe.Encoder(48, 32).receive,
                blocked.wait,
                lambda: [blocked.submit(frame) for frame in endless],
                lambda: vpipe.write_video("out.mp4", endless, preset="fast"),
                lambda: vpipe.write_videos(["0.mp4", "1.mp4"], [endless] * 2, preset="fast"),
                lambda: vpipe.analyze(endless),
                lambda: vpipe.transcode("silent.y4m", "out.mp4", preset="fast"),
            ):
                try:
                    print("waiting", flush=True)
                    call()
                    sys.exit("it returned")
                except KeyboardInterrupt:
                    pass
            stuck.set()
        """
        handler = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        process = self.start(*self.script(handler + START + textwrap.dedent(text)), stdout=subprocess.PIPE)
        for _ in process.stdout:
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(HANG_SECONDS), 0)
        self.assertEqual(sorted(os.listdir()), ["script.py", "silent.y4m"])
