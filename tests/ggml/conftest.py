import shutil
import subprocess

import pytest
from support.programs import llama_build


@pytest.fixture
def preloading(tmp_path):
    def build(source):
        (tmp_path / "wrong.cpp").write_text(source)
        include = f"-I{llama_build(9222)}/include"
        command = ["c++", "-shared", "-fPIC", include, "wrong.cpp", "-o", "wrong.so"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return "--head-env", f"LD_PRELOAD={tmp_path / 'wrong.so'}"

    return build


@pytest.fixture
def ggml_alone(tmp_path, monkeypatch):
    """A copy of one build's ggml, without the rest of llama.cpp."""
    build, tree = llama_build(9222), tmp_path / "ggml"
    for pattern in ("lib/libggml*", "include/gg*.h"):
        for path in build.glob(pattern):
            copy = tree / path.relative_to(build)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy, follow_symlinks=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build / "lib"))
    return tree
