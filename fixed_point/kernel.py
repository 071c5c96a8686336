"""The three ways in which a kernel narrows a word."""

from prism.common.compiled import helper


@helper
def saturate(number: int, bits: int) -> int:
    """The nearest number that a signed word of this width holds."""
    return max(min(number, (1 << bits - 1) - 1), -(1 << bits - 1))


@helper
def round_off(number: int, bits: int) -> int:
    """Drops low bits, rounding halves up."""
    return (number + ((1 << bits) >> 1)) >> bits


@helper
def shift_down(number: int, bits: int) -> int:
    """Drops low bits, rounding down; a negative count adds zeros."""
    return number >> bits if bits >= 0 else number << -bits
