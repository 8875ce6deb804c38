from typer import Exit

from .. import options


def demo(
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Judge a tile-schedule change to the bundled sample kernels."""
    from ... import progress
    from ...demo import exit_code, run_demo
    from ..results import deliver, fresh_output_folder

    folder = fresh_output_folder(out)
    run = run_demo(folder, threshold, progress.for_stderr())
    deliver(run, output_format, folder)
    raise Exit(exit_code(run))
