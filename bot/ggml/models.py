"""Finds a model on disk, or has the Hugging Face client fetch it into its own cache."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..process import environment

_HUB_NAME = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)(?:/(?P<file>.+\.gguf)|:(?P<tag>[\w.-]+))?")
_PART = re.compile(r"-(?P<number>\d{5})-of-(?P<count>\d{5})\.gguf$")
# These two are the rules of llama.cpp's own -hf, in common/download.cpp.
_USUAL_TAGS = ("Q4_K_M", "Q8_0")
_NOT_A_MODEL = ("mmproj", "imatrix", "mtp-", "eagle3-", "dflash-", "dspark-")  # projectors and draft heads


@dataclass(frozen=True)
class Model:
    name: str
    files: list[Path]  # several if it is split; tools are given the first


def find_model(written: str) -> Model:
    """Finds a model by its path, or as OWNER/REPO, OWNER/REPO:TAG or OWNER/REPO/FILE.gguf."""
    name = environment.expand(written, os.environ)
    path = Path(name).expanduser()
    hub = _HUB_NAME.fullmatch(name)
    if path.is_file():
        files = [path.absolute().with_name(part) for part in _parts(path.name)]
    elif hub and not _is_meant_as_a_path(hub["repository"]):
        files = _download(hub["repository"], hub["file"], hub["tag"])
    else:
        raise InputError(f"model '{name}': no such file, and no Hugging Face name such as OWNER/REPO:Q4_K_M")
    stem = _PART.sub("", files[0].name).removesuffix(".gguf")
    return Model("_".join(stem.split()), files)  # a cell's parameter holds no space


def _is_meant_as_a_path(repository: str) -> bool:
    owner = repository.partition("/")[0]
    return repository.endswith(".gguf") or Path(owner).is_dir()


def _parts(first: str) -> list[str]:
    """The names of all the files of a model, from that of any one."""
    split = _PART.search(first)
    if split is None:
        return [first]
    stem, count = first[: split.start()], split["count"]
    return [f"{stem}-{index + 1:05}-of-{count}.gguf" for index in range(int(count))]


def choose_file(files: Sequence[str], tag: str | None) -> str | None:
    """The file of a repository that llama.cpp would load for a tag such as Q4_K_M, or for none."""
    models = sorted(filter(_starts_a_model, files))
    for wanted in [tag] if tag else _USUAL_TAGS:
        ending = rf"{re.escape(wanted)}[.-]"
        # llama.cpp lets F16 match BF16. A file in which the tag stands whole is what was meant.
        for pattern in (rf"(?<![a-z0-9]){ending}", ending):
            for name in models:
                if re.search(pattern, name, re.IGNORECASE):
                    return name
    return models[0] if models and not tag else None


def _starts_a_model(path: str) -> bool:
    name, split = PurePosixPath(path).name, _PART.search(path)
    if not name.endswith(".gguf") or any(word in name for word in _NOT_A_MODEL):
        return False
    return split is None or int(split["number"]) == 1


def _download(repository: str, file: str | None, tag: str | None) -> list[Path]:
    """Fetches the model's files. If Hugging Face cannot be reached, those in its client's cache will do."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        first = file or _require_file(repository, list_repo_files(repository), tag)
        return [Path(hf_hub_download(repository, part)) for part in _parts(first)]
    except InputError:
        raise
    except Exception as error:  # its HTTP library, and so the type of a network error, varies by version
        cached = _from_cache(repository, file, tag)
        if cached:
            return cached
        cause = environment.redact(" ".join(str(error).split())[:300])
        raise InputError(
            f"model '{repository}': no such file, and Hugging Face did not give it: {cause}"
        ) from error


def _require_file(repository: str, files: Sequence[str], tag: str | None) -> str:
    chosen = choose_file(files, tag)
    if chosen:
        return chosen
    models = sorted(filter(_starts_a_model, files))
    raise InputError(
        f"model '{repository}' has no such GGUF file; it has: {', '.join(models[:20]) or 'none'}"
    )


def _from_cache(repository: str, file: str | None, tag: str | None) -> list[Path]:
    """The model's files from the newest revision in the cache that has them all; otherwise none."""
    from huggingface_hub import CacheNotFound, scan_cache_dir

    try:
        cached = [repo for repo in scan_cache_dir().repos if repo.repo_id == repository]
    except CacheNotFound:
        return []
    revisions = [revision for repo in cached for revision in repo.revisions]
    for revision in sorted(revisions, key=lambda revision: -revision.last_modified):
        folder = revision.snapshot_path
        names = [cached_file.file_path.relative_to(folder).as_posix() for cached_file in revision.files]
        first = file or choose_file(names, tag)
        if first and set(_parts(first)) <= set(names):
            return [folder / part for part in _parts(first)]
    return []
