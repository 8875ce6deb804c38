"""Tells whether some bytes of x86 code run from their start to their end, with no call or jump."""

import re


def _one_of(values: list[int]) -> bytes:
    return b"[" + b"".join(b"\\x%02x" % value for value in values) + b"]"


def _operand() -> bytes:
    """A ModRM byte, with the SIB byte and the displacement that it asks for."""
    forms = [rb"[\xc0-\xff]"]
    for mode, displacement in ((0, 0), (1, 1), (2, 4)):
        first_bytes = range(mode << 6, (mode + 1) << 6)
        with_index = _one_of([byte for byte in first_bytes if byte & 7 == 4])
        if mode == 0:  # here a base of 5 means a displacement of four bytes instead
            forms.append(_one_of([byte for byte in first_bytes if byte & 7 == 5]) + b"....")
            forms.append(with_index + _one_of(list(range(5, 256, 8))) + b"....")
        forms.append(with_index + b"." * (1 + displacement))
        forms.append(_one_of(list(first_bytes)) + b"." * displacement)
    return b"(?>" + b"|".join(forms) + b")"


_OPERAND = _operand()
# Those with which compilers set up a call's arguments. Any other counts as a branch.
_INSTRUCTIONS = (
    rb"[\x01\x03\x29\x2b\x31\x63\x88-\x8b\x8d]" + _OPERAND,  # add, sub, xor, mov, lea
    rb"\x0f[\x10\x11\x28\x29\x40-\x4f\x57\x5a\xb6\xb7\xbe\xbf\xef]" + _OPERAND,  # SSE, cmov, widening
    rb"\xc5.[\x10\x11\x28\x29\x57\x5a\xef]" + _OPERAND,  # the same in AVX
    rb"[\x83\xc1\xc6]" + _OPERAND + b".",
    rb"\xc7" + _OPERAND + b"....",
    rb"[\x68\xb8-\xbf]....",
    rb"[\x6a\xb0].",
    rb"[\x50-\x5f]|\xc5\xf8\x77",  # push, pop, vzeroupper
)
_STRAIGHT = re.compile(rb"(?:[\x66\xf2\xf3]?[\x40-\x4f]?(?:" + b"|".join(_INSTRUCTIONS) + b"))*+", re.DOTALL)


def is_straight(code: bytes) -> bool:
    return _STRAIGHT.fullmatch(code) is not None
