//! Has Apache Spark run a [`Cluster`]'s tasks. Spark schedules and retries them; this process holds the lock and commits.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::Cluster;
use crate::error::{Error, IoContext, Result};
use crate::index::Location;
use crate::indexer::{Counters, Plan, Progress, Resources};
use crate::store::remote::is_in_s3;
use crate::store::write_atomically;
use crate::writer::{Mode, keep_or_discard};

const DRIVER: &str = include_str!("spark_driver.py");
/// What starts the lines that the driver writes for us, among Spark's own.
const MARK: &str = "@patterdale ";

/// These reach the driver in its environment, since anyone on the machine can read a command line.
fn is_secret(name: &str) -> bool {
    ["secret", "password", "token", "accesskey", "access.key", "access_key", "credential"]
        .iter()
        .any(|word| name.to_lowercase().contains(word))
}

fn submit(cluster: &Cluster, properties: &BTreeMap<&str, &str>, folder: &Path, log: &Path) -> Result<Child> {
    let driver = folder.join("driver.py");
    let plan = folder.join("patterdale-plan");
    let program = folder.join("patterdale-program");
    write_atomically(&driver, DRIVER.as_bytes())?;
    cluster.save(&plan)?;
    if crate::program::is_run_by_python() {
        write_atomically(&program, b"#!/bin/sh\nexec \"$EXECUTOR_PYTHON\" -m patterdale \"$@\"\n")?;
    } else {
        fs::copy(crate::program::file()?, &program).failed_to("write", &program)?;
    }
    let (secrets, open): (BTreeMap<&str, &str>, BTreeMap<&str, &str>) =
        properties.iter().partition(|(name, _)| is_secret(name));
    let job = serde_json::json!({
        "stages": cluster.stages().map(|(stage, tasks)| (stage.name(), tasks)),
        "uses_s3": cluster.paths().any(|path| is_in_s3(path)),
        "parent": std::process::id(),
        "files": [program, plan],
        "secrets": secrets,
    });
    let home = std::env::var_os("SPARK_HOME").filter(|home| !home.is_empty());
    let launcher = home.map_or("spark-submit".into(), |home| PathBuf::from(home).join("bin/spark-submit"));
    let mut command = Command::new(&launcher);
    for (name, value) in open {
        command.args(["--conf", &format!("{name}={value}")]);
    }
    command.arg(driver).env("PATTERDALE_JOB", job.to_string()).stdin(Stdio::null()).stdout(Stdio::piped());
    command.stderr(File::create(log).failed_to("create", log)?).spawn().map_err(|cause| {
        let cure = "install Spark (`pip install pyspark` will do), and set SPARK_HOME or put spark-submit on the PATH";
        Error::invalid(format!("cannot run {} ({cause}); {cure}", launcher.display()))
    })
}

enum SparkFailure {
    /// The driver ended without a report.
    Ended,
    /// One of our tasks failed, with this message.
    Task(String),
}

/// Shows the driver's progress until it ends.
fn follow(cluster: &Cluster, mut child: Child, progress: &Progress, log: &Path) -> Result<()> {
    let output = BufReader::new(child.stdout.take().expect("it is piped"));
    let mut others = String::new();
    let lines = output.split(b'\n').map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned());
    let mut reports = lines.filter_map(|line| {
        let report = line.split_once(MARK).map(|(_, report)| report.to_owned());
        if report.is_none() {
            others += &line;
            others.push('\n');
        }
        report
    });
    let outcome = cluster.stages().into_iter().filter(|&(_, tasks)| tasks > 0).try_for_each(|(stage, tasks)| {
        progress.stage(stage.name(), tasks as u64, |bar| {
            loop {
                match reports.next().ok_or(SparkFailure::Ended)?.split_once(' ') {
                    Some(("progress", done)) => bar.set_position(done.parse().unwrap_or(0)),
                    Some(("failed", message)) => return Err(SparkFailure::Task(message.to_owned())),
                    _ => return Ok(()),
                }
            }
        })
    });
    // The driver must not block on a full pipe, and its other lines may say why it ended.
    for _ in reports {}
    let status = child.wait().failed_to("wait for", "spark-submit")?;
    if let Err(SparkFailure::Ended) = outcome {
        let text =
            fs::read(log).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default() + &others;
        write_atomically(log, text.as_bytes())?;
        let cause =
            text.lines().find(|line| line.contains("Exception") || line.starts_with("Error")).unwrap_or("see its log");
        return Err(Error::invalid(format!(
            "Spark ended before the job did ({status}): {cause}; its log is {}",
            log.display()
        )));
    }
    let _ = fs::remove_file(log);
    if let Err(SparkFailure::Task(message)) = outcome {
        return Err(Error::invalid(message));
    }
    Ok(())
}

/// Like [`build`](crate::writer::build), with the tasks run by Spark, whose `properties` name at least `spark.master`.
/// The running program must be `patterdale` itself, which is shipped to the executors.
pub(crate) fn build_on_spark(
    plan: &Plan,
    resources: &Resources,
    reducers: usize,
    properties: &BTreeMap<&str, &str>,
    location: &Location,
    mode: Mode,
) -> Result<Counters> {
    // The executors would be sent a Windows program, and the driver watches us by Unix's signals.
    if cfg!(windows) {
        return Err(Error::invalid("a build on Spark cannot be started from Windows; start it from Linux or WSL"));
    }
    if properties.get("spark.submit.deployMode") == Some(&"cluster") {
        return Err(Error::invalid("the driver must run here, to report to us; leave out spark.submit.deployMode"));
    }
    let (cluster, session) = Cluster::start(plan, resources, reducers, location, location.map_folder(), mode)?;
    let log = location.local()?.file("spark.log");
    let child =
        submit(&cluster, properties, &std::path::absolute(session.work()).failed_to("open", session.work())?, &log)?;
    follow(&cluster, child, &Progress::new(resources.show_progress), &log)
        .inspect_err(|error| keep_or_discard(&cluster.plan, session.lock(), &location.map_folder(), error))?;
    cluster.commit_in(session)
}
