"""A file system that really fills up: a small tmpfs in a namespace of its own."""

import os
import subprocess
from pathlib import Path

SCRIPT = """
mount -t tmpfs -o size=$1k none var
"$2" batchindexing small
"$2" batchretrieval -t topics -o run
"$2" batchindexing --overwrite -b --store-text "$3" || echo "build failed"
"$2" batchretrieval -t topics -o run || echo "run failed"
"$2" indexcheck
"$2" indexstats | grep documents
echo rows $(wc -l < var/results/run) files $(ls -A var/index var/results | grep -c '^[.a-z]*\\.[a-z0-9.-]*$')
"""


def test_a_full_disk_leaves_the_old_index_and_run_or_the_new(home, sample):
    (home.path / "var").mkdir()
    home.write("small", "a\tlight\n")
    home.write("topics", "".join(f"{n}\tlight water\n" for n in range(30)))
    outcomes = set()
    for kibibytes in range(24, 1200, 36):
        arguments = [str(kibibytes), Path(os.environ["PATTERDALE"]).resolve(), sample / "collection"]
        command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", SCRIPT, "sh", *arguments]
        outcome = subprocess.run(command, cwd=home.path, capture_output=True, text=True, check=True)
        failed = "build failed" in outcome.stdout
        assert f"documents: {1 if failed else 240}\n" in outcome.stdout
        assert ("No space left" in outcome.stderr) == ("failed" in outcome.stdout)
        rows, files = map(int, outcome.stdout.split()[-3::2])
        assert rows % 30 == 0
        assert (rows == 30) == ("failed" in outcome.stdout)
        assert files == 4
        outcomes.add(failed)
    assert outcomes == {True, False}
