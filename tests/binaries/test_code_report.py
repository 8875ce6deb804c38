import pytest
from support import records
from support.hip_builds import build, tile

from kerneldelta.binaries import kernels
from kerneldelta.binaries.compare import compare_builds
from kerneldelta.binaries.names import family_of
from kerneldelta.judge.verdict import judge
from kerneldelta.record import Build, PlannedRunner
from kerneldelta.record.code_changes import Architecture, CodeChanges, KernelChange, Resources
from kerneldelta.report import code_summary, terminal
from kerneldelta.report.code_tables import code_tables

PLAIN = Resources(24, 16, 0, 0, 0, 0, 400, 16)


def changes_of(*names):
    listed = [KernelChange(name, family_of(name), "gfx1151", "lib.so", PLAIN, PLAIN) for name in names]
    return CodeChanges([Architecture("gfx1151", changed=len(names))], listed)


def instances(count, step):
    uses = "".join(f"template __global__ void fill<{index}>(int *);" for index in range(count))
    return f"template <int N> __global__ void fill(int * x) {{ *x = N + {step}; }}\n{uses}"


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("reduce(float*)", "reduce"),
        ("plain_c", "plain_c"),
        ("std::_Function_handler<void (), K make<Q4>(int)::'lambda'()>::_M_invoke(std::_Any_data&)", "make"),
        ("void mul_mat_q<(ggml_type)20, 64, false>(char const*, int)", "mul_mat_q"),
        ("void ns::(anonymous namespace)::k<&op(float, float), A<unsigned int> >(float*)", "ns::k"),
        ("std::enable_if<true, void>::type k<1>(int)", "k"),
    ],
)
def test_instances_share_a_family(name, family):
    assert family_of(name) == family


def test_two_thousand_changed_kernels_stay_readable_with_the_worst_first(compare_sources):
    changes = compare_sources(instances(2000, 1) + tile(8), instances(2000, 2) + tile(300), "many.co")
    assert code_summary.summary(changes).startswith(
        "2,001 of 2,001 GPU kernels changed on gfx1151; tile now spills"
    )
    families, worst, *_ = code_tables(changes)
    assert [row.texts[:3] for row in families.rows] == [
        ["tile", "gfx1151", "1"],
        ["fill", "gfx1151", "2,000"],
    ]
    assert len(worst.rows) == 4
    assert len(changes.kernels) == 2001


def test_the_limit_on_listed_kernels_hides_no_family_and_keeps_the_counts(compare_sources, monkeypatch):
    monkeypatch.setattr(kernels, "MAX_KERNELS", 5)
    changes = compare_sources(instances(20, 1) + tile(4), instances(20, 2), "some.co")
    assert len(changes.kernels) == 5
    assert {kernel.family for kernel in changes.kernels} == {"fill", "tile"}
    assert "20 of 21 GPU kernels changed, 1 removed" in code_summary.summary(changes)
    assert changes.notes == ["5 of the 21 kernels that differ are listed"]


def test_counts_are_of_all_kernels_and_not_of_those_that_are_listed(compare_sources, monkeypatch):
    monkeypatch.setattr(kernels, "MAX_KERNELS", 2)
    base = "".join(tile(8, f"tile{index}") for index in range(4))
    head = "".join(tile(300, f"tile{index}") for index in range(4))
    changes = compare_sources(base + instances(9, 1), head + instances(9, 2), "some.co")
    assert "spills grew in 3 other kernels" in code_summary.summary(changes)
    assert [family.changed for family in changes.families if family.name == "fill"] == [9]


def test_another_compiler_s_mangling_of_the_same_name_is_no_change(tmp_path):
    source = """
        __attribute__((host, device)) inline float twice(float x) { return 2 * x; }
        template <typename T, T (*op)(T)> __global__ void apply(T * x) { *x = op(*x); }
        template <typename T, T (*op)(T)> __attribute__((noinline)) T on_host(T x) { return op(x); }
        template __global__ void apply<float, twice>(float *);
        float caller(float x) { return on_host<float, twice>(x) + 1; }
    """
    base = build(tmp_path / "base/lib.so", source, options=["-fclang-abi-compat=17"])
    head = build(tmp_path / "head/lib.so", source)
    assert b"IfTn" not in base.read_bytes()
    assert b"IfTn" in head.read_bytes()
    changes = compare_builds(base, head)
    assert changes.architectures == [Architecture("gfx1151", unchanged=1)]
    assert changes.binaries[0].functions == []


def test_a_narrow_terminal_cuts_no_name(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = "flash_attn_tile_with_a_long_name<128, 64, false>"
    part = records.part([], code=changes_of(f"void {name}(float*)"))
    part.builds = {"base": Build("prebuilt"), "head": Build("prebuilt")}
    drawn = terminal.render(judge(records.run(part, runners=[PlannedRunner("local", [], build_only=True)])))
    assert name in drawn
    assert "…" not in drawn


def test_nothing_is_said_of_a_build_without_binaries():
    assert code_summary.summary(CodeChanges()) == ""
    assert not any(table.rows for table in code_tables(CodeChanges()))
