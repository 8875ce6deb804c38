import os
import shutil
import struct
import subprocess
import zlib

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from support.hip_builds import DPP_REDUCTION, SHUFFLE_REDUCTION, build, tile
from support.programs import require

from kerneldelta.binaries.compare import compare_builds
from kerneldelta.record.code_changes import CodeChanges
from kerneldelta.report import code_summary

FORMS = {
    "plain.so": [],
    "compressed.so": ["--offload-compress"],
    "plain.o": [],
    "compressed.o": ["--offload-compress"],
    "bare.co": [],
    "bundle.hipfb": [],
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Builds base and head in every form. In a library, the changed kernel is in the second bundle."""
    root = tmp_path_factory.mktemp("forms")
    for side, source in (("base", SHUFFLE_REDUCTION), ("head", DPP_REDUCTION)):
        for name, options in FORMS.items():
            sources = [tile(4), source] if name.endswith(".so") else [tile(4) + source]
            build(root / side / name, *sources, options=options)
    return root


def place(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    return folder


def assert_the_rewrite_is_found(changes):
    assert not changes.unread
    (arch,) = changes.architectures
    assert arch.name == "gfx1151"
    assert arch.changed == 1
    assert arch.unchanged == 1
    assert changes.kernels[0].instructions["DPP"] == (0, 4)


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_read(built, name):
    assert_the_rewrite_is_found(compare_builds(built / "base/plain.o", built / "head" / name))


@pytest.mark.parametrize("method", [0, 1], ids=["zlib", "zstd"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_headers_of_other_llvm_releases_are_read(built, tmp_path, version, method):
    plain = (built / "head/bundle.hipfb").read_bytes()
    packed = zstandard.compress(plain) if method else zlib.compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }[version]
    bundle = b"CCOB" + struct.pack("<HH", version, method) + sizes + bytes(8) + packed
    (tmp_path / "two").write_bytes(bundle + bytes(100) + bundle + bytes(7))
    assert_the_rewrite_is_found(compare_builds(built / "base/bare.co", tmp_path / "two"))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b"CCOB\x02\x00", b"CCOB\x09\x00", "compressed GPU bundle of version 9"),
        (b"CCOB", b"NEW!", "unknown kind of GPU bundle"),
        (b".hip_fatbin\0", b".nv_fatbin\0\0", "CUDA device code"),
    ],
)
def test_an_unknown_form_is_named_even_if_both_sides_are_equal(built, tmp_path, old, new, reason):
    path = tmp_path / "lib.so"
    path.write_bytes((built / "base/compressed.so").read_bytes().replace(old, new))
    summary = code_summary.summary(compare_builds(path, path))
    assert reason in summary
    assert "no GPU code changed" not in summary


def test_unlinked_device_code_is_named(tmp_path):
    path = build(tmp_path / "k.o", tile(4), options=["-fgpu-rdc"])
    (unread,) = compare_builds(path, path).unread
    assert unread.reason == "GPU code that is not yet linked"


def test_a_bundle_that_claims_to_be_huge_is_not_unpacked(tmp_path):
    path = tmp_path / "bomb"
    path.write_bytes(b"CCOB" + struct.pack("<HHQQQ", 3, 1, 40, 2**40, 0) + bytes(8))
    assert "more than 1024 MiB" in compare_builds(path, path).unread[0].reason


def test_a_cut_off_library_does_not_lose_its_kernels(built, tmp_path):
    cut = tmp_path / "cut.so"
    cut.write_bytes((built / "head/plain.so").read_bytes()[:9000])
    changes = compare_builds(built / "base/plain.so", cut)
    assert not changes.kernels
    (unread,) = changes.unread
    assert unread.binary == "cut.so"
    assert unread.damaged
    assert "damaged in head" in unread.reason


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.sampled_from(list(FORMS)), random=st.randoms(use_true_random=True), count=st.integers(1, 60))
def test_any_damage_gives_a_result_that_can_be_stored(built, tmp_path, monkeypatch, name, random, count):
    monkeypatch.setenv("PATH", "")  # LLVM's programs would take most of the time
    content = bytearray((built / "head" / name).read_bytes())
    used = [index for index, byte in enumerate(content) if byte]
    for index in random.sample(used, count):
        content[index] = random.choice([0, 0xFF, random.randrange(256)])
    (tmp_path / name).write_bytes(content)
    changes = compare_builds(built / "base" / name, tmp_path / name)
    adapter = TypeAdapter(CodeChanges)
    assert adapter.validate_json(adapter.dump_json(changes)) == changes
    assert code_summary.summary(changes)


def test_a_tree_counts_a_library_once_across_versions_and_not_its_objects(built, tmp_path):
    for side, version in (("base", "0.9.1"), ("head", "0.10.0")):
        files = {
            f"bin/libk.so.{version}": built / side / "plain.so",
            "CMakeFiles/k.dir/k.o": built / side / "plain.o",
            "CMakeFiles/3.25.1/a.out": built / side / "plain.so",
            ".venv/other.so": built / side / "plain.so",
        }
        place(tmp_path / side, files)
        (tmp_path / side / "bin/libk.so").symlink_to(f"libk.so.{version}")
    changes = compare_builds(tmp_path / "base", tmp_path / "head")
    assert_the_rewrite_is_found(changes)
    assert [binary.name for binary in changes.binaries] == ["bin/libk.so"]


def test_objects_count_when_nothing_linked_has_gpu_code(built, tmp_path):
    for side in ("base", "head"):
        place(tmp_path / side, {"k.o": built / side / "plain.o", "tool": require("true")})
    assert_the_rewrite_is_found(compare_builds(tmp_path / "base", tmp_path / "head"))


def test_links_out_of_a_tree_are_named_but_not_followed_and_pipes_are_left_alone(built, tmp_path):
    for side in ("base", "head"):
        (tmp_path / side).mkdir()
        (tmp_path / side / "folder").symlink_to(built / side)
        (tmp_path / side / "file.so").symlink_to(built / side / "plain.so")
        os.mkfifo(tmp_path / side / "pipe.so")
        (tmp_path / side / "shared").symlink_to(built)
    changes = compare_builds(tmp_path / "base", tmp_path / "head")
    assert changes.kernels == []
    assert [unread.binary for unread in changes.unread] == ["file.so", "folder"]


def test_a_new_library_adds_its_kernels_whatever_its_name(built, tmp_path):
    (tmp_path / "base").mkdir()
    head = place(tmp_path / "head", {os.fsdecode(b"new\xff.so"): built / "head/plain.so"})
    changes = compare_builds(tmp_path / "base", head)
    assert code_summary.summary(changes).startswith("2 GPU kernels added on gfx1151")
    assert b"new" in TypeAdapter(CodeChanges).dump_json(changes)


def test_a_static_library_is_named(built, tmp_path):
    subprocess.run([require("ar"), "rc", tmp_path / "k.a", built / "base/plain.o"], check=True)
    assert "static library" in compare_builds(tmp_path / "k.a", tmp_path / "k.a").unread[0].reason
