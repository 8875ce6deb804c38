"""A C project whose kernels count their work, so that its times do not depend on the machine."""

import pytest
from support.programs import require

KERNELS = """
double work;
double slowdown = 1;
void scale(int n) { work += 1000.0 * n; }
void norm(int n) { work += 2000.0 * n; }
void wide(int n) { work += 3000.0 * n; }
void quantise(void) { work += 1; }
"""
PROBE = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
extern double work, slowdown;
void scale(int), norm(int), wide(int), quantise(void);
static void * in_a_thread(void * n) { return norm(*(int *) n), NULL; }
int main(void) {
    char line[200], op[40];
    int n = 0;
    long count;
    pthread_t thread;
    FILE * log = getenv("REQUEST_LOG") ? fopen(getenv("REQUEST_LOG"), "a") : NULL;
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("@kd {\"protocol\": 1}");
    while (fgets(line, sizeof line, stdin)) {
        if (log) fprintf(log, "%s %s", getenv("LD_PRELOAD") ? "traced" : "plain", line), fflush(log);
        if (sscanf(line, "prepare %39s n=%d", op, &n) == 2) {
            if (n == 5) quantise();
            printf("@kd {\"ok\": true, \"flops\": %d, \"bytes\": %s}\n", 2000 * n, n == 1 ? "64" : "1e11");
        } else if (sscanf(line, "time %ld", &count) == 1) {
            work = 0;
            if (!strcmp(op, "SCALE")) (n == 77 ? wide : scale)(n);
            if (!strcmp(op, "NORM") && !pthread_create(&thread, NULL, in_a_thread, &n)) {
                pthread_join(thread, NULL);
            }
            if (getenv("SLOW_MACHINE") && !strcmp(getenv("KERNELDELTA_ARM"), "head")) work *= 1.1;
            printf("@kd {\"ns\": %.0f}\n", work * slowdown * count * (1 + rand() % 100 / 1e5));
        } else {
            puts("@kd {\"error\": 0, \"limit\": 1}");
        }
    }
}
"""
CONFIG = """
[build]
steps = [
    "cc -O0 -shared -fPIC kernels.c -o libkernels.so",
    "cc -O0 probe.c -L. -lkernels -Wl,-rpath,$ORIGIN -pthread -o probe",
]

[[suite]]
name = "rows"
kind = "probe"
command = "./probe"
grid = GRID
"""


@pytest.fixture
def c_project(project):
    """Commits the project with this grid, and then an edit of one of its sources."""
    require("cc")

    def commit(grid, old, new, more_files=None):
        sources = {"kernels.c": KERNELS, "probe.c": PROBE}
        project.commit(files=sources | {"kerneldelta.toml": CONFIG.replace("GRID", grid)})
        edited = {name: text.replace(old, new) for name, text in sources.items()}
        assert edited != sources
        project.commit(files=edited | (more_files or {}))

    return commit


@pytest.fixture
def judge_edit(c_project, kd, tmp_path, monkeypatch, request):
    if "peaks" not in request.node.name:  # they take a second
        monkeypatch.setattr("kerneldelta.engine.measuring.measure_peaks", lambda *arguments: None)

    def run(grid, old, new, *options, more_files=None):
        c_project(grid, old, new, more_files)
        out = tmp_path / "out"
        result = kd("run", "--base", "HEAD^", "--head", "HEAD", "--format", "json", "--out", out, *options)
        result.report = (out / "report.md").read_text().replace("\\", "")
        return result

    return run
