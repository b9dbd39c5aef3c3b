"""Streams vpipe's H.264 to a browser over WebRTC, and answers its requests for key frames.

    pip install . 'aiortc>=1.18'
    python samples/webrtc_stream.py        # with Python 3.11 or later; open the address that it prints

The page posts an offer to /offer, and each viewer gets an encoder of its own. aiortc only cuts vpipe's
packets into RTP: nothing is decoded or encoded again. Put your own frames in `draw`; they may be tensors on
the GPU. The stream is Constrained Baseline at a constant bitrate, and the answer states level 3.1: up to
1280x720 at 30 fps.

Key frames do not come at intervals. The viewer asks for one, with a PLI or a FIR, when it cannot repair a
loss, and the next frame is then an IDR picture.

It listens on loopback, names no STUN or TURN server, and sends only to an address that has reached it first.
To serve a network, give its address there as --host; anyone on that network can then watch. On a machine with
no network at all, Chromium does not connect even to loopback.
"""

import argparse
import asyncio
import contextlib
import functools
import http.server
import ipaddress
import itertools
import logging
import threading
import time
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import aioice.ice
import av
import numpy as np
import numpy.typing as npt
import vpipe
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCRtpSender, RTCSessionDescription

PAGE = Path(__file__).with_suffix(".html")
CONNECT_SECONDS = 60
LONGEST_OFFER = 1 << 16
ENDLESS_GOP = 1 << 30

log = logging.getLogger("webrtc_stream")


def draw(width: int, height: int, number: int) -> npt.NDArray[np.uint8]:
    """Waves of colour that drift, as (H, W, 3) of RGB."""
    across = np.sin((np.arange(width)[:, None] + 2 * number) / 23 + np.arange(3))
    down = np.sin((np.arange(height)[:, None] + number) / 17 - 2 * np.arange(3))
    picture: npt.NDArray[np.uint8] = (64 + 56 * down).astype(np.uint8)[:, None] + (64 + 56 * across).astype(
        np.uint8
    )
    return picture


class EncodedTrack(MediaStreamTrack):
    """It gives aiortc packets in place of frames."""

    kind = "video"

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.options = options
        self.encoder = vpipe.Encoder(
            options.width,
            options.height,
            options.fps,
            low_latency=True,
            profile="baseline",
            gop=ENDLESS_GOP,
            bitrate=options.bitrate,
            bufsize=options.bitrate // 4,
        )
        self.start: float | None = None
        self.tick = -1  # The frame's time, in periods since the start.
        self.numbers = itertools.count()
        self.wants_key_frame = False

    def request_key_frame(self) -> None:
        self.wants_key_frame = True

    async def recv(self) -> "av.Packet[Any]":
        if self.start is None:
            self.start = time.monotonic()
        # Periods that have passed are left out, so that the viewer does not fall behind.
        self.tick = max(self.tick + 1, int((time.monotonic() - self.start) * self.options.fps))
        await asyncio.sleep(self.start + self.tick / self.options.fps - time.monotonic())
        idr, self.wants_key_frame = self.wants_key_frame, False
        return await asyncio.to_thread(self.encode, next(self.numbers), idr)

    def encode(self, number: int, idr: bool) -> "av.Packet[Any]":
        self.encoder.submit(draw(self.options.width, self.options.height, number), self.tick, idr=idr)
        coded = next(iter(self.encoder))
        if coded.keyframe:
            log.info("frame %d is a key frame of %d bytes", number, len(coded.data))
        packet: av.Packet[Any] = av.Packet(coded.data)
        packet.pts, packet.time_base = coded.pts, Fraction(1, self.options.fps)
        return packet


def without_candidates(sdp: str) -> str:
    """A browser hides its addresses behind mDNS names. Its own checks will show where it is."""
    lines = sdp.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("a=candidate", "a=end-of-candidates")))


class Viewers:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.tasks: set[asyncio.Task[None]] = set()

    async def answer(self, offer: str) -> str:
        track = await asyncio.to_thread(EncodedTrack, self.options)
        peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))  # Left out, it is a public STUN server.
        try:
            video = peer.addTransceiver(track, "sendonly")
            codecs = RTCRtpSender.getCapabilities("video").codecs
            video.setCodecPreferences([codec for codec in codecs if codec.name in ("H264", "rtx")])
            # aiortc calls this for a PLI or a FIR. It tells only its own encoders, and has no public hook.
            video.sender._send_keyframe = track.request_key_frame  # type: ignore[method-assign]
            await peer.setRemoteDescription(RTCSessionDescription(without_candidates(offer), "offer"))
            await peer.setLocalDescription(await peer.createAnswer())
        except BaseException:
            await self.part(peer, track)
            raise
        task = asyncio.create_task(self.attend(peer, track))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return peer.localDescription.sdp

    async def attend(self, peer: RTCPeerConnection, track: EncodedTrack) -> None:
        log.info("a viewer gets the encoder %s on %s", track.encoder.name, track.encoder.device)
        changed = asyncio.Event()
        peer.on("connectionstatechange", changed.set)
        try:
            while peer.connectionState not in ("failed", "closed"):
                changed.clear()
                limit = None if peer.connectionState == "connected" else CONNECT_SECONDS
                await asyncio.wait_for(changed.wait(), limit)
        except asyncio.TimeoutError:
            log.warning("a viewer did not connect")
        finally:
            await self.part(peer, track)
            log.info("a viewer left")

    async def dismiss(self) -> None:
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    async def part(self, peer: RTCPeerConnection, track: EncodedTrack) -> None:
        await peer.close()
        await asyncio.to_thread(track.encoder.close)


class Site(http.server.BaseHTTPRequestHandler):
    def __init__(self, answer: Callable[[str], str], *arguments: Any) -> None:
        self.answer = answer
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if self.path != "/":
            return self.send_error(404)
        self.reply(200, "text/html", PAGE.read_text())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        # A browser lets no other site's page post this type.
        is_offer = self.path == "/offer" and self.headers.get_content_type() == "application/sdp"
        if not (is_offer and length.isdecimal() and int(length) <= LONGEST_OFFER):
            return self.send_error(400, "post an offer to /offer, as application/sdp")
        try:
            self.reply(200, "application/sdp", self.answer(self.rfile.read(int(length)).decode()))
        except Exception as error:  # aiortc refuses an offer in many ways.
            log.exception("an offer was refused")
            self.reply(500 if isinstance(error, vpipe.Error) else 400, "text/plain", str(error))

    def reply(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())


async def serve(options: argparse.Namespace) -> None:
    if not options.host.is_unspecified:  # ICE would listen on every address but loopback.
        aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: [str(options.host)]
    viewers, loop = Viewers(options), asyncio.get_running_loop()

    def answer(offer: str) -> str:
        return asyncio.run_coroutine_threadsafe(viewers.answer(offer), loop).result()

    address = (str(options.host), options.port)
    with http.server.ThreadingHTTPServer(address, functools.partial(Site, answer)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"http://{options.host}:{server.server_port}/", flush=True)
        try:
            await asyncio.Event().wait()
        finally:
            await viewers.dismiss()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--host", type=ipaddress.IPv4Address, default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8080, help="0 takes any that is free")
    parser.add_argument("--width", type=int, default=640)
    parser.add_argument("--height", type=int, default=360)
    parser.add_argument("--fps", type=int, default=30)
    parser.add_argument("--bitrate", type=int, default=1_000_000, help="in bits a second")
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(parser.parse_args()))


if __name__ == "__main__":
    main()
