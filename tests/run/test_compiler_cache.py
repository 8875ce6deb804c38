"""The compiler's cache must never give head an object that base's source made."""

import os
import subprocess
from pathlib import Path

import pytest
from support.programs import require

from kerneldelta.build.cache import Cache
from kerneldelta.build.compiler_cache import CompilerCache
from kerneldelta.progress import Progress

FOR_THE_HOST = '#ifndef __CUDA_ARCH__\nconst char * which() { return "made from ARM"; }\n#endif\n'


@pytest.mark.parametrize(
    ("command", "hits"),
    [
        ('"$CMAKE_CUDA_COMPILER_LAUNCHER" "$NVCC" -MD -MF a.d -c a.cu -o a.o', 1),
        ("nvcc -c a.cu -o a.o", 1),
        ("nvcc -c a.cu", 0),
    ],
)
def test_an_edit_that_nvcc_s_preprocessor_hides_is_compiled(tmp_path, monkeypatch, command, hits):
    require("ccache")
    monkeypatch.setenv("NVCC", nvcc := require("nvcc"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(nvcc).parent}")
    cache = CompilerCache(Cache(1, Progress()), trusted=True, beyond_cmake=True)
    for place, arm in enumerate(("base", "head", "head")):
        checkout = tmp_path / str(place)
        checkout.mkdir()
        (checkout / "a.cu").write_text(FOR_THE_HOST.replace("ARM", arm))
        os.utime(checkout / "a.cu", (0, 0))  # ccache distrusts a file that is brand new
        variables = cache.variables(checkout, {}, is_baseline=arm == "base", sandboxed=False)
        env = os.environ | variables | cache.through_path({})
        subprocess.run(command, shell=True, cwd=checkout, env=env, check=True)
        assert f"made from {arm}".encode() in (checkout / "a.o").read_bytes()
    counts = subprocess.run(["ccache", "--print-stats"], env=env, capture_output=True, text=True, check=True)
    assert f"direct_cache_hit\t{hits}\n" in counts.stdout
