"""Streams as broadcasters and DVD authors make them, which FFmpeg cannot write: with pulldown and captions."""

import itertools
import re
from collections.abc import Iterator, Sequence

START = b"\0\0\1"


def mpeg2_pictures(stream: bytes) -> Iterator[tuple[int, int]]:
    """Where each picture starts, and its number in display order."""
    count = first = 0
    for found in re.finditer(b"\0\0\1[\0\xb8]", stream):
        if found[0][3] != 0:
            first = count
        else:
            yield found.start(), first + (int.from_bytes(stream[found.end() : found.end() + 2], "big") >> 6)
            count += 1


def top_field_first(fields: Sequence[int]) -> list[bool]:
    return [before % 2 == 0 for before in itertools.accumulate(fields, initial=0)]


def mpeg2_pulldown(stream: bytes, fields: Sequence[int]) -> bytes:
    """Each frame lasts that many fields: 2 or 3; or 2, 4 or 6 in a sequence that stays progressive."""
    data, is_progressive, tops = bytearray(stream), 3 not in fields, top_field_first(fields)
    for found in re.finditer(b"\0\0\1\xb5[\x10-\x1f]", stream):
        data[found.end()] &= 0xFF if is_progressive else ~8
    for start, number in mpeg2_pictures(stream):
        flags = stream.index(START + b"\xb5", start) + 7
        top = fields[number] == 6 if is_progressive else tops[number]
        data[flags] = data[flags] & ~0x82 | 0x80 * top | 2 * (fields[number] > 2)
    return bytes(data)


def h264_pulldown(stream: bytes, fields: Sequence[int]) -> bytes:
    """The stream has no B-frames, and libx264 wrote it with pic-struct=1."""
    frames = zip(fields, top_field_first(fields), strict=False)

    def timing(_: re.Match[bytes]) -> bytes:
        count, top = next(frames)
        pic_struct = 2 * count - top  # Table D-1
        return START + bytes([6, 1, 1, pic_struct << 4 | (2 if count == 2 else 1)])

    return re.sub(b"\0\0\1\6\1\1.", timing, stream, flags=re.DOTALL)


def mpeg2_captions(stream: bytes, captions: Sequence[bytes]) -> bytes:
    """Each frame gets its triplets, in A/53's user data."""
    for start, number in reversed(list(mpeg2_pictures(stream))):
        at, triplets = stream.index(START + b"\1", start), captions[number]
        data = START + b"\xb2GA94\3" + bytes([0x40 | len(triplets) // 3, 0xFF]) + triplets + b"\xff"
        stream = stream[:at] + data * bool(triplets) + stream[at:]
    return stream


def sei_messages(packet: bytes) -> Iterator[tuple[int, bytes]]:
    """Of an Annex B packet, each with its type."""
    for unit in packet.split(START)[1:]:
        rest = unit[1:].replace(b"\0\0\3", b"\0\0").rstrip(b"\0") if unit[0] & 31 == 6 else b""
        while len(rest) > 1:
            kind, lengthy = rest[0], len(rest) - 1 - len(rest[1:].lstrip(b"\xff"))
            start, size = lengthy + 2, 255 * lengthy + rest[lengthy + 1]
            yield kind, rest[start : start + size]
            rest = rest[start + size :]


def triplets_in(packet: bytes) -> bytes:
    """The captions of an Annex B packet. A message that is not as A/53 says is an error."""
    triplets = b""
    for payload in (payload for kind, payload in sei_messages(packet) if kind == 4):
        head = b"\xb5\0\x31GA94\3" + bytes([0xC0 | (len(payload) - 11) // 3, 0xFF])
        if not (payload.startswith(head) and payload.endswith(b"\xff") and len(payload) % 3 == 2):
            raise ValueError(f"{payload!r} is no caption message")
        triplets += payload[10:-1]
    return triplets
