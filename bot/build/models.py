"""Finds a model on disk, or has the Hugging Face client fetch it into its own cache."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..process import environment

_HUB_NAME = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)(?:/(?P<file>.+\.gguf)|:(?P<quantisation>\w+))?")
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_USUAL_QUANTISATION = "Q4_K_M"  # as llama.cpp's own -hf


@dataclass(frozen=True)
class Model:
    name: str
    files: list[Path]  # several if it is split; tools are given the first


def find_model(written: str) -> Model:
    """A path, OWNER/REPO, OWNER/REPO:QUANTISATION or OWNER/REPO/FILE.gguf."""
    name = environment.expand(written, os.environ)
    hub = _HUB_NAME.fullmatch(name)
    if (path := Path(name).expanduser()).is_file():
        files = [path.absolute().with_name(part) for part in _parts(path.name)]
    elif hub and not hub["repository"].endswith(".gguf") and not Path(name.split("/")[0]).is_dir():
        files = _download(hub["repository"], hub["file"], hub["quantisation"])
    else:
        raise InputError(f"model '{name}': no such file, and no Hugging Face name such as OWNER/REPO:Q4_K_M")
    return Model("_".join(_PART.sub("", files[0].name).removesuffix(".gguf").split()), files)


def _parts(first: str) -> list[str]:
    split = _PART.search(first)
    if split is None:
        return [first]
    return [f"{first[: split.start()]}-{index + 1:05}-of-{split[1]}.gguf" for index in range(int(split[1]))]


def _download(repository: str, file: str | None, quantisation: str | None) -> list[Path]:
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        first = file or _choose(repository, list_repo_files(repository), quantisation)
        return [Path(hf_hub_download(repository, part)) for part in _parts(first)]
    except InputError:
        raise
    except Exception as error:  # its HTTP library, and so the type of a network error, varies by version
        cause = environment.redact(" ".join(str(error).split())[:300])
        raise InputError(
            f"model '{repository}': no such file, and Hugging Face did not give it: {cause}"
        ) from error


def _choose(repository: str, files: list[str], quantisation: str | None) -> str:
    names = sorted(each for each in files if each.endswith(".gguf") and "mmproj" not in each)
    wanted = re.compile(rf"\b{quantisation or _USUAL_QUANTISATION}\b", re.IGNORECASE)
    if choices := list(filter(wanted.search, names)) or ([] if quantisation else names):
        return choices[0]
    raise InputError(f"model '{repository}' has no such GGUF file; it has: {', '.join(names[:20]) or 'none'}")
