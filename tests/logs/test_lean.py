"""With one log a side, the headline says which way the rows lean."""

import pytest


def write_log(path, times):
    rows = [
        f"  MUL_MAT(type_a=q4_0,m=4096,n={n},k=4096):  1000 runs - {time:.2f} us/run - 1.17 TFLOPS\n"
        for n, time in enumerate(times)
    ]
    path.write_text("Backend 1/1: ROCm0\n" + "".join(rows))
    return path


@pytest.mark.parametrize(
    ("times", "title"),
    [
        ([98] * 9, "✅ Leaning faster: 9 of 9 shapes gain; +2.0% on average, and all within ±5%"),
        ([102] * 9, "✅ Leaning slower: 9 of 9 shapes lose; −2.0% on average, and all within ±5%"),
        ([104] * 9, "🟡 Inconclusive: 9 of 9 shapes lose, by 3.8% on average"),
        ([100.5] * 9, "✅ Same: 9 shapes within ±5%; 0 up and 9 down"),
        ([98, 101, 97] * 3, "✅ Same: 9 shapes within ±5%; 6 up and 3 down"),
    ],
)
def test_the_headline_gives_the_lean(kd, tmp_path, times, title):
    base = write_log(tmp_path / "base.log", [100] * 9)
    result = kd("compare", base, write_log(tmp_path / "head.log", times), "--format", "markdown")
    assert result.out.startswith(f"**{title}**")
    assert result.code == 0
