//! Runs `share/hbase/Bridge.java`, which is HBase's client and the listener for our replication endpoint.

use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, ChildStdout, Command, Stdio};

use super::Definition;
use super::settings::{CLASSPATH, LISTEN};
use crate::error::{Error, IoContext, Result, Setting, problem};

fn spawn(definition: &Definition, action: &str, table: &str, load: Option<&str>) -> Result<Child> {
    let mut command = match definition.parameters.get(CLASSPATH) {
        Some(classpath) => {
            let mut java = Command::new("java");
            java.args(["--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", classpath]);
            java
        }
        None => Command::new("hbase"),
    };
    command.args(["patterdale.Bridge", action, &format!("patterdale_{}", definition.id), table]);
    command.args(definition.parameters.iter().map(|(name, value)| format!("{name}={value}")));
    if let Some(after) = load {
        command.arg(format!("load.after={after}"));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(|cause| {
        Error::invalid(problem![
            format!("cannot run {} ({cause}); ", command.get_program().display()),
            "put hbase on the PATH, or give HBase's jars and patterdale-hbase.jar with ",
            Setting::ConnectionParameter,
            " java.classpath=…"
        ])
    })
}

/// Returns what the bridge prints.
fn administer(definition: &Definition, action: &str) -> Result<Vec<u8>> {
    let output = spawn(definition, action, &definition.table()?, None)?
        .wait_with_output()
        .failed_to("wait for", "HBase's client")?;
    let problem = format!(
        "HBase did not {action} the indexer, for the reason above; is it up, with patterdale-hbase.jar in its lib, \
         and has this user the global ADMIN permission?"
    );
    if output.status.success() { Ok(output.stdout) } else { Err(Error::invalid(problem)) }
}

/// Adds the replication peer, or tells it a new address. By default that is a free port on loopback.
pub(super) fn subscribe(definition: &mut Definition) -> Result<()> {
    if !definition.parameters.contains_key(LISTEN) {
        let address =
            TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).failed_to("listen on", "127.0.0.1")?;
        definition.parameters.insert(LISTEN.into(), address.to_string());
    }
    // A new peer, as on another cluster, has none of the changes so far.
    if administer(definition, "subscribe")?.trim_ascii_end().ends_with(b"added") {
        definition.request_load();
    }
    Ok(())
}

pub(super) fn unsubscribe(definition: &Definition) -> Result<()> {
    administer(definition, "unsubscribe").map(drop)
}

/// It ends by itself when our process does, since its input then ends.
pub(super) struct Bridge(Child);

impl Bridge {
    /// With `load`, the table is scanned too, after that row in Base64.
    pub(super) fn start(definition: &Definition, table: &str, load: Option<&str>) -> Result<(Self, ChildStdout)> {
        let mut child = spawn(definition, "follow", table, load)?;
        let output = child.stdout.take().expect("it is piped");
        Ok((Self(child), output))
    }

    /// Says that all it has given is committed.
    pub(super) fn acknowledge(&mut self) -> Result<()> {
        let written = self.0.stdin.as_mut().map_or(Ok(()), |input| input.write_all(b"\n"));
        written.map_err(|_| Error::invalid("HBase's client has ended; nothing is lost, so run this again"))
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
