//! Whether an index fits what is asked of it, and how to get one that does.

use std::sync::Arc;

use super::{Index, has_keys};
use crate::document::fields;
use crate::error::{Cure, Error, Problem, Rebuild, Result, Setting, excerpt, problem};
use crate::schema::{Dense, Positions, Schema};
use crate::store::remote::is_url;

impl Schema {
    /// In what respect documents that were indexed with these settings differ from those of `theirs`.
    fn misfit(&self, theirs: &Self) -> Option<Problem> {
        if let Err(respect) = theirs.catalog().clone().absorb(self.catalog()) {
            return Some(respect.into());
        }
        let mut differences = self.differences(theirs);
        // Solr's `id` is one of the usual names, so naming it changes little.
        let has_usual_id = |schema: &Self| ["", "id"].contains(&schema.records.id.as_str());
        if has_usual_id(self) && has_usual_id(theirs) {
            differences.retain(|&setting| setting != Setting::RecordId);
        }
        if let Some(&setting) = differences.first() {
            let values = format!(" ('{}', where it has '{}')", self.value_of(setting), theirs.value_of(setting));
            Some(problem![setting, values])
        } else if self.analysis.stopwords != theirs.analysis.stopwords
            || self.analysis.term_filters != theirs.analysis.term_filters
        {
            Some("their stop words".into())
        } else if self.dense != theirs.dense {
            Some("their dense vectors".into())
        } else if self.is_imported != theirs.is_imported {
            Some("their origin, since only one was imported".into())
        } else if theirs.records.keeps_fields && !self.records.keeps_fields {
            Some("not keeping their fields".into())
        } else {
            None
        }
    }

    /// Takes in the fields that another has declared, if its documents can join this one's. Otherwise says how they differ.
    pub(super) fn absorb(&mut self, other: &Self) -> Result<(), Problem> {
        if let Some(respect) = other.misfit(self) {
            return Err(respect);
        }
        Ok(Arc::make_mut(&mut self.records.catalog).absorb(other.catalog())?)
    }

    /// A field to which it gives a type, and that documents of `index` have without that type.
    pub(crate) fn field_typed_apart_from(&self, index: &Index) -> Result<Option<&String>> {
        let kind = |schema: &Self, name| schema.catalog().kind_of(name).map(|(kind, _)| kind);
        for name in self.catalog().fields.keys() {
            if kind(self, name) != kind(index.schema(), name) && has_keys(index, &fields::all_keys(name))? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Fails unless documents that were indexed with these settings can join `index`.
    pub(crate) fn check_fits(&self, index: &Index) -> Result<()> {
        let typed_apart =
            self.field_typed_apart_from(index)?.map(|name| format!("the type of {}", excerpt(name)).into());
        let Some(respect) = self.misfit(index.schema()).or(typed_apart) else { return Ok(()) };
        let cure = Cure::IndexAlike(Box::new(index.schema().clone()));
        let problem = problem!["the new documents differ from this index in ", respect, "; ", cure];
        Err(Error::in_file(&index.location().manifest(), problem))
    }
}

impl Index {
    fn rebuild(&self, change: impl FnOnce(&mut Schema)) -> Box<Rebuild> {
        let mut schema = self.schema().clone();
        change(&mut schema);
        // Keeping fields is the one change that is not among the fixed settings.
        let changed = schema.differences(self.schema()).first().copied().unwrap_or(Setting::KeptFields);

        let own_folder = &self.location().folder;
        let folder = match own_folder.file_name() {
            Some(name) => own_folder.with_file_name(format!("{}-new", name.to_string_lossy())),
            None if is_url(own_folder) => own_folder.with_file_name("index-new"),
            None => "index-new".into(),
        };
        Box::new(Rebuild { schema, changed, folder, shards: self.shards(), documents: self.documents() })
    }

    /// How to get an index like this one, with `change`. Following it leaves this one as it is.
    pub(crate) fn rebuild_advice(&self, change: impl FnOnce(&mut Schema)) -> Cure {
        Cure::Rebuild(self.rebuild(change))
    }

    /// The number of the field with this name, in any letter case. One of the tags in `A|B` names it too.
    pub(crate) fn field(&self, name: &str) -> Result<usize> {
        self.schema().field_named(name).ok_or_else(|| {
            let name = excerpt(&name.to_uppercase());
            let rebuild = self.rebuild(|schema| schema.fields.push(name.clone()));
            Error::NoField { name, fields: self.schema().fields.clone(), rebuild }
        })
    }

    /// Where a key is among the stored ones, in any letter case.
    pub(crate) fn require_stored(&self, key: &str) -> Result<usize> {
        self.schema().stored_place(key).ok_or_else(|| {
            let key = excerpt(key);
            let rebuild = self.rebuild(|schema| schema.stored.push(key.clone()));
            Error::NotStored { key, rebuild }
        })
    }

    /// Fails unless positions are stored.
    pub(crate) fn require_positions(&self, purpose: &str) -> Result<()> {
        if self.schema().positions.is_some() {
            return Ok(());
        }
        let rebuild = self.rebuild(|schema| schema.positions = Some(Positions::default()));
        Err(Error::NoPositions { purpose: purpose.into(), rebuild })
    }

    /// What its dense vectors are. It is an error if it has none.
    pub(crate) fn require_dense(&self) -> Result<&Dense> {
        self.schema().dense.as_ref().ok_or_else(|| {
            let fact =
                format!("the index in {} has no dense vectors; build one with ", self.location().folder.display());
            Error::invalid(problem![fact, Setting::Encoder, " or ", Setting::DocumentVectors])
        })
    }

    /// Fails unless there is a direct index.
    pub(crate) fn require_direct(&self, purpose: &str) -> Result<()> {
        if self.has_direct() {
            return Ok(());
        }
        Err(Error::NoDirectIndex { purpose: purpose.into() })
    }
}
