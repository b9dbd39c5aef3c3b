"""An RTSP camera with H.264 and G.711, whose clocks may be wrong. It flashes and beeps once a second."""

import math
import re
import struct
import time
from dataclasses import dataclass

RATE = 25
SAMPLES = 160  # In a packet.
TRACKS = {
    "video": "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\n",
    "audio": "m=audio 0 RTP/AVP 0\r\n",
    "unknown audio": "m=audio 0 RTP/AVP 97\r\na=rtpmap:97 X-SECRET/8000\r\n",
    "data": "m=application 0 RTP/AVP 107\r\na=rtpmap:107 vnd.onvif.metadata/90000\r\n",
}
# One second of the video, for FFmpeg to make.
VIDEO = (
    f"-f lavfi -i color=size=32x32:rate={RATE}:duration=1,geq=lum=255*between(N\\,10\\,12):cb=128:cr=128 "
    "-c:v libx264 -tune zerolatency -threads 1 -sc_threshold 0 -aud 1 -f h264 -"
)


def mu_law(value):
    """ITU-T G.711, from -1 to 1."""
    biased = int(abs(value) * 32000) + 132
    exponent = biased.bit_length() - 8
    return ~((value < 0) << 7 | exponent << 4 | biased >> (exponent + 3) & 15) & 255


@dataclass
class Camera:
    video: bytes  # What VIDEO makes.
    seconds: float
    video_clock: float = 1
    audio_clock: float = 1  # Of its samples, and so of its timestamps.
    audio_stamps: float = 1  # Against its samples.
    first_frame: int = 0
    reports: bool = False  # Whether RTCP tells the true time once a second.
    tracks: tuple[str, ...] = ("video", "audio")

    def __call__(self, link, _number):
        """Serves one client, and hangs up."""
        self.answer_until_play(link)
        began, counts = time.monotonic() - self.first_frame / RATE, {}
        for when, track, stamp, payloads in sorted(self.events(), key=lambda event: event[0]):
            if when < self.first_frame / RATE:
                continue
            time.sleep(max(0, began + when - time.monotonic()))
            number = self.tracks.index(track)
            stamp = round(stamp + 10**6) % 2**32
            if not payloads:
                report = struct.pack(
                    ">BBHIQIII", 128, 200, 6, number, int((when + 3.9e9) * 2**32), stamp, 0, 0
                )
                link.sendall(struct.pack(">cBH", b"$", 2 * number + 1, len(report)) + report)
            for left, payload in enumerate(payloads, 1 - len(payloads)):
                counts[track] = counts.get(track, 0) + 1
                kind = 0 if track == "audio" else 96 | (left == 0) << 7
                packet = struct.pack(">BBHII", 128, kind, counts[track] % 2**16, stamp, number) + payload
                link.sendall(struct.pack(">cBH", b"$", 2 * number, len(packet)) + packet)

    def answer_until_play(self, link):
        media = "".join(f"{TRACKS[track]}a=control:{n}\r\n" for n, track in enumerate(self.tracks))
        for request in iter(lambda: link.recv(4096).decode(), ""):
            body = f"v=0\r\nt=0 0\r\n{media}" if request.startswith("DESCRIBE") else ""
            repeated = "".join(re.findall(r"(?:CSeq|Transport): .*\n", request))
            head = f"RTSP/1.0 200 OK\r\n{repeated}Session: 1\r\nContent-Length: {len(body)}\r\n\r\n"
            link.sendall((head + body).encode())
            if request.startswith("PLAY"):
                return

    def events(self):
        """When each packet is sent, its track, its timestamp and its payloads, of which a report has none."""
        frames = re.split(b"\0*\0\0\1\x09.", self.video, flags=re.DOTALL)[1:]
        sample_rate = 8000 * self.audio_clock
        for second in range(int(self.seconds) + 1) if self.reports else ():
            yield second, "video", second * 90_000 * self.video_clock, []
            yield second, "audio", second * sample_rate * self.audio_stamps, []
        for n in range(int(self.seconds * RATE)):
            units = re.split(b"\0*\0\0\1", frames[n % RATE])[1:]
            yield n / RATE, "video", n / RATE * 90_000 * self.video_clock, units
        for first in range(0, int(self.seconds * sample_rate), SAMPLES):
            times = (n / sample_rate for n in range(first, first + SAMPLES))
            # A hum between the beeps shows up any gap.
            sound = bytes(mu_law(math.sin(2000 * t) * (0.5 if 0.4 <= t % 1 < 0.52 else 0.04)) for t in times)
            yield first / sample_rate, "audio", first * self.audio_stamps, [sound]
