//! The indices of an experiment: one for each distinct way that its systems index the collection.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::system::{System, SystemSource};
use super::{Study, in_system, key_of};
use crate::config::{Origin, is_for_indexing, keys};
use crate::error::{Error, IoContext, Result, excerpt, problem};
use crate::eval::cure_for_docnos;
use crate::experiment::BatchRetrieval;
use crate::index::{DocId, Index, Location};
use crate::indexer::{Plan, Resources};
use crate::input::spec;
use crate::input::spec::Missing;
use crate::store::{digest, digest_file, files, write_atomically};
use crate::terrier;
use crate::writer::{Mode, build};

pub(super) struct Indices {
    by_key: BTreeMap<String, Index>,
    /// The key of each system's index, if it retrieves.
    keys: Vec<Option<String>>,
}

fn needs_positions(system: &System) -> bool {
    let SystemSource::Retrieval(grid) = &system.source else { return false };
    let properties = system.home.properties.clone();
    let is_tuned = |(name, values): &(String, Vec<String>)| {
        [keys::SEQUENTIAL_DEPENDENCE.name, keys::SDM.name, keys::FDM.name, keys::MODIFIERS.name]
            .contains(&name.as_str())
            || [keys::PIPELINE.name, keys::MODEL.name].contains(&name.as_str())
                && values.iter().any(|stages| terrier::uses_positions(stages))
    };
    grid.axes.iter().any(is_tuned)
        || [&keys::SEQUENTIAL_DEPENDENCE, &keys::SDM, &keys::FDM].iter().any(|key| properties.get(key))
        || terrier::uses_positions(&properties.model())
        || !properties.get(&keys::MODIFIERS).is_empty()
        || terrier::uses_positions(&properties.get(&keys::PIPELINE))
}

/// Opens the index that was built under `key`, or builds it. An opened one checks its own pages.
fn open_or_build(plan: &Plan, folder: PathBuf, key: &str, resources: &Resources) -> Result<Index> {
    let note = folder.join("key");
    let location = Location::new(folder, "data")?;
    let stamp = || Ok::<_, Error>(format!("{key} {}\n", digest_file(&location.manifest())?));
    if stamp().ok().is_some_and(|stamp| fs::read_to_string(&note).is_ok_and(|kept| kept == stamp))
        && let Ok(index) = Index::open_at(&location)
    {
        log::info!("reusing {}, whose files and settings are unchanged", location.folder.display());
        return Ok(index);
    }
    log::info!("indexing into {}", location.folder.display());
    build(plan, resources, &location, Mode::Overwrite)?;
    write_atomically(&note, stamp()?.as_bytes())?;
    Index::open_at(&location)
}

impl Indices {
    pub(super) fn of(&self, system: usize) -> Option<(&Index, &str)> {
        self.keys[system].as_ref().map(|key| (&self.by_key[key], key.as_str()))
    }

    /// That of the first system that retrieves, or else the one that is given.
    pub(super) fn first(&self) -> Option<&Index> {
        self.keys.iter().flatten().next().map(|key| &self.by_key[key]).or(self.by_key.values().next())
    }

    pub(super) fn prepare(study: &mut Study, batch: &BatchRetrieval) -> Result<Self> {
        let indices = match study.design.index.clone() {
            Some(path) => Self::given(study, &path)?,
            None => Self::built(study, batch)?,
        };
        for index in indices.by_key.values() {
            study.check_docnos(index)?;
        }
        Ok(indices)
    }

    fn given(study: &mut Study, path: &Path) -> Result<Self> {
        let only_builds =
            |name: &&str| is_for_indexing(name) && ![keys::PRESET.name, keys::ENCODER.name].contains(name);
        for system in &study.design.systems {
            if let Some(name) = system.home.properties.given().into_keys().find(only_builds) {
                return Err(Error::invalid(format!(
                    "{name} cannot change the index that is given; name the collection instead"
                )));
            }
        }
        let index = Index::open_at(&Location::from_reference(path)?)?;
        // A manifest has the checksum of every file.
        let manifest = index.location().manifest();
        let key = key_of(&[digest(&files::read(&manifest).failed_to("read", &manifest)?)])?;
        let keys = study
            .design
            .systems
            .iter()
            .map(|system| matches!(system.source, SystemSource::Retrieval(_)).then(|| key.clone()));
        Ok(Self { keys: keys.collect(), by_key: [(key, index)].into() })
    }

    fn built(study: &mut Study, batch: &BatchRetrieval) -> Result<Self> {
        let Study { design, digests, program, .. } = study;
        let files = design
            .collection
            .iter()
            .map(|entry| spec::expand(entry, Missing::Refuse))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let contents =
            files.iter().map(|file| Ok((file.as_os_str(), digests.of(file)?))).collect::<Result<Vec<_>>>()?;
        let wants_positions = design.systems.iter().any(needs_positions);
        let mut plans = BTreeMap::new();
        let mut keys = Vec::new();
        for system in &mut design.systems {
            if !matches!(system.source, SystemSource::Retrieval(_)) {
                keys.push(None);
                continue;
            }
            if wants_positions {
                system.home.properties.set(keys::POSITIONS.name, "true", Origin::DefaultControl)?;
            }
            // Snippets and re-rankers need it.
            system.home.properties.set(keys::STORED_KEYS.name, "text", Origin::DefaultControl)?;
            let plan = terrier::plan(&system.home, files.clone())?;
            let properties = system.home.properties.clone();
            // A slip in a model's name should not wait for the build.
            let first = match &system.source {
                SystemSource::Retrieval(grid) => grid.home_at(0, &system.home)?.properties,
                _ => properties,
            };
            terrier::check_model(&first.model(), &first, &plan.schema.fields)
                .map_err(|error| in_system(system, error))?;
            let vectors = plan.vectors.as_ref().map(|file| digests.of(&file.path)).transpose()?;
            if let Some(file) = &plan.vectors {
                // It was for the build, and a search refuses to be given it.
                system.home.properties.unset(keys::DOCUMENT_VECTORS.name);
                system.home.properties.set(keys::DOCUMENT_VECTORS.name, &file.path.to_string_lossy(), Origin::File)?;
            }
            let key = key_of(&(&program, plan.settings_digest(), &contents, vectors))?;
            keys.push(Some(key.clone()));
            plans.insert(key, plan);
        }
        let resources = Resources {
            show_progress: batch.show_progress,
            ..terrier::resources(&design.home.properties, batch.threads)
        };
        let open = |(key, plan): (String, Plan)| {
            let index = open_or_build(&plan, design.output.join("indices").join(&key[..12]), &key, &resources)?;
            Ok((key, index))
        };
        Ok(Self { by_key: plans.into_iter().map(open).collect::<Result<_>>()?, keys })
    }
}

/// Says so if the index has a docno with more zeros before its number, as CACM's judgments need.
fn padding_hint(index: &Index, docno: &str) -> Result<String> {
    const MOST_DIGITS: usize = 12;
    let (prefix, number) = docno.split_at(docno.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    for width in (number.len() + 1..=MOST_DIGITS).filter(|_| !number.is_empty()) {
        let padded = format!("{prefix}{number:0>width$}");
        if index.find(&padded)?.is_some() {
            return Ok(format!(" (it has {}, so the judgments may have lost leading zeros)", excerpt(&padded)));
        }
    }
    Ok(String::new())
}

impl Study {
    fn check_docnos(&mut self, index: &Index) -> Result<()> {
        let judged =
            self.topics.iter().filter_map(|topic| self.qrels.judged_id(&topic.id)).flat_map(|id| self.qrels.grades(id));
        let relevant: BTreeSet<&str> = judged.filter(|(_, grade)| *grade > 0).map(|(docno, _)| docno).collect();
        let mut absent = Vec::new();
        for &docno in &relevant {
            if index.find(docno)?.is_none() {
                absent.push(docno);
            }
        }
        let count = absent.len();
        let all = relevant.len();
        let example = excerpt(absent.first().unwrap_or(&"none"));
        if count == all {
            let ours = index.docno(DocId(0))?;
            let cure = cure_for_docnos(&ours, &example).unwrap_or("do they belong together?".into());
            let ours = excerpt(&ours);
            let fact =
                format!("none of its relevant documents (such as {example}) is in the index (which has {ours}); ");
            let problem = problem![fact, cure];
            return Err(Error::in_file(self.qrels.path(), problem));
        }
        let note = format!(
            "{count} of the {all} relevant documents, such as {example}, are not in the index, and count as missed{}",
            padding_hint(index, absent.first().unwrap_or(&""))?
        );
        if count > 0 && !self.notes.contains(&note) {
            self.note(note);
        }
        if index.location().skipped_list().exists() {
            self.note(format!("indexing left out what is listed in {}", index.location().skipped_list().display()));
        }
        Ok(())
    }
}
