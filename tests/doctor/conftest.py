import importlib.util
import re
import subprocess
from pathlib import Path

import pytest
from support.programs import TOOLS, missing, require

# Compiling the canaries takes seconds, so most tests skip it.
QUICK_COMPILER = r"""
#include <string.h>
const char * hiprtcGetErrorString(int error) { return ""; }
int hiprtcGetCodeSize(void * program, size_t * size) { *size = 4; return 0; }
int hiprtcGetCode(void * program, char * code) { memcpy(code, "\177ELF", 4); return 0; }
"""


@pytest.fixture(scope="session")
def real_hip():
    if not (TOOLS / "hip/lib/libhiprtc.so").exists():
        missing("needs conda-forge's hip-runtime-amd, which `make test` installs with micromamba")
    return (TOOLS / "hip/lib").resolve()


@pytest.fixture(scope="session")
def stand_in_libraries(tmp_path_factory):
    """Builds stand-ins for HIP's runtime and compiler, each in a folder of its own name."""
    pyhip = importlib.util.find_spec("pyhip")
    if pyhip is None:
        missing("needs pyhip-interface")
    if not Path("/usr/include/hip/hip_runtime_api.h").exists():
        missing("needs libamdhip64-dev")
    bindings = Path(pyhip.origin).parent
    root = tmp_path_factory.mktemp("stand-in")
    (root / "compiler.c").write_text(QUICK_COMPILER)
    build_stand_in(root / "libamdhip64", Path(__file__).with_name("stand_in_hip.cpp"), bindings / "hip.py")
    build_stand_in(root / "libhiprtc", root / "compiler.c", bindings / "hiprtc.py")
    return root


def build_stand_in(folder, source, binding):
    """Compiles a library in which any other function that the binding looks up does nothing, and succeeds."""
    folder.mkdir()
    names = set(re.findall(r"_libhip\w*\.(hip\w+)", binding.read_text()))
    stubs = folder / "stubs.c"
    stubs.write_text("".join(f"__attribute__((weak)) int {name}() {{ return 0; }}\n" for name in names))
    options = ["-O2", "-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__"]
    library = folder / f"{folder.name}.so"
    subprocess.run([require("gcc"), *options, source, stubs, "-lstdc++", "-o", library], check=True)


@pytest.fixture
def stand_in(stand_in_libraries):
    """The variables that put pyhip on a GPU with this fault."""

    def variables(fault="", arch="gfx1151", compiler=stand_in_libraries / "libhiprtc"):
        path = f"{stand_in_libraries / 'libamdhip64'}:{compiler}"
        return {"LD_LIBRARY_PATH": path, "STAND_IN_GPU": fault, "STAND_IN_ARCH": arch}

    return variables
