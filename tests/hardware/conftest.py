import ctypes
import subprocess
from pathlib import Path

import pynvml
import pytest
from support.programs import require


@pytest.fixture
def nvidia(tmp_path, monkeypatch, machine):
    """Puts the real bindings on a stand-in driver, whose card 1 is in this state."""

    def install(watts=70, reasons=0, pid=0, old_driver=False):
        library = tmp_path / "libnvidia-ml.so.1"
        source = Path(__file__).with_name("stand_in_nvml.c")
        options = ["-shared", "-fPIC", "-pthread"]
        if old_driver:
            options.append("-DOLD_DRIVER")
        subprocess.run([require("gcc"), *options, source, "-o", library], check=True)
        (tmp_path / "card").write_text(f"{watts} {reasons:x} {pid}\n")
        monkeypatch.setenv("STAND_IN_CARD", str(tmp_path / "card"))
        monkeypatch.setattr(pynvml, "nvmlLib", ctypes.CDLL(str(library)))
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})

    yield install
    (tmp_path / "card").unlink(missing_ok=True)  # which ends the driver's thread
