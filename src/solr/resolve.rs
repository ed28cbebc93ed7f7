//! Checks a query in Solr's syntax against an index, to find which documents match, and which words score.

use std::ops::Bound;
use std::sync::Arc;

use super::declared::{FieldQuery, Joining, TextScoring};
use super::syntax::{self, Clause, ClauseValue, Defaults};
use super::text::{Rigour, ScoredCondition, TextQuery};
use super::untyped::{UntypedQuery, ends, typed};
use crate::document::catalog::{ALL_TEXT, Catalog, VERSION, ValueKind};
use crate::document::fields::FieldType;
use crate::document::{date_math, fields};
use crate::error::{Error, Result, excerpt, problem};
use crate::index::{Index, field_names, has_keys};
use crate::matching::matching_documents;
use crate::model::MAX_MAGNITUDE;
use crate::query::kept::Scope;
use crate::query::{Bonus, Condition, Entry, Operator, Requirement, SharedCondition};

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
    pub(crate) bonuses: Vec<Bonus>,
}

pub(crate) fn resolve(index: &Index, query: &str, defaults: &Defaults) -> Result<ResolvedQuery> {
    let mut resolver = Resolver::new(index, defaults, Purpose::Searching);
    let condition = resolver.whole(query)?;
    Ok(ResolvedQuery { condition, scorings: resolver.scorings, bonuses: resolver.bonuses })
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
    /// Whether every match of the whole query meets it.
    is_certain: bool,
}

struct Resolver<'a> {
    index: &'a Index,
    catalog: &'a Catalog,
    default_field: Option<&'a str>,
    requires_all: bool,
    now: jiff::Timestamp,
    purpose: Purpose,
    scorings: Vec<ClauseScoring>,
    bonuses: Vec<Bonus>,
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

/// Leaves a score only the documents that meet `condition` too.
fn narrow(among: &mut Option<SharedCondition>, condition: &SharedCondition) {
    *among = Some(match among.take() {
        None => condition.clone(),
        Some(own) => SharedCondition(Arc::new(Condition::And([own, condition.clone()].map(Condition::Shared).into()))),
    });
}

impl<'a> Resolver<'a> {
    fn new(index: &'a Index, defaults: &'a Defaults, purpose: Purpose) -> Self {
        let catalog = index.schema().catalog();
        Self {
            index,
            catalog,
            default_field: defaults.field.as_deref().or(catalog.default_field.as_deref()),
            requires_all: defaults.requires_all.unwrap_or(catalog.requires_all),
            now: defaults.now.unwrap_or_else(date_math::now),
            purpose,
            scorings: Vec::new(),
            bonuses: Vec::new(),
            excluding_field: None,
        }
    }

    fn whole(&mut self, text: &str) -> Result<Condition> {
        let (now, query) = syntax::fixed_time(text).unwrap_or((self.now, text));
        self.now = now;
        let is_prose = matches!(self.purpose, Purpose::Searching | Purpose::Watching);
        let standing = Standing { weight: Some(1.0), is_prose, is_negated: false, is_certain: true };
        self.resolve(&syntax::parse(query, self.requires_all)?, standing)
    }

    /// The field of a collection that a clause is on, unless it is on all the text.
    fn declared_field<'n>(&self, name: Option<&'n str>) -> Option<&'n str> {
        let is_filled = |name: &str| self.catalog.copies.iter().any(|copy| copy.destination == name);
        name.filter(|&name| self.catalog.is_collection() && (name != ALL_TEXT || is_filled(name)))
    }

    /// Whether the analysis of a collection's fields leaves nothing of a clause.
    fn is_void(&self, clause: &Clause) -> bool {
        match clause {
            Clause::All => false,
            Clause::Boost(inner, _) => self.is_void(inner),
            Clause::Group { members, .. } => !members.is_empty() && members.iter().all(|(_, own)| self.is_void(own)),
            Clause::Field(name, value) => {
                self.declared_field(name.as_deref().or(self.default_field)).is_some_and(|name| {
                    self.catalog.text_of(name).is_some_and(|text| FieldQuery { name, text }.is_void(value))
                })
            }
        }
    }

    /// Whether a clause is a word of prose of which the index keeps nothing, as a stop word is.
    fn is_left_out(&self, clause: &Clause) -> bool {
        match clause {
            Clause::Boost(inner, _) => self.is_left_out(inner),
            Clause::Field(name, ClauseValue::Word(text)) => {
                // A kept field's value may be all that there is to it, as in land:(IT SE).
                let is_running_text = match name.as_deref().or(self.default_field) {
                    own if self.declared_field(own).is_some() => false,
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
            Clause::All => Ok(self.with_bonus(Condition::All, None, standing)),
            Clause::Boost(inner, boost) => self.boosted(inner, *boost, standing),
            Clause::Field(name, value) => {
                let is_prose =
                    standing.is_prose && name.as_deref().is_none_or(|name| ["text", ALL_TEXT].contains(&name));
                self.field(name.as_deref().or(self.default_field), value, Standing { is_prose, ..standing })
            }
            Clause::Group { members, has_operators } => {
                self.group(members, Standing { is_prose: standing.is_prose && !has_operators, ..standing })
            }
        }
    }

    fn group(&mut self, all: &[(Requirement, Clause)], standing: Standing) -> Result<Condition> {
        let members: Vec<_> = all.iter().filter(|(_, clause)| !self.is_void(clause)).collect();
        if members.len() < all.len() && matches!(self.purpose, Purpose::Deleting { .. }) {
            return Err(Error::invalid(
                "a clause has only words that its field leaves out, so it would spare nothing; remove it",
            ));
        }
        let is_passed_over = |(requirement, clause): &(Requirement, Clause)| {
            standing.is_prose && *requirement == Requirement::Optional && self.is_left_out(clause)
        };
        let mut kept: Vec<_> = members.iter().copied().filter(|member| !is_passed_over(member)).collect();
        // A stop word among others is prose. Alone, it is what is asked for.
        let is_prose = standing.is_prose && kept.iter().any(|member| member.0 != Requirement::Forbidden);
        if !is_prose {
            kept.clone_from(&members);
        }
        let wanted = kept.iter().filter(|member| member.0 != Requirement::Forbidden).count();
        let before = (self.scorings.len(), self.bonuses.len());
        let mut conditions = Vec::new();
        for &(requirement, ref clause) in kept.iter().copied() {
            let own = Standing {
                weight: standing.weight.filter(|_| requirement != Requirement::Forbidden),
                is_prose: is_prose && requirement == Requirement::Optional,
                is_negated: standing.is_negated != (requirement == Requirement::Forbidden),
                is_certain: standing.is_certain && (requirement == Requirement::Required || wanted == 1),
            };
            conditions.push((requirement, self.resolve(clause, own)?));
        }
        if !members.is_empty() && wanted == 0 {
            conditions.push((Requirement::Required, Condition::All));
        }
        let condition = Condition::boolean(conditions);
        // In Solr, the words of `a AND b` score nothing in a document that has only one of them.
        let is_binding = kept.len() > 1 && kept.iter().any(|member| member.0 != Requirement::Optional);
        if self.catalog.is_collection() && is_binding && !standing.is_certain {
            let shared = SharedCondition(Arc::new(condition.clone()));
            let scorings = self.scorings[before.0..].iter_mut().map(|scoring| &mut scoring.among);
            for among in scorings.chain(self.bonuses[before.1..].iter_mut().map(|bonus| &mut bonus.among)) {
                narrow(among, &shared);
            }
        }
        Ok(condition)
    }

    /// In a collection, a clause that is not text adds the same to the score of each of its matches.
    fn with_bonus(&mut self, condition: Condition, rare_among: Option<Condition>, standing: Standing) -> Condition {
        let scores = self.catalog.is_collection() && self.purpose == Purpose::Searching;
        let Some(weight) = standing.weight.filter(|_| scores) else { return condition };
        let shared = Condition::Shared(SharedCondition(Arc::new(condition)));
        self.bonuses.push(Bonus { condition: shared.clone(), weight, rare_among, among: None });
        shared
    }

    /// The values of one type that a clause asks for, with its date arithmetic worked out.
    fn typed(&self, name: &str, kind: FieldType, value: &ClauseValue) -> Result<Condition> {
        let worked_out = |text: &str| match date_math::evaluate(text, self.now) {
            _ if kind != FieldType::Date || !date_math::is_expression(text) => Ok(text.into()),
            _ if text.starts_with("NOW") && self.purpose == Purpose::Watching => {
                Err(Error::invalid("a stored query cannot have NOW, since it would not move on; give a time"))
            }
            Some(time) => Ok(time.to_string()),
            None => {
                Err(Error::invalid(format!("'{}' is no date arithmetic; write it as in NOW/DAY-7DAYS", excerpt(text))))
            }
        };
        typed(name, kind, &value.rewritten(worked_out)?)
    }

    /// A clause on a field of a collection.
    fn declared(&mut self, name: &str, value: &ClauseValue, standing: Standing) -> Result<Condition> {
        let declared = self.catalog.usable(name).map_err(Error::invalid)?;
        if !declared.field.is_indexed || name == VERSION {
            return Err(Error::invalid(format!(
                "the field {} is not indexed, so it cannot be searched",
                excerpt(name)
            )));
        }
        let is_one_value = matches!(value, ClauseValue::Word(_) | ClauseValue::Phrase(..));
        let text = match declared.kind {
            ValueKind::Text(text) => text,
            ValueKind::Plain(FieldType::Exact) if name == self.catalog.unique_key() => {
                let condition = docnos(&value.rewritten(|id| Ok(self.catalog.docno_of(id).into()))?);
                return Ok(self.with_bonus(condition, is_one_value.then_some(Condition::All), standing));
            }
            &ValueKind::Plain(kind) => {
                let is_term = is_one_value && (kind.is_string() || kind == FieldType::Flag);
                let rare_among = is_term.then(|| Condition::Keys(fields::all_keys(name)));
                return Ok(self.with_bonus(self.typed(name, kind, value)?, rare_among, standing));
            }
            ValueKind::Untyped | ValueKind::Refused(_) => return Ok(Condition::any_of([])),
        };
        let joining = match self.requires_all {
            // Solr would delete all that has either half of PO-7731905.
            _ if self.is_deleting() && !standing.is_negated => Joining::Phrase,
            true => Joining::All,
            false => Joining::Any,
        };
        let (condition, scoring) = FieldQuery { name, text }.resolve(value, joining)?;
        let Some(weight) = standing.weight.filter(|_| self.purpose == Purpose::Searching) else { return Ok(condition) };
        let (operators, among) = match scoring {
            TextScoring::Constant => return Ok(self.with_bonus(condition, None, standing)),
            TextScoring::InMatches(operators) if !standing.is_certain => {
                (operators, Some(SharedCondition(Arc::new(condition.clone()))))
            }
            TextScoring::InMatches(operators) | TextScoring::Anywhere(operators) => (operators, None),
        };
        let entry = |operator| Entry { weight, emphasis: weight, ..Entry::new(operator) };
        self.scorings.push(ClauseScoring {
            entries: operators.into_iter().map(entry).collect(),
            is_analysed: true,
            among,
        });
        Ok(condition)
    }

    fn boosted(&mut self, clause: &Clause, boost: f64, standing: Standing) -> Result<Condition> {
        let weight = standing.weight.map(|weight| weight * boost);
        if weight.unwrap_or(boost) > MAX_MAGNITUDE {
            let problem = format!("the query's weights multiply to more than {MAX_MAGNITUDE:e}; use smaller ones");
            return Err(Error::invalid(problem));
        }
        let before = self.scorings.len() + self.bonuses.len();
        let condition = self.resolve(clause, Standing { weight, ..standing })?;
        let is_idle = self.scorings.len() + self.bonuses.len() == before;
        if self.purpose == Purpose::Searching && weight.is_some() && boost != 1.0 && is_idle {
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
        let has_suffix = self.catalog.kind_of(name).is_some() || fields::is_named_as_text(name);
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
        if !index.keeps_fields() || self.default_field == Some("text") {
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
        if let Some(name) = self.declared_field(name) {
            return self.declared(name, value, standing);
        }
        if let Some(name) = name
            && let Some(field) = index.schema().field_named(name)
            && !(self.catalog.kind_of(name).is_some() && index.keeps_fields())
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
        if let Some((kind, _)) = self.catalog.kind_of(name) {
            if is_stored && !index.keeps_fields() && self.is_guarded() {
                let advice = index.rebuild_advice(|schema| schema.records.keeps_fields = true);
                return Err(Error::invalid(problem![excerpt(name), " is only stored, and has no type; ", advice]));
            }
            return self.typed(name, kind, value);
        }
        let untyped = UntypedQuery {
            index,
            name,
            is_guarded: self.is_guarded(),
            spares: self.is_deleting() && standing.is_negated,
        };
        if value.is_any() && !is_stored {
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
            if query.own_field().is_some() {
                return Vec::from_iter(analyzer.terms(text).iter().map(|term| Operator::word(query.in_scope(term))));
            }
            Vec::from_iter(analyzer.analysis().tokeniser.tokens(text).iter().map(|token| query.word(token)))
        };
        let (condition, operators) = match value {
            _ if value.is_any() => return Ok(query.any_text()),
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
        let is_analysed = is_prefix || query.own_field().is_some();
        let mut scoring =
            ClauseScoring { entries: operators.into_iter().map(entry).collect(), is_analysed, among: None };
        // The postings that score say nothing of a key, or of the field of a prefix, or of what a stem was.
        let is_wider = match query.scope {
            Scope::Key(_) if query.own_field().is_some() => {
                let is_one_term = !is_prefix && condition.is_bag_of_words();
                !is_one_term || !has_keys(self.index, &fields::text_keys(query.own_field().unwrap_or_default()))?
            }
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
