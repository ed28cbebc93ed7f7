//! A build as tasks that separate processes run, on any machines that share the index's folder or store.
//!
//! A task's output appears whole, under a name that stands for all of its inputs. So tasks can be repeated, or run
//! twice at once, and nothing reaches the index before the commit.

mod spark;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
pub(crate) use spark::build_on_spark;

use crate::error::{Cure, Error, IoContext, Result, problem};
use crate::index::{Index, Location};
use crate::indexer::{
    Counters, Finished, MapOutput, Plan, Progress, Resources, Scrutiny, Shard, SharedReduce, is_finished, map_all,
    unfinished_splits,
};
use crate::input;
use crate::parallel::Workers;
use crate::store::remote::is_url;
use crate::store::{Container, ContainerWriter, digest, files, remote, write_atomically};
use crate::writer::{Mode, Session};

const SKIPPED: &str = "skipped";

/// How much of a digest names the folder of all tasks, and that of one shard.
const MAPS_NAME_DIGITS: usize = 16;
const SHARD_NAME_DIGITS: usize = 24;

/// A kind of task. All tasks of one stage must end before those of the next start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TaskKind {
    /// Turn some files into runs.
    Map,
    /// Merge one shard's runs for some ranges of terms.
    Reduce,
    /// Write one shard's segment.
    Finish,
}

impl TaskKind {
    /// Its name on the command line.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Reduce => "reduce",
            Self::Finish => "finish",
        }
    }
}

/// All that tasks need to know. It holds no secret.
#[derive(Serialize, Deserialize)]
pub(crate) struct Cluster {
    version: String,
    /// What relative paths start from. They are not made absolute, since a path can be a docno.
    directory: PathBuf,
    location: Location,
    /// The folder for the tasks' files.
    maps: PathBuf,
    mode: Mode,
    base: BaseVersion,
    /// The reduce tasks for each shard. If there would be only one, the finish does its work.
    reducers: usize,
    resources: Resources,
    /// How many map tasks an earlier build had finished.
    resumed_tasks: usize,
    pub(crate) plan: Plan,
}

/// The index that was there when a build was planned.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct BaseVersion {
    manifest_digest: Option<String>,
    next_file: u64,
}

fn base_of(session: &Session, location: &Location) -> Result<BaseVersion> {
    let manifest = files::if_present(files::read(&location.manifest())).failed_to("read", location.manifest())?;
    Ok(BaseVersion { manifest_digest: manifest.map(|bytes| digest(&bytes)), next_file: session.lock().next_file()? })
}

impl Cluster {
    /// Plans a build with about so many reduce tasks, each with `resources`, resuming what an earlier one left.
    pub(crate) fn new(
        plan: &Plan,
        resources: &Resources,
        reducers: usize,
        location: &Location,
        mode: Mode,
    ) -> Result<Self> {
        // No lock is held while these tasks run, so their files are kept apart from any other writer's.
        let directory = std::env::current_dir().failed_to("open", ".")?;
        let mut inputs = Vec::new();
        for path in &plan.files {
            inputs.push(if is_url(path) { path.clone() } else { directory.join(path) });
        }
        let name = digest(format!("{}{inputs:?}", plan.settings_digest()).as_bytes());
        let maps = location.file(&format!("maps-{}", &name[..MAPS_NAME_DIGITS]));
        Self::start(plan, resources, reducers, location, maps, mode).map(|(cluster, _)| cluster)
    }

    pub(crate) fn start(
        plan: &Plan,
        resources: &Resources,
        reducers: usize,
        location: &Location,
        maps: PathBuf,
        mode: Mode,
    ) -> Result<(Self, Session)> {
        if let Some(stream) = plan.files.iter().find(|path| input::is_stream(path)) {
            return Err(Error::in_file(stream, "tasks on a cluster cannot read a stream; save it as a file"));
        }
        let session = Session::open(plan, location, mode)?;
        let plan = session.plan.clone();
        // Only the finish knows the new order, so it must do the reducing.
        let reducers = if plan.reorder { 0 } else { reducers / plan.shards.max(1) };
        let cluster = Self {
            version: env!("CARGO_PKG_VERSION").into(),
            directory: std::env::current_dir().failed_to("open", ".")?,
            location: location.clone(),
            mode,
            base: base_of(&session, location)?,
            reducers: if reducers > 1 { reducers } else { 0 },
            resources: Resources { show_progress: false, ..resources.clone() },
            resumed_tasks: plan.splits.len() - unfinished_splits(&plan, &maps, Scrutiny::Receipt)?.len(),
            maps,
            plan,
        };
        Ok((cluster, session))
    }

    /// Writes the plan file.
    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, &serde_json::to_vec(self).map_err(|cause| Error::in_file(path, cause))?)
    }

    /// Reads a plan file, and moves to the directory that its relative paths start from, if it has any.
    pub(crate) fn enter(path: &Path) -> Result<Self> {
        remote::check(path)?;
        let cluster = serde_json::from_slice::<Self>(&files::read(path).failed_to("read", path)?).ok();
        let cluster = cluster.filter(|cluster| cluster.version == env!("CARGO_PKG_VERSION")).ok_or_else(|| {
            Error::in_file(path, problem!["this is not a plan of this version of Patterdale; ", Cure::WritePlan])
        })?;
        if cluster.paths().any(|path| path.is_relative() && !is_url(path)) {
            std::env::set_current_dir(&cluster.directory).map_err(|cause| {
                let cure = "every machine must share it, or else give the files and the index as URLs";
                Error::in_file(&cluster.directory, format!("the build was planned here ({cause}); {cure}"))
            })?;
        }
        Ok(cluster)
    }

    /// Where the index goes.
    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.plan.files.iter().chain([&self.location.folder])
    }

    /// Each stage in turn, with its number of tasks.
    pub(crate) fn stages(&self) -> [(TaskKind, usize); 3] {
        let shards = self.plan.shards.max(1);
        [
            (TaskKind::Map, self.plan.splits.len()),
            (TaskKind::Reduce, shards * self.reducers),
            (TaskKind::Finish, shards),
        ]
    }

    /// The folder for what is made of one shard's runs.
    fn shard_folder(&self, mapped: &MapOutput, shard: usize) -> PathBuf {
        let inputs =
            format!("{:?}", (self.plan.settings_digest(), &mapped.checksums, &self.base, self.reducers, self.mode));
        self.maps.join(format!("{}-{shard:05}", &digest(inputs.as_bytes())[..SHARD_NAME_DIGITS]))
    }

    /// Runs one task on at most so many threads, unless its output is there already.
    pub(crate) fn run(&self, stage: TaskKind, task: usize, threads: usize) -> Result<()> {
        let (_, count) = self.stages()[stage as usize];
        if task >= count {
            return Err(Error::invalid(format!("there are {count} {} task(s), numbered from 0", stage.name())));
        }
        let resources = &self.resources.with_threads(threads);
        let plan = &self.plan;
        let maps = self.maps.clone();
        let workers = &Workers::new(resources.threads)?;
        if !is_url(&maps) && !self.location.folder.is_dir() {
            let problem = "this machine does not see the index's folder; put it on a shared file system, or give a URL";
            return Err(Error::in_file(&self.location.folder, problem));
        }
        let progress = &Progress::new(false);
        let number = match stage {
            TaskKind::Map if is_finished(plan, &maps, task, Scrutiny::Whole) => return Ok(()),
            TaskKind::Map => return map_all(plan, vec![task], None, resources, &maps, workers, progress),
            TaskKind::Reduce => task / self.reducers,
            TaskKind::Finish => task,
        };
        let mut mapped = MapOutput::open(plan, &maps, |shard| shard == number)?;
        let folder = self.shard_folder(&mapped, number);
        let work = tempfile::tempdir().failed_to("create", std::env::temp_dir())?;
        if finished(&folder)?.is_some() {
            return Ok(());
        }
        let base = if self.mode == Mode::Append { Some(Index::open_in_place(&self.location, None)?) } else { None };
        let runs = mapped.runs.swap_remove(number);
        let mut rows = Vec::new();
        let list = |more: &[u8]| {
            if stage == TaskKind::Finish {
                rows.extend_from_slice(more);
            }
            Ok(())
        };
        let mut shard = Shard::new(plan, number, runs, base.as_ref(), work.path(), list)?;
        if self.reducers > 0 {
            shard.shared = Some(SharedReduce { folder: folder.clone(), tasks: self.reducers });
        }
        if stage == TaskKind::Reduce {
            return shard.job().reduce_share(task % self.reducers, resources, workers);
        }
        let path = if is_url(&folder) { work.path().join("segment") } else { folder.join("segment") };
        let mut done = shard.finish(resources, workers, progress, &path, &[])?;
        if is_url(&folder)
            && let Some(segment) = &mut done.segment
        {
            segment.path =
                self.location.future_segment(plan.layout, plan.shards, number, self.base.next_file, done.checksum);
            files::publish(&path, &segment.path)?;
        }
        let mut receipt = ContainerWriter::create(&folder.join("finished"))?;
        receipt.section(SKIPPED, &rows)?;
        receipt.commit(&done)
    }

    /// Commits what the tasks have made, and removes their files.
    pub(crate) fn commit(&self) -> Result<Counters> {
        let session = Session::open(&self.plan, &self.location, self.mode)?;
        if base_of(&session, &self.location)? != self.base {
            let problem =
                "the index has changed since the plan was written; write it again, and finished map tasks are kept";
            return Err(Error::in_file(&self.location.manifest(), problem));
        }
        let counters = self.commit_in(session)?;
        files::discard(&self.maps);
        Ok(counters)
    }

    pub(crate) fn commit_in(&self, mut session: Session) -> Result<Counters> {
        let maps = &self.maps;
        let mut mapped = MapOutput::open(&self.plan, maps, |_| false)?;
        session.review(&mut mapped)?;
        session.counters.resumed_tasks = self.resumed_tasks as u64;
        for shard in 0..self.plan.shards.max(1) {
            let problem = format!("finish task {shard} has not finished; run it, and then commit again");
            let (receipt, done) =
                finished(&self.shard_folder(&mapped, shard))?.ok_or_else(|| Error::in_file(maps, problem))?;
            session.skipped.append(receipt.section(SKIPPED)?.all()?)?;
            session.add(done);
        }
        session.commit()
    }
}

/// The receipt of a shard's finish, if it and its segment are there.
fn finished(folder: &Path) -> Result<Option<(Container, Finished)>> {
    let path = folder.join("finished");
    if !files::exists(&path)? {
        return Ok(None);
    }
    let (receipt, done) = Container::open::<Finished>(&path)?;
    let is_whole = done.segment.as_ref().map_or(Ok(true), |segment| files::exists(&segment.path))?;
    Ok(is_whole.then_some((receipt, done)))
}
