"""What the rows of a running llama-bench tell by the moment at which they are printed."""

from collections.abc import Collection, Iterator

from ...formats import records
from ...formats.log import measurement
from ...measure.tools.tool import Output


def timed_rows(output: Output) -> Iterator[tuple[records.Record, float]]:
    """Gives each row with the moment at which it was printed, which is when its last repetition ended."""
    printed_bytes = 0
    for line in output.stdout.splitlines(keepends=True):
        printed_bytes += len(line.encode())
        for row in records.from_json(line):
            times_seen = [when for size, when in output.growth if size >= printed_bytes]
            yield row, min(times_seen, default=output.ended)


def repetitions_ns(row: records.Record) -> list[float]:
    samples = row.get("samples_ns")
    if not isinstance(samples, list):
        return []
    return [ns for ns in map(measurement, samples) if ns]


def seconds_to_load(first_row: records.Record, until_printed: float, argv: Collection[str]) -> float | None:
    """Takes the first test's own work from the time until its row, so that slower kernels do not count.

    What a first execution costs beyond the usual, such as loading its kernels, remains.
    None for a test at a depth, since the tool does not say how long it took to fill that.
    """
    times_ns = repetitions_ns(first_row)
    if not times_ns or first_row.get("n_depth"):
        return None
    # The tool warms up with the whole prompt, or with one token of a generation.
    warm_up_ns = min(times_ns) / (measurement(first_row.get("n_gen")) or 1)
    if "--no-warmup" in argv:
        warm_up_ns = 0
    seconds = until_printed - (sum(times_ns) + warm_up_ns) / 1e9
    return round(seconds, 3) if abs(seconds) < 1e9 else None
