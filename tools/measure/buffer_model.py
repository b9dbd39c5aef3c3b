"""The decoder's buffer that --maxrate and --bufsize describe."""

from collections.abc import Iterable
from fractions import Fraction

Packet = tuple[Fraction, int]
"""Its dts in seconds, and its size in bytes."""


def underflows(packets: Iterable[Packet], maxrate: int, bufsize: int) -> int:
    """How many packets, in coding order, were not yet whole in the buffer at their time.

    It starts nine tenths full. A late packet leaves it empty, so that one fault counts once.
    """
    count, bits, before = 0, Fraction(9 * bufsize, 10), None
    for dts, size in packets:
        if before is not None:
            bits = min(bits + (dts - before) * maxrate, Fraction(bufsize))
        count += 8 * size > bits
        bits, before = max(bits - 8 * size, Fraction(0)), dts
    return count
