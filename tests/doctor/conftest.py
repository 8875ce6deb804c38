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
    """Whatever else pyhip looks up does nothing, and succeeds."""
    pyhip = importlib.util.find_spec("pyhip") or missing("needs pyhip-interface")
    if not Path("/usr/include/hip/hip_runtime_api.h").exists():
        missing("needs libamdhip64-dev")
    root = tmp_path_factory.mktemp("stand-in")
    (root / "compiler.c").write_text(QUICK_COMPILER)
    sources = {"libamdhip64": Path(__file__).with_name("stand_in_hip.cpp"), "libhiprtc": root / "compiler.c"}
    for (library, source), module in zip(sources.items(), ("hip.py", "hiprtc.py"), strict=True):
        names = set(re.findall(r"_libhip\w*\.(hip\w+)", Path(pyhip.origin).with_name(module).read_text()))
        (root / "rest.c").write_text(
            "".join(f"__attribute__((weak)) int {n}() {{ return 0; }}\n" for n in names)
        )
        (root / library).mkdir()
        command = [
            require("gcc"),
            "-O2",
            "-shared",
            "-fPIC",
            "-D__HIP_PLATFORM_AMD__",
            source,
            root / "rest.c",
        ]
        subprocess.run([*command, "-lstdc++", "-o", root / library / f"{library}.so"], check=True)
    return root


@pytest.fixture
def stand_in(stand_in_libraries):
    """The variables that put pyhip on a GPU with this fault."""

    def variables(fault="", arch="gfx1151", compiler=stand_in_libraries / "libhiprtc"):
        path = f"{stand_in_libraries / 'libamdhip64'}:{compiler}"
        return {"LD_LIBRARY_PATH": path, "STAND_IN_GPU": fault, "STAND_IN_ARCH": arch}

    return variables
