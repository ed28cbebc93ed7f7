//! Checks a query in Solr's syntax against an index, to find which documents match, and which words score.

use std::ops::Bound;
use std::sync::Arc;

use super::syntax::{self, ALL_TEXT, Clause, ClauseValue, Defaults};
use super::text::{Rigour, ScoredCondition, TextQuery};
use super::untyped::{UntypedQuery, ends, typed};
use crate::document::fields;
use crate::document::fields::FieldType;
use crate::error::{Error, Result, excerpt, problem};
use crate::index::{Index, field_names, has_keys};
use crate::matching::matching_documents;
use crate::model::MAX_MAGNITUDE;
use crate::query::kept::Scope;
use crate::query::{Condition, Entry, Operator, Requirement, SharedCondition};

/// What a query is for, which decides how far it may be from what the index can answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// It ranks, and its optional words are prose.
    Searching,
    /// It thins out what another query finds.
    Filtering,
    /// It is for documents that are yet to come.
    Watching,
    /// No slip in it may widen it. Documents that wait to be added may bring fields of their own.
    Deleting { has_waiting: bool },
    /// It is a delete that has been checked already.
    Committing,
}

/// A query that only chooses documents.
pub(crate) fn condition(index: &Index, query: &str, defaults: &Defaults, purpose: Purpose) -> Result<Condition> {
    Resolver::new(index, defaults, purpose).whole(query)
}

/// A query that ranks, before its words are analysed.
pub(crate) struct ResolvedQuery {
    pub(crate) condition: Condition,
    pub(crate) scorings: Vec<ClauseScoring>,
}

pub(crate) fn resolve(index: &Index, query: &str, defaults: &Defaults) -> Result<ResolvedQuery> {
    let mut resolver = Resolver::new(index, defaults, Purpose::Searching);
    let condition = resolver.whole(query)?;
    Ok(ResolvedQuery { condition, scorings: resolver.scorings })
}

/// Fails if a delete could take more than it says. `has_waiting` is whether documents wait to be added before it.
pub(crate) fn check_delete(index: &Index, query: &str, has_waiting: bool) -> Result<()> {
    let defaults = Defaults::default();
    let mut resolver = Resolver::new(index, &defaults, Purpose::Deleting { has_waiting });
    let docs = matching_documents(index, &resolver.whole(query)?)?;
    let Some(name) = resolver.excluding_field else { return Ok(()) };
    // An index may also have documents that did not keep their fields, though they may have had this one.
    for doc in docs {
        if index.stored_with_fields(doc)?.1.is_none() {
            return Err(Error::invalid(format!(
                "{} did not keep its fields, so it cannot be told whether its {} would spare it; delete by docno",
                excerpt(&index.docno(doc)?),
                excerpt(&name)
            )));
        }
    }
    Ok(())
}

/// What scores for one clause.
pub(crate) struct ClauseScoring {
    pub(crate) entries: Vec<Entry>,
    /// Whether their words are terms, and not as they were typed.
    pub(crate) is_analysed: bool,
    /// The documents that they score, if the postings do not tell: those with the words in the clause's own field.
    pub(crate) among: Option<SharedCondition>,
}

/// Where a clause stands in its query.
#[derive(Clone, Copy)]
struct Standing {
    /// `None` under an exclusion, where nothing scores.
    weight: Option<f64>,
    /// Whether it is optional all the way up, with no operator beside it.
    is_prose: bool,
    /// Whether it is under an odd number of exclusions.
    is_negated: bool,
}

struct Resolver<'a> {
    index: &'a Index,
    defaults: &'a Defaults,
    purpose: Purpose,
    scorings: Vec<ClauseScoring>,
    /// A kept field by which it excludes, if there is one.
    excluding_field: Option<String>,
}

fn docnos(value: &ClauseValue) -> Condition {
    match (value, ends(value)) {
        (ClauseValue::Word(docno) | ClauseValue::Phrase(docno, _), _) => Condition::Docno(docno.clone()),
        (ClauseValue::Prefix(start), _) => {
            Condition::Docnos(Bound::Included(start.clone()), Bound::Excluded(format!("{start}{}", char::MAX)))
        }
        (_, (low, high)) => Condition::Docnos(low.map(String::from), high.map(String::from)),
    }
}

fn is_any(value: &ClauseValue) -> bool {
    matches!(value, ClauseValue::Any | ClauseValue::Range(Bound::Unbounded, Bound::Unbounded))
}

impl<'a> Resolver<'a> {
    fn new(index: &'a Index, defaults: &'a Defaults, purpose: Purpose) -> Self {
        Self { index, defaults, purpose, scorings: Vec::new(), excluding_field: None }
    }

    fn whole(&mut self, query: &str) -> Result<Condition> {
        let is_prose = matches!(self.purpose, Purpose::Searching | Purpose::Watching);
        self.resolve(&syntax::parse(query, self.defaults)?, Standing { weight: Some(1.0), is_prose, is_negated: false })
    }

    /// Whether a clause is a word of prose of which the index keeps nothing, as a stop word is.
    fn is_left_out(&self, clause: &Clause) -> bool {
        match clause {
            Clause::Boost(inner, _) => self.is_left_out(inner),
            Clause::Field(name, ClauseValue::Word(text)) => {
                // A kept field's value may be all that there is to it, as in land:(IT SE).
                let is_running_text = match name.as_deref().or(self.defaults.field.as_deref()) {
                    None => true,
                    Some(name) if ["text", ALL_TEXT].contains(&name) => true,
                    Some(own) if name.is_none() => {
                        self.index.schema().field_named(own).is_some() || fields::is_named_as_text(own)
                    }
                    Some(name) => self.index.schema().field_named(name).is_some() && !self.index.keeps_fields(),
                };
                is_running_text && self.index.analyzer().terms(text).is_empty()
            }
            _ => false,
        }
    }

    fn resolve(&mut self, clause: &Clause, standing: Standing) -> Result<Condition> {
        match clause {
            Clause::All => Ok(Condition::All),
            Clause::Boost(inner, boost) => self.boosted(inner, *boost, standing),
            Clause::Field(name, value) => {
                let is_prose =
                    standing.is_prose && name.as_deref().is_none_or(|name| ["text", ALL_TEXT].contains(&name));
                self.field(name.as_deref().or(self.defaults.field.as_deref()), value, Standing { is_prose, ..standing })
            }
            Clause::Group { members, has_operators } => {
                let is_prose = standing.is_prose && !has_operators;
                let is_passed_over = |(requirement, clause): &(Requirement, Clause)| {
                    is_prose && *requirement == Requirement::Optional && self.is_left_out(clause)
                };
                let mut kept: Vec<_> = members.iter().filter(|member| !is_passed_over(member)).collect();
                // A stop word among others is prose. Alone, it is what is asked for.
                let is_prose = is_prose && kept.iter().any(|member| member.0 != Requirement::Forbidden);
                if !is_prose {
                    kept = members.iter().collect();
                }
                let mut conditions = Vec::new();
                for (requirement, clause) in kept {
                    let weight = standing.weight.filter(|_| *requirement != Requirement::Forbidden);
                    let is_prose = is_prose && *requirement == Requirement::Optional;
                    let is_negated = standing.is_negated != (*requirement == Requirement::Forbidden);
                    conditions.push((*requirement, self.resolve(clause, Standing { weight, is_prose, is_negated })?));
                }
                if !members.is_empty() && members.iter().all(|member| member.0 == Requirement::Forbidden) {
                    conditions.push((Requirement::Required, Condition::All));
                }
                Ok(Condition::boolean(conditions))
            }
        }
    }

    fn boosted(&mut self, clause: &Clause, boost: f64, standing: Standing) -> Result<Condition> {
        let weight = standing.weight.map(|weight| weight * boost);
        if weight.unwrap_or(boost) > MAX_MAGNITUDE {
            let problem = format!("the query's weights multiply to more than {MAX_MAGNITUDE:e}; use smaller ones");
            return Err(Error::invalid(problem));
        }
        let before = self.scorings.len();
        let condition = self.resolve(clause, Standing { weight, ..standing })?;
        if self.purpose == Purpose::Searching && weight.is_some() && boost != 1.0 && self.scorings.len() == before {
            return Err(Error::invalid(format!(
                "^{boost} would have no effect, since only words of text score, and not ids, numbers or exact strings; remove it, or sort"
            )));
        }
        Ok(condition)
    }

    fn is_guarded(&self) -> bool {
        !matches!(self.purpose, Purpose::Watching | Purpose::Committing)
    }

    /// Fails if no document has a field, and that is likely a slip.
    fn check_defined(&self, name: &str, standing: Standing) -> Result<()> {
        let index = self.index;
        let has_suffix = fields::kind_of(name).is_some() || fields::is_named_as_text(name);
        let could_have_it = has_suffix && (index.keeps_fields() || index.documents() == 0);
        let must_exist = match self.purpose {
            Purpose::Watching | Purpose::Committing => false,
            Purpose::Searching | Purpose::Filtering => !could_have_it,
            // To exclude by a misspelt field is to exclude nothing.
            Purpose::Deleting { has_waiting } => standing.weight.is_none() || !could_have_it && !has_waiting,
        };
        if !must_exist || index.schema().stored_place(name).is_some() || has_keys(index, &fields::all_keys(name))? {
            return Ok(());
        }
        let reason = if index.keeps_fields() || index.documents() == 0 {
            "no committed document has it; mend the name, or leave it out".into()
        } else {
            problem![
                "the index does not keep its documents' fields; ",
                index.rebuild_advice(|schema| schema.records.keeps_fields = true)
            ]
        };
        Err(Error::invalid(problem![format!("undefined field {}: ", excerpt(name)), reason]))
    }

    /// `text` is all of a document's text, unless documents have a field of that name among others.
    fn takes_text_for_all(&self) -> Result<bool> {
        let index = self.index;
        if !index.keeps_fields() || self.defaults.field.as_deref() == Some("text") {
            return Ok(true);
        } else if self.is_deleting() {
            return Ok(false);
        } else if !has_keys(index, &fields::all_keys("text"))? {
            return Ok(true);
        }
        for name in field_names(index)?.iter().filter(|name| *name != "text") {
            if has_keys(index, &fields::text_keys(name))? {
                return Ok(false);
            }
        }
        Ok(self.purpose != Purpose::Watching)
    }

    /// A clause on one of the index's own fields. The schema may yet leave out the text of a kept key that it names.
    fn indexed_field(
        &mut self,
        name: &str,
        field: usize,
        value: &ClauseValue,
        standing: Standing,
    ) -> Result<Condition> {
        let text = self.text(Scope::Field(field), value, standing)?;
        if !self.index.keeps_fields() || self.index.schema().is_always_text(name) || name.eq_ignore_ascii_case("ELSE") {
            return Ok(text);
        }
        let untyped = UntypedQuery { index: self.index, name, is_guarded: self.is_guarded(), spares: false };
        Ok(Condition::any_of(untyped.values(value)?.into_iter().chain([text])))
    }

    fn is_deleting(&self) -> bool {
        matches!(self.purpose, Purpose::Deleting { .. } | Purpose::Committing)
    }

    fn field(&mut self, name: Option<&str>, value: &ClauseValue, standing: Standing) -> Result<Condition> {
        let index = self.index;
        if let Some(name) = name
            && let Some(field) = index.schema().field_named(name)
            && !(fields::kind_of(name).is_some() && index.keeps_fields())
        {
            return self.indexed_field(name, field, value, standing);
        }
        let name = match name {
            None | Some(ALL_TEXT) => return self.text(Scope::All, value, standing),
            Some("text") if self.takes_text_for_all()? => return self.text(Scope::All, value, standing),
            Some("id") => return Ok(docnos(value)),
            Some("docno") => return Ok(Condition::any_of([docnos(value), typed("docno", FieldType::Exact, value)?])),
            Some(name) => name,
        };
        self.check_defined(name, standing)?;
        let is_stored = index.schema().stored_place(name).is_some();
        if standing.weight.is_none() && !is_stored {
            self.excluding_field = Some(name.into());
        }
        if let Some((kind, _)) = fields::kind_of(name) {
            if is_stored && !index.keeps_fields() && self.is_guarded() {
                let advice = index.rebuild_advice(|schema| schema.records.keeps_fields = true);
                return Err(Error::invalid(problem![excerpt(name), " is only stored, and has no type; ", advice]));
            }
            return typed(name, kind, value);
        }
        let untyped = UntypedQuery {
            index,
            name,
            is_guarded: self.is_guarded(),
            spares: self.is_deleting() && standing.is_negated,
        };
        if is_any(value) && !is_stored {
            return Ok(Condition::Keys(fields::all_keys(name)));
        } else if matches!(value, ClauseValue::Range(..)) && !is_stored && !fields::is_named_as_text(name) {
            return untyped.range(value);
        }
        let mut members = untyped.values(value)?;
        members.push(self.text(Scope::Key(name.into()), value, standing)?);
        Ok(Condition::any_of(members))
    }

    fn text(&mut self, scope: Scope, value: &ClauseValue, standing: Standing) -> Result<Condition> {
        let rigour = match self.purpose {
            _ if self.is_deleting() => Rigour::Delete,
            Purpose::Searching if standing.is_prose => Rigour::Prose,
            _ => Rigour::Condition,
        };
        let query = TextQuery { index: self.index, scope, rigour };
        let analyzer = self.index.analyzer();
        let words = |text: &str| {
            Vec::from_iter(analyzer.analysis().tokeniser.tokens(text).iter().map(|token| query.word(token)))
        };
        let (condition, operators) = match value {
            _ if is_any(value) => return Ok(query.any_text()),
            ClauseValue::Any | ClauseValue::Range(..) => {
                return Err(Error::invalid("text has no ranges; use a field with a suffix such as _i, _dt or _s"));
            }
            ClauseValue::Prefix(typed) => {
                let ScoredCondition { condition, operator } = query.prefix(typed)?;
                (condition, Vec::from_iter(operator))
            }
            ClauseValue::Word(text) if rigour == Rigour::Prose && !analyzer.terms(text).is_empty() => {
                (query.any_word(text), words(text))
            }
            ClauseValue::Word(text) => (query.phrase(text, 0)?, words(text)),
            ClauseValue::Phrase(text, slop) => {
                let condition = query.phrase(text, *slop)?;
                let count = analyzer.terms(text).len() as u32;
                let operators = match (&query.scope, *slop) {
                    _ if count < 2 || !query.has_positions() => words(text),
                    (Scope::All, 0) => vec![Operator::Ordered(1, words(text))],
                    (Scope::All, slop) => vec![Operator::Unordered(slop.saturating_add(count), words(text))],
                    _ => words(text),
                };
                (condition, operators)
            }
        };
        let Some(weight) = standing.weight.filter(|_| self.purpose == Purpose::Searching) else { return Ok(condition) };
        let entry = |operator| Entry { weight, emphasis: weight, ..Entry::new(operator) };
        let is_prefix = matches!(value, ClauseValue::Prefix(_));
        let mut scoring =
            ClauseScoring { entries: operators.into_iter().map(entry).collect(), is_analysed: is_prefix, among: None };
        // The postings that score say nothing of a key, or of the field of a prefix, or of what a stem was.
        let is_wider = match query.scope {
            Scope::Key(_) => true,
            Scope::Field(_) => is_prefix,
            Scope::All => is_prefix && !condition.is_bag_of_words(),
        };
        if !is_wider {
            self.scorings.push(scoring);
            return Ok(condition);
        }
        let shared = SharedCondition(Arc::new(condition));
        // A clause that matches only numbers or exact strings has nothing to weigh.
        let is_text = match &query.scope {
            Scope::Key(key) => {
                fields::is_named_as_text(key)
                    || self.index.schema().stored_place(key).is_some()
                    || has_keys(self.index, &fields::text_keys(key))?
            }
            _ => true,
        };
        if is_text {
            scoring.among = Some(shared.clone());
            self.scorings.push(scoring);
        }
        Ok(Condition::Shared(shared))
    }
}
