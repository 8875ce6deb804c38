"""The scope names the functions that changed, and not their neighbours."""

import pytest

from kerneldelta.build.scope import scope_of

FIRST = "void first(int n) {\n    work(n);\n}\n\n"
LAST = "static int last(\n        int n) {\n    return n;\n}\n"
NEW = "float added(float x) {\n    return x;\n}\n\n"
KERNEL = """namespace tiles {
template <void (*load)(int)>
__launch_bounds__(64) __global__ void multiply(float * out) {  // not_this() {
#if WIDE
    if (wide("}")) {
#else
    if (narrow()) {
#endif
        out[0] = 1;
    }
}
struct Tile {
    int rows() const { return 1; }
    int columns() const { return 2; }
};
}
"""
PYTHON = "def first():\n    return 1\n\n\ndef last(\n    n,\n):\n    a = 1\n\n    return 2\n"


@pytest.mark.parametrize(
    ("name", "before", "after", "functions"),
    [
        ("a.c", FIRST + LAST, FIRST + NEW + LAST, ["added"]),
        ("a.c", FIRST + NEW + LAST, FIRST + LAST, ["added"]),
        ("a.c", FIRST + LAST, FIRST + LAST.replace("static int", "static long"), ["last"]),
        ("a.c", FIRST + LAST, FIRST + "int table[] = {1};\nvoid declared(int);\n" + LAST, []),
        ("a.cu", KERNEL, KERNEL.replace("= 1", "= 2"), ["multiply"]),
        ("a.cu", KERNEL, KERNEL.replace("return 2", "return 3"), ["columns"]),
        ("a.py", PYTHON, PYTHON + "\n\ndef added():\n    pass\n", ["added"]),
        ("a.py", PYTHON, PYTHON.replace("return 2", "return 3"), ["last"]),
    ],
)
def test_the_functions_that_changed(project, name, before, after, functions):
    scope = scope_of(project.root, project.commit(files={name: before}), project.commit(files={name: after}))
    assert scope.files[0].functions == functions
