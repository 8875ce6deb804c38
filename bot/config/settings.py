"""The config's top level, and its sections other than suites."""

import re
from collections import Counter
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ..errors import suggestion
from ..gpu_targets import is_amd_target
from .github import GitHubSettings
from .nightly import NightlySettings
from .paths import PathRule
from .suites import AnySuite
from .values import CommandLine, Duration, Name, Seconds, Section, Text, Threshold, Variables


class BuildSettings(Section):
    steps: tuple[CommandLine, ...] = ()
    """Run in each arm's own checkout, without a shell. `${VAR}` is expanded."""
    env: Variables = Field(default_factory=dict)
    """Variables for the steps."""
    timeout: Seconds = 4 * 3600
    """Seconds for one step."""
    overlap: bool = True
    """Whether head may be built while base still is. Turn it off if the steps write outside the checkout."""


class Runner(Section):
    name: Name
    """Names the runner in `--runner` and in reports."""
    labels: tuple[str, ...] = ()
    """The labels of its GitHub Actions runner."""
    arch: str = ""
    """Such as `gfx1151`, `cuda` or `cpu`. Steps see it as `${KERNELDELTA_ARCH}`."""
    target: str = ""
    """What to compile for, if not `arch`: say `gfx11-generic`. Steps see it as `${KERNELDELTA_TARGET}`."""
    threshold: Threshold | None = None
    """In percent, in place of the top-level one. A suite's own comes first."""
    device: Text = ""
    """Such as `ROCm0`, `CUDA1`, `CPU`, or a GPU's index. Probes see it as `KERNELDELTA_DEVICE`."""
    devices: tuple[Text, ...] = ()
    """Several cards, which are locked together, for suites with a split mode. `device` is then the first."""
    env: Variables = Field(default_factory=dict)
    """Variables for its builds and its measuring processes."""
    build_only: bool = False
    """Builds both arms and measures nothing."""
    required: bool = True
    """Whether the run is `unmeasured` when this runner gives nothing."""
    paths: tuple[str, ...] = ()
    """A pull request uses the runner only if it changes a file that matches; empty means any file."""
    shards: int = Field(default=1, ge=1, le=64)
    """How many like machines share its cells."""
    lanes: Literal[1, 2, 3, 6] | None = None
    """How many sets of probes share the device. By default what fits, but one for the kind `probe`."""
    compile_on: tuple[str, ...] = ()
    """The labels of a machine that needs no GPU, and compiles for this one through `[cache] remote`."""
    template: bool = False
    """Left out until `--runner`, or a config that extends this one, names it."""

    @property
    def cards(self) -> tuple[str, ...]:
        """Every device that the runner takes, `device` first."""
        return (self.device, *(name for name in self.devices if name != self.device))

    @property
    def is_cpu(self) -> bool:
        return "cpu" in (self.arch, self.device.lower())

    @model_validator(mode="after")
    def _check_devices(self) -> Self:
        for name in self.devices:
            if not re.fullmatch(r"[A-Za-z]*\d{1,4}", name):
                raise ValueError(f"devices: '{name}' is not a card, such as ROCm1, or an index")
        if len(set(self.devices)) < len(self.devices):
            raise ValueError("devices: a card is named twice")
        if self.devices and self.device not in self.devices:
            raise ValueError(f"device '{self.device}' is not among its devices")
        return self

    @model_validator(mode="before")
    @classmethod
    def _take_first_device(cls, table: Any) -> Any:
        if isinstance(table, dict) and isinstance(table.get("devices"), list | tuple) and table["devices"]:
            return {"device": table["devices"][0]} | table
        return table


def entry_for_amd_card(name: str) -> dict[str, object]:
    """The `[[runner]]` entry that a name such as gfx1101 stands for under `any_amd_card`."""
    return {"name": name, "arch": name, "labels": ["self-hosted", name]}


class CacheSettings(Section):
    max_gb: float = Field(default=20, gt=0)
    """The least recently used builds are deleted beyond this. ccache gets a quarter of it."""
    remote: Text = ""
    """ccache's remote storage, such as `redis://ci:${CCACHE_PASSWORD}@cache.lan`. Only trusted runs write."""


class SandboxSettings(Section):
    enabled: bool = True
    """Set to false to run untrusted pull requests unconfined."""
    readable: tuple[str, ...] = ()
    """Folders outside /usr, /opt/rocm and `ROCM_PATH` that builds and probes need, such as a compiler's."""


class Settings(Section):
    extends: str = ""
    """A preset to start from. Entries merge by name; other lists replace."""
    threshold: Threshold = 2
    """The smallest change that counts, in percent."""
    budget: Duration | None = None
    """The default of `--budget`, such as `"10m"`. It does not bind `nightly` or `bisect`."""
    paths: tuple[PathRule, ...] = ()
    """The `paths` of every suite and build-only runner that has none of its own."""
    models: tuple[str, ...] = ()
    """GGUF files or Hugging Face names, such as `OWNER/REPO:Q4_K_M`, for the suites that need one."""
    energy: bool = True
    """Whether to measure the energy of the cells that moved, which adds up to a minute."""
    inspect: bool = True
    """Whether to compare the two builds' GPU kernels and host binaries, and measure the device's peaks."""
    trace: bool = True
    """Whether to learn which code each cell runs. It needs `inspect`."""
    any_amd_card: bool = False
    """Whether a name such as `gfx1101` is a runner with that `arch` and label, even without an entry."""
    build: BuildSettings = BuildSettings()
    suite: tuple[AnySuite, ...] = ()
    runner: tuple[Runner, ...] = ()
    cache: CacheSettings = CacheSettings()
    sandbox: SandboxSettings = SandboxSettings()
    github: GitHubSettings = GitHubSettings()
    nightly: NightlySettings = NightlySettings()

    def find_runner(self, name: str) -> Runner | None:
        """The entry of that name, or the one that `any_amd_card` stands for."""
        for runner in self.runner:
            if runner.name == name:
                return runner
        if self.any_amd_card and is_amd_target(name):
            return Runner.model_validate(entry_for_amd_card(name))
        return None

    def advice_on_runner(self, wrong: str) -> str:
        """The end of a message about a runner that does not exist."""
        advice = suggestion(wrong, [runner.name for runner in self.runner])
        return f"{advice} (or any AMD card, such as gfx1151)" if self.any_amd_card else advice

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _require_unique("suite", [suite.name for suite in self.suite])
        _require_unique("runner", [runner.name for runner in self.runner])
        for runner in self.runner:
            if runner.compile_on and not self.cache.remote:
                raise ValueError(f"runner '{runner.name}': compile_on needs `remote` under [cache]")
        for suite in self.suite:
            for name in suite.runners:
                if self.find_runner(name) is None:
                    advice = self.advice_on_runner(name)
                    raise ValueError(f"suite '{suite.name}': no runner '{name}'; {advice}")
        return self


def _require_unique(section: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} [[{section}]] entries are named '{name}'")
