"""RVL, the lossless depth format of compressedDepth.

A stream of variable-length integers repeats a count of zero pixels, a count of nonzero pixels, and
for each of those its zigzag-coded difference from the previous one. Each nibble holds three bits of
an integer, lowest first, and a continuation bit. Nibbles fill little-endian 32-bit words from the
most significant end.
"""

import numpy as np

from vil_nav.errors import SensorError
from vil_nav.geometry import Array


def decode_rvl(data: bytes, pixel_count: int) -> Array:
    """Decode `data` to uint16 [pixel_count]."""
    numbers = _decode_varints(data)
    is_difference, runs, offset, decoded_count = np.zeros(len(numbers), bool), [], 0, 0
    while decoded_count < pixel_count and offset + 2 <= len(numbers):
        zero_count, nonzero_count = numbers[offset : offset + 2].tolist()
        is_difference[offset + 2 : offset + 2 + nonzero_count] = True
        runs += [zero_count, nonzero_count]
        offset, decoded_count = (
            offset + 2 + nonzero_count,
            decoded_count + zero_count + nonzero_count,
        )
    if decoded_count != pixel_count or offset > len(numbers):
        raise SensorError("An RVL depth image is damaged.", "Check the driver, or use raw images.")
    zigzag_codes, pixels = numbers[is_difference], np.zeros(pixel_count, np.uint16)
    is_nonzero = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    pixels[is_nonzero] = np.cumsum((zigzag_codes >> 1) ^ -(zigzag_codes & 1))
    return pixels


def _decode_varints(data: bytes) -> Array:
    big_endian_bytes = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.column_stack([big_endian_bytes >> 4, big_endian_bytes & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    numbers, lengths = nibbles[ends].astype(np.int64), np.diff(ends, prepend=-1)
    unfinished_indices = np.flatnonzero(lengths > 1)
    for nibble_offset in range(1, 11):  # Eleven nibbles hold 32 bits.
        numbers[unfinished_indices] = (
            numbers[unfinished_indices] << 3 | nibbles[ends[unfinished_indices] - nibble_offset] & 7
        )
        unfinished_indices = unfinished_indices[lengths[unfinished_indices] > nibble_offset + 1]
    return numbers
