"""Takes a bench job's record out of its artifact, trusting nothing in it."""

import io
import zipfile
import zlib

import httpx
from github import GithubException
from github.Artifact import Artifact

from ..errors import InputError
from ..record import Run, storage
from ..record.merging import merge
from .client import variable, with_retries

MAX_ARTIFACT_BYTES = 256 * 2**20


def download(artifact: Artifact) -> bytes:
    too_large = InputError(f"larger than the limit of {MAX_ARTIFACT_BYTES >> 20} MiB")
    if artifact.size_in_bytes > MAX_ARTIFACT_BYTES:
        raise too_large

    def attempt() -> bytes:
        headers = {"Authorization": f"Bearer {variable('GITHUB_TOKEN')}"}  # httpx drops it at another host
        url = artifact.archive_download_url
        content = bytearray()
        with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response:
            if response.is_error:
                raise GithubException(response.status_code, None, dict(response.headers))
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_ARTIFACT_BYTES:
                    raise too_large
        return bytes(content)

    return with_retries(attempt, "download it", "actions: read")


def run_in(archive: bytes, runner: str, shard: int, expected: Run) -> Run:
    """Gives the job's run, if it fits `expected`, which has the plan and the parts taken in so far."""
    run = storage.parse(_run_file(archive), storage.RUN_FILE)
    if (run.base.commit, run.head.commit) != (expected.base.commit, expected.head.commit):
        raise InputError("it compares other commits")
    if run.plan != expected.plan:
        raise InputError("it follows another plan")
    if [(part.runner, part.shard) for part in run.parts] != [(runner, shard)]:
        raise InputError("it holds the results of another job")
    planned = next(planned for planned in run.plan.runners if planned.name == runner)
    if any(suite.name not in (*planned.suites, *planned.reserve) for suite in run.parts[0].suites):
        raise InputError("it holds a suite that was not asked for")
    merge([expected, run])  # refuses a cell that another job has measured too
    return run


def _run_file(archive: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            entry = files.getinfo(storage.RUN_FILE)
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("it is packed by another method than deflate")
            if entry.file_size > storage.MAX_RUN_BYTES:
                raise InputError(f"it unpacks to more than the limit of {storage.MAX_RUN_BYTES >> 20} MiB")
            with files.open(entry) as file:
                return file.read(entry.file_size + 1)
    except KeyError as error:
        raise InputError(f"it holds no {storage.RUN_FILE}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"it is not a readable zip file ({error})") from error
