"""samples/webrtc_stream.py, watched by aiortc on loopback."""

import asyncio
import http.client
import importlib.util
import re
import runpy
import subprocess
import sys
import unittest
import urllib.parse
from pathlib import Path
from unittest import mock

from harness import HANG_SECONDS, ProgramTest

SAMPLE = Path(__file__).resolve().parents[2] / "samples/webrtc_stream.py"
WIDTH, HEIGHT = 64, 48


class WebRtc(ProgramTest):
    @classmethod
    def setUpClass(cls):
        if not importlib.util.find_spec("aiortc"):
            raise unittest.SkipTest("aiortc is not installed")

    def request(self, method, path, body=None, kind="application/sdp"):
        connection = http.client.HTTPConnection(self.address, timeout=HANG_SECONDS)
        self.addCleanup(connection.close)
        connection.request(method, path, body, {"Content-Type": kind})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    async def connect(self, peer):
        from aiortc import RTCSessionDescription

        receiver = peer.addTransceiver("video", "recvonly").receiver
        await peer.setLocalDescription(await peer.createOffer())
        status, answer = self.request("POST", "/offer", peer.localDescription.sdp)
        self.assertEqual(status, 200, answer)
        for description in (peer.localDescription.sdp, answer):
            self.assertEqual(set(re.findall(r"a=candidate:(?:\S+ ){4}(\S+)", description)), {"127.0.0.1"})
        await peer.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        return receiver, int(re.findall(r"a=ssrc:(\d+)", answer)[0])

    async def watch(self):
        """Twice: three frames, a PLI, and the frames up to the next key frame."""
        from aiortc import RTCConfiguration, RTCPeerConnection

        peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        try:
            receiver, source = await self.connect(peer)
            frames = [await receiver.track.recv()]
            for _ in range(2):
                frames += [await receiver.track.recv() for _ in range(3)]
                self.assertEqual(
                    [bool(frame.key_frame) for frame in frames[-4:]], [True, False, False, False]
                )
                await receiver._send_rtcp_pli(source)
                while not frames[-1].key_frame:
                    frames.append(await receiver.track.recv())
            return frames
        finally:
            await peer.close()

    def test_a_peer_decodes_the_stream_and_gets_an_idr_picture_for_each_pli(self):
        options = f"--port 0 --width {WIDTH} --height {HEIGHT} --fps 10 --bitrate 100000"
        sample = self.start(
            Path(sys.executable), SAMPLE, options, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self.address = urllib.parse.urlsplit(sample.stdout.readline().decode()).netloc
        self.assertRegex(self.address, r"^127\.0\.0\.1:\d+$")
        self.assertIn("RTCPeerConnection", self.request("GET", "/")[1])
        self.assertEqual(self.request("POST", "/offer", "", "text/plain")[0], 400)
        self.assertEqual(self.request("POST", "/offer", "no offer")[0], 400)

        with mock.patch("aioice.ice.get_host_addresses", return_value=["127.0.0.1"]):
            frames = asyncio.run(asyncio.wait_for(self.watch(), HANG_SECONDS))
        sample.kill()
        log = sample.stderr.read().decode()
        self.assertIn("the encoder gpu on cuda:0", log)

        # The key frames that it saw are the encoder's own, and all pictures are those that were drawn.
        made = [int(number) for number in re.findall(r"frame (\d+) is a key frame", log)][-3:]
        numbers = range(made[0], made[0] + len(frames))
        self.assertEqual([n for n, frame in zip(numbers, frames, strict=True) if frame.key_frame], made)
        draw = runpy.run_path(str(SAMPLE))["draw"]
        for number, frame in zip(numbers, frames, strict=True):
            shown = frame.to_ndarray(format="rgb24").astype(int)
            self.assertLess(abs(shown - draw(WIDTH, HEIGHT, number)).mean(), 4, number)
