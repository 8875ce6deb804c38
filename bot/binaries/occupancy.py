"""The most waves that a kernel's vector registers let one SIMD hold."""

import re

# By architecture: a lane's registers, the step in which they are handed out, and the most waves.
# From gfx10 on these are for waves of 32 lanes; one of 64 has half the registers and half the step.
_REGISTER_FILES = {
    r"gfx(8\d\d|90[024689c]|9-generic)": (256, 4, 10),
    r"gfx(90a|94[012]|950|9-4-generic)": (512, 8, 8),
    r"gfx(101\d|10-1-generic)": (1024, 8, 20),
    r"gfx(110[01]|1151|120[01])": (1536, 24, 16),
    r"gfx(103\d|110[23]|115[023]|10-3-generic)": (1024, 16, 16),
}


def occupancy(arch: str, vgprs: int, wave_size: int) -> int | None:
    """Returns the most waves that one SIMD can hold, or None for an unknown architecture."""
    processor = arch.partition(":")[0]
    for pattern, (registers, step, most_waves) in _REGISTER_FILES.items():
        if not re.fullmatch(pattern, processor):
            continue
        if registers > 512 and wave_size == 64:
            registers //= 2
            step //= 2
        steps_needed = (max(vgprs, 1) + step - 1) // step
        waves = registers // (steps_needed * step)
        return max(1, min(most_waves, waves))
    return None
