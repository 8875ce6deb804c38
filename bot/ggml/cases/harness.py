"""Reads an arm's test-backend-ops.cpp, and rewrites it so that kernels/ggml/cases can drive it."""

import re

from ...build.arms import BuiltArm
from ...errors import CannotMeasure

_LARGEST = 2**23  # bytes; ggml's has a sixteenth of that
# One that finds nothing costs only what it is for: inputs that then differ between the arms are refused.
_REWRITES = (
    (r"\bint\s+main\s*\(", "int main_of_the_harness("),
    # Seeded inputs, drawn in one order.
    (r"\bstd::random_device\b", "kerneldelta::SeededDevice"),
    (r"\bstd::launch::async\b", "std::launch::deferred"),
    (r"\bstatic void init_tensor_uniform\(", r"template <int = 0> \g<0>"),
    (r"\bstd::shuffle\(", "kerneldelta::shuffle("),
    # Where a case makes its tensors.
    (r"\bt = (::ggml_new_tensor\w*\((\w+),.*\));", r"t = kerneldelta::resized(\2, \1);"),
)


def read_harness(arm: BuiltArm, path: str) -> str:
    """Gives the rewritten source, with every line where it was."""
    file = arm.root / path
    # A pull request could link to a file of the machine, and read it in the compiler's errors.
    if not file.is_file() or not file.resolve().is_relative_to(arm.root.resolve()):
        raise CannotMeasure(f"{arm.name} has no {path}", advice="The suite's `harness` key says where it is")
    if file.stat().st_size > _LARGEST:
        raise CannotMeasure(f"{path} of {arm.name} is over the limit of {_LARGEST // 2**20} MiB")
    source = file.read_text(encoding="utf-8", errors="replace")
    for pattern, replacement in _REWRITES:
        source = re.sub(pattern, replacement, source)
    return source
