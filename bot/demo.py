"""Makes a git repository of the sample kernels, with a branch that slows some of them, and judges it."""

import shutil
from pathlib import Path

from .build.cache import key_of, remove
from .build.git import FIXED_AUTHOR, git
from .build.sources import two_revisions
from .engine.comparison import compare_two
from .engine.plan import job_for_this_machine
from .engine.request import parse_request
from .errors import EXIT_BY_VERDICT
from .hardware import host
from .judge.verdict import judge
from .process import locks
from .progress import Progress
from .record import Run
from .resources import DEFAULT_CONFIG, cache_folder, kernels_folder

BASE_BRANCH = "main"
BRANCH = "wider-tiles"
_PATCH = "wider-tiles.patch"
_CONTROLS = ("type=q8_0", "n=48")


def make_repository(folder: Path) -> None:
    sample = kernels_folder() / "sample"
    shutil.copytree(sample, folder, ignore=shutil.ignore_patterns(_PATCH, "build", "__pycache__"))
    git(folder, "init", f"--initial-branch={BASE_BRANCH}")
    _commit(folder, "Add quantised matrix products")
    git(folder, "switch", "--create", BRANCH)
    git(folder, "apply", sample / _PATCH)
    _commit(folder, "Use wider tiles for the 4-bit types")
    git(folder, "switch", BASE_BRANCH)


def _commit(folder: Path, subject: str) -> None:
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--no-gpg-sign", "--message", subject, env=FIXED_AUTHOR)


def run_demo(out: Path, threshold: str | None, progress: Progress) -> Run:
    repository = _sample_repository(progress)
    progress.say(f"Judging the branch {BRANCH} of the sample repository {repository}")
    request = parse_request(
        str(repository / DEFAULT_CONFIG), _runner(), controls=_CONTROLS, threshold=threshold
    )
    sources = two_revisions(str(repository), BASE_BRANCH, BRANCH)
    return compare_two(job_for_this_machine(request), sources, out, progress)


def exit_code(run: Run) -> int:
    """Gives 0 whenever the demo has measured, whatever it found."""
    verdict = judge(run).verdict
    return EXIT_BY_VERDICT[verdict] if verdict in ("broken", "unmeasured") else 0


def _sample_repository(progress: Progress) -> Path:
    """Gives the repository, which stays in the cache so that the report's command to reproduce it works."""
    files = sorted(path for path in (kernels_folder() / "sample").iterdir() if path.is_file())
    folder = cache_folder() / "demo" / key_of([path.read_bytes() for path in files])[:8]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locks.holding(folder.parent / "lock", lambda: progress.say("Waiting for another demo")):
        if not (folder / ".git").exists():
            draft = folder.with_suffix(".draft")
            remove(folder)
            remove(draft)
            make_repository(draft)
            draft.rename(folder)
    return folder


def _runner() -> str:
    architectures = host.architectures()
    if any(arch.startswith("gfx") for arch in architectures) and shutil.which("hipcc"):
        return "hip"
    return "cuda" if host.NVIDIA_ARCH in architectures and shutil.which("nvcc") else "cpu"
