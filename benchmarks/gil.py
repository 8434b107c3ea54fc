"""The share of a warm default job, on one thread, that holds Python's global lock.

pip install -r benchmarks/requirements.txt
python benchmarks/gil.py DATA
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from against_release import DEFAULT_JOBS
from common import header, parser_with_data, row

JOB = """
import sys, outshine
def job(): outshine.select(*sys.argv[1:], n_jobs=1, verbose=False)
def warm(): job(), job()
job(), warm()
"""


def count_samples(table, target, *options):
    with tempfile.TemporaryDirectory() as folder:
        stacks = Path(folder) / "stacks.txt"
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", *options]
        spy += ["--rate", "200", "--format", "raw", "--output", stacks]
        # It may end with an error when it finds its subject gone, after writing the samples.
        subprocess.run([*spy, "--", sys.executable, "-c", JOB, table, target], capture_output=True)
        lines = stacks.read_bytes().splitlines()
    return sum(int(line.split()[-1]) for line in lines if b";warm (" in line)


if __name__ == "__main__":
    data = parser_with_data(__doc__).parse_args().data
    header("Table", "Samples with the lock", "All samples", "Share")
    for name, (file, target) in DEFAULT_JOBS.items():
        held, every = (count_samples(data / file, target, *only) for only in (["--gil"], []))
        row(name, held, every, f"{held / every:.0%}")
