//! A registered reader in the tasks of a cluster.

use std::fs;

use super::built::given;
use crate::cluster::Cluster;
use crate::config::Home;
use crate::document::Document;
use crate::index::{Index, Location};
use crate::indexer::Resources;
use crate::writer::{Mode, build};
use crate::{register, terrier};

#[test]
fn tasks_give_the_index_that_threads_do() {
    register::reader("Lines", |input, sink| {
        for (number, line) in (1..).zip(std::io::BufRead::lines(input)) {
            sink.add(number, Document::default().with("id", number.to_string()).with("text", line?))?;
        }
        Ok(())
    })
    .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("lines");
    fs::write(&file, String::from_iter((0..5000).map(|number| format!("boat w{}\n", number % 97)))).unwrap();
    let plan = |class| {
        terrier::plan(&Home::new(folder.path(), given(&[("trec.collection.class", class)])), vec![file.clone()])
    };
    assert!(plan("Linez").unwrap_err().to_string().contains("did you mean 'Lines'"));

    let plan = plan("Lines").unwrap();
    let [threads, tasks] = ["threads", "tasks"].map(|name| Location::new(folder.path().join(name), "data").unwrap());
    build(&plan, &Resources::default(), &threads, Mode::Create).unwrap();
    let cluster = Cluster::new(&plan, &Resources::default(), 2, &tasks, Mode::Create).unwrap();
    for (stage, tasks) in cluster.stages() {
        for task in 0..tasks {
            cluster.run(stage, task, 1).unwrap();
        }
    }
    cluster.commit().unwrap();
    let segment = |location| fs::read(Index::open_at(location).unwrap().segment_files().next().unwrap()).unwrap();
    assert!(segment(&tasks) == segment(&threads));
}
