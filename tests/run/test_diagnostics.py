import pytest

from kerneldelta.build.diagnostics import read_log


@pytest.mark.parametrize(
    "printed",
    [
        "CHECKOUT/src/ggml-cuda/template-instances/../mmq.cuh",
        "../src/ggml-cuda/template-instances/../mmq.cuh",
        "CHECKOUT/src/ggml-hip/../ggml-cuda/./mmq.cuh",
        r"..\src\ggml-cuda\template-instances\..\mmq.cuh",
    ],
)
def test_an_error_names_its_file_as_the_repository_does(tmp_path, printed):
    log = tmp_path / "build.log"
    log.write_text(printed.replace("CHECKOUT", str(tmp_path)) + ":12:3: error: no member named 'load'\n")
    assert [each.path for each in read_log(log, tmp_path).diagnostics] == ["src/ggml-cuda/mmq.cuh"]
