//! Lily's `server`: every indexer that follows HBase, each on a thread, including those that are added later.

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::Duration;

use super::Indexers;
use crate::collections::Collections;
use crate::config::Home;
use crate::error::Result;

/// How often it looks for new indexers.
const LOOK_TIME: Duration = Duration::from_millis(500);
/// How long an indexer that has failed waits before it is run again.
const RETRY_TIME: Duration = Duration::from_secs(10);

/// Runs until the process is stopped.
pub(crate) fn run_all(home: &Home, collections: &Collections) -> Result<()> {
    let mut running = BTreeMap::<(String, String), JoinHandle<()>>::new();
    loop {
        running.retain(|_, thread| !thread.is_finished());
        for collection in collections.names()? {
            let location = collections.location(&collection)?;
            for (name, _) in Indexers::read(&location)?.0.into_iter().filter(|(_, definition)| definition.is_hbase()) {
                let (home, location) = (home.clone(), location.clone());
                running.entry((collection.clone(), name.clone())).or_insert_with(|| {
                    log::info!("{name}: indexing into {collection}");
                    std::thread::spawn(move || {
                        if let Err(error) = super::run(&home, &location, &name) {
                            log::error!("{name} is run again in {} s: {}", RETRY_TIME.as_secs(), error.reported());
                            std::thread::sleep(RETRY_TIME);
                        }
                    })
                });
            }
        }
        std::thread::sleep(LOOK_TIME);
    }
}
