"""Videos whose frames show their own numbers, so that a test can tell which were kept."""

import json
from pathlib import Path

from harness import ProgramTest

BITS = 12
CELL = 8
WIDTH, HEIGHT = BITS * CELL, 32


class Numbered(ProgramTest):
    def numbered(self, name: str, frames: int, options: str = "", cuts: tuple[int, ...] = ()) -> str:
        """30 fps. The number is in the top rows, and the rest is noise that changes at each of `cuts`."""
        rows = 160 if cuts else HEIGHT
        video = [f"YUV4MPEG2 W{WIDTH} H{rows} F30:1 Ip C420mpeg2\n".encode()]
        scene = bytes(WIDTH * (rows - CELL))
        for number in range(frames):
            if cuts and number in (0, *cuts):
                scene = self.random.randbytes(len(scene))
            bars = b"".join(bytes([200 if number >> bit & 1 else 40]) * CELL for bit in range(BITS))
            video += [b"FRAME\n", bars * CELL, scene, b"\x80" * (WIDTH * rows // 2)]
        self.succeed("ffmpeg -v error -y -i -", options, name, input=b"".join(video))
        return name

    def numbers(self, name: object, graph: str = "null") -> list[int]:
        cells = f"{graph},crop=iw:{CELL // 2}:0:0,scale={BITS}:1:flags=area,format=gray"
        levels = self.ffmpeg("-xerror -i", name, "-map 0:v -vf", cells, "-vsync passthrough -f rawvideo -")
        return [
            sum((levels[at + bit] > 120) << bit for bit in range(BITS)) for at in range(0, len(levels), BITS)
        ]

    def manifest(self, name: str = "m.jsonl") -> list[dict]:
        return [json.loads(line) for line in Path(name).read_text().splitlines()]
