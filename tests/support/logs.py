"""Logs in the layouts that llama.cpp's tools print, from stated rows."""

import csv
import io
import json

BANNER = "ggml_cuda_init: found 1 ROCm devices:\n  Device 0: Radeon, gfx1151 (0x1151), VMM: no\n"


def backend_ops(lines):
    body = "".join(f"  {line}\n" for line in lines)
    trailer = "  Backend ROCm0: OK\n2/2 backends passed\nOK\n"
    return f"{BANNER}Testing 2 devices\n\nBackend 1/2: ROCm0\n{body}{trailer}"


def perf_console(times, extra=""):
    rate = "117.44 MFLOP/run - \x1b[1;34m  6.70 TFLOPS\x1b[0m"
    return backend_ops(
        f"MUL_MAT(type_a={name},n={n},bs=[1,1]{extra}):    852 runs - {us:8.2f} us/run - {rate}"
        for (name, n), us in times.items()
    )


def perf_records(times):
    fixed = {"build_commit": "abc1234", "backend_name": "ROCm0", "op_name": "MUL_MAT"}
    ending = {"test_mode": "perf", "supported": 1, "passed": 1, "error_message": ""}
    return [
        fixed | {"op_params": f"type_a={name},n={n},bs=[1,1]"} | ending | {"time_us": f"{us:.2f}"}
        for (name, n), us in times.items()
    ]


def bench_records(rates, commit="abc1234", **settings):
    fixed = {"build_commit": commit, "gpu_info": "Radeon", "backends": "ROCm", "model_type": "llama 7B Q4_0"}
    fixed |= {"model_size": 3825065984, "n_gpu_layers": 99, "flash_attn": 1} | settings
    return [
        fixed | {"n_prompt": prompt, "n_gen": generate, "n_depth": depth, "avg_ts": rate, "stddev_ts": 0.5}
        for (prompt, generate, depth), rate in rates.items()
    ]


def as_markdown(records):
    lines = ["| model | size | params | backend | ngl | fa | test | t/s |", "| --- |" + " ---: |" * 7]
    for each in records:
        test = f"pp{each['n_prompt']}" if each["n_prompt"] else f"tg{each['n_gen']}"
        test += f" @ d{each['n_depth']}" if each["n_depth"] else ""
        fields = (
            f"3.56 GiB | 6.74 B | ROCm | 99 | {each['flash_attn']} | {test} | {each['avg_ts']:.2f} ± 0.50"
        )
        lines.append(f"| {each['model_type']} | {fields} |")
    return BANNER + "\n".join(lines) + f"\n\nbuild: {records[0]['build_commit']} (7000)\n"


def as_csv(records, **dialect):
    output = io.StringIO()
    writer = csv.DictWriter(
        output, records[0], **({"quoting": csv.QUOTE_ALL, "lineterminator": "\n"} | dialect)
    )
    writer.writeheader()
    writer.writerows(records)
    return output.getvalue()


def as_sql(records, table="llama_bench"):
    names = ", ".join(records[0])
    rows = ("', '".join(map(str, each.values())) for each in records)
    inserts = "".join(f"INSERT INTO {table} ({names}) VALUES ('{row}');\n" for row in rows)
    return f"CREATE TABLE IF NOT EXISTS {table} ({names});\n\n{inserts}"


def as_json(records):
    return json.dumps(records, indent=2) + "\n"


def as_jsonl(records):
    return "".join(json.dumps(each) + "\n" for each in records)


BENCH_FORMATS = [as_markdown, as_csv, as_sql, as_json, as_jsonl]
