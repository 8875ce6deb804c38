"""Chooses the runners of a config: those that were named, or the one for this machine."""

from collections.abc import Sequence

from ..config.settings import Runner, Settings
from ..errors import InputError
from ..gpu_targets import amd_targets_in, is_amd_target, runs_on

LOCAL_RUNNER = Runner(name="local")


def chosen_runners(settings: Settings, names: Sequence[str]) -> list[Runner]:
    """The runners with these names; with no name, every runner that is not a template."""
    if not settings.runner and not settings.any_amd_card:
        # The name is then only a label, so that runs from several machines can be merged.
        return [Runner.model_construct(name=name) for name in names] or [LOCAL_RUNNER]
    if not names:
        return [runner for runner in settings.runner if not runner.template]
    runners = []
    for name in dict.fromkeys(names):
        runner = settings.find_runner(name)
        if runner is None:
            raise InputError(f"no runner '{name}'; {settings.advice_on_runner(name)}")
        runners.append(runner)
    return runners


def runner_for_this_machine(settings: Settings, architectures: Sequence[str]) -> str:
    """The name of the runner that is meant when none is named."""
    runners = chosen_runners(settings, ()) or settings.runner
    if len(runners) == 1 and not runners[0].template:
        return runners[0].name
    for arch in architectures:
        suitable = [runner for runner in runners if _measures_on(runner, arch)]
        best = [runner for runner in suitable if runner.arch == arch] or suitable
        if len(best) == 1:
            return best[0].name
        if not best and is_amd_target(arch) and settings.any_amd_card:
            return arch
    raise InputError(
        f"cannot tell which runner this machine ({', '.join(architectures)}) is; "
        f"give --runner: {', '.join(runner.name for runner in runners)}"
    )


def _measures_on(runner: Runner, card: str) -> bool:
    if runner.build_only:
        return False
    return runner.arch == card or any(runs_on(target, card) for target in amd_targets_in(runner.arch))
