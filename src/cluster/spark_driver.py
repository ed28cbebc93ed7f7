"""Runs the tasks of a Patterdale build on Spark. `batchindexing -H` submits it, and reads the lines that it marks."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

from pyspark import SparkConf, SparkContext, SparkFiles, TaskContext

FAILED = "@patterdale failed "


def report(line: str) -> None:
    print("@patterdale " + line, flush=True)


def task_runner(stage: str, variables: dict[str, str]) -> Callable[[int], None]:
    def run(task: int) -> None:
        program, context = SparkFiles.get("patterdale-program"), TaskContext.get()
        if not os.access(program, os.X_OK):
            os.chmod(program, 0o755)
        threads = int(context.cpus()) if context else 1
        plan = os.path.abspath(SparkFiles.get("patterdale-plan"))
        # Spark clears its own folder, however a task ends.
        with tempfile.TemporaryDirectory(dir=os.path.abspath(SparkFiles.getRootDirectory())) as scratch:
            outcome = subprocess.run(
                [os.path.abspath(program), "task", plan, stage, str(task), "-p", str(threads)],
                env={**os.environ, **variables, "TMPDIR": scratch, "EXECUTOR_PYTHON": sys.executable},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        if outcome.returncode != 0:
            last = "".join(outcome.stderr.strip().splitlines()[-1:])
            ended = f"{stage} task {task} ended with status {outcome.returncode} on an executor: {last}"
            raise RuntimeError(FAILED + (last.removeprefix("error: ") if last.startswith("error: ") else ended))

    return run


def watch(context: SparkContext, parent: int, running: list[str]) -> None:
    """Reports progress, and ends the job if the process that would commit it has gone."""
    tracker = context.statusTracker()
    while True:
        time.sleep(0.2)
        try:
            os.kill(parent, 0)
        except ProcessLookupError:
            context.cancelAllJobs()
            os._exit(1)
        for stage in tracker.getActiveStageIds():
            if running and (info := tracker.getStageInfo(stage)):
                report(f"progress {info.numCompletedTasks}")


def main(job: dict[str, Any]) -> None:
    settings = SparkConf().setAll(list(job["secrets"].items())).setIfMissing("spark.app.name", "Patterdale")
    prefixes = ("HADOOP_USER_NAME", "AWS_") if job["uses_s3"] else ("HADOOP_USER_NAME",)
    # They travel with the tasks, and so are in no configuration that Spark shows or logs.
    variables = {name: value for name, value in os.environ.items() if name.startswith(prefixes)}
    with SparkContext(conf=settings) as context:
        for path in job["files"]:
            context.addFile(path)
        running: list[str] = []
        threading.Thread(target=watch, args=(context, job["parent"], running), daemon=True).start()
        for stage, tasks in job["stages"]:
            if tasks == 0:
                continue
            running.append(stage)
            context.setJobDescription(stage)
            try:
                context.parallelize(range(tasks), tasks).foreach(task_runner(stage, variables))
            except Exception as failure:
                if not (ours := re.search(f"RuntimeError: {FAILED}(.*)", str(failure))):
                    raise
                return report("failed " + ours[1])
            finally:
                running.clear()
            report("done " + stage)


if __name__ == "__main__":
    main(json.loads(os.environ.pop("PATTERDALE_JOB")))
