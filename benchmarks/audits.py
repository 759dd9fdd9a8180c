"""Drawing a sample from a large CSV file, beside a report on the same file: `python -m benchmarks.audits`.

Both run as whole processes. The two do different work, so the check is that the weights add up to the rows.
"""

import json
import os
import subprocess
import sys
import time

from benchmarks.files import LABELS, SCORES, written

ROWS = 10_000_000


def measured(*arguments):
    """The command's JSON, its seconds, and its peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "fmeasure", *map(str, arguments), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return json.loads(output), time.perf_counter() - start, usage.ru_maxrss / 1024


def main():
    for name, query in (("scores", SCORES), ("20 classes", LABELS)):
        path = written(query, ROWS, "csv")
        reports, samples = (
            [measured(*own, path) for _ in range(2)] for own in (["report"], ["sample", "-n", 500])
        )
        assert round(sum(row["audit_weight"] for row in samples[0][0]["sheet"])) == reports[0][0]["rows"]
        report, sample = (min(run[1] for run in runs) for runs in (reports, samples))
        memory = max(run[2] for run in samples)
        print(
            f"{name}: report {report:.2f} s, sample {sample:.2f} s ({sample / report:.2f}x), {memory:.0f} MB"
        )


if __name__ == "__main__":
    main()
