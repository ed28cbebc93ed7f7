//! Conditions on text. Analysis must not change what one means, so where the postings are not the whole truth they
//! only give candidates, and the stored text decides. Where that is not stored, the condition is refused.

use super::MAX_CLAUSES;
use crate::analysis::{MAX_TOKEN_BYTES, Token};
use crate::document::{field_terms, fields};
use crate::error::{Error, Problem, Result, excerpt, problem};
use crate::index::Index;
use crate::query::kept::Scope;
use crate::query::{Check, Condition, Operator, Pattern, Spacing};
use crate::schema::Positions;

/// How closely a condition must keep to what was typed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Rigour {
    /// It is one word of a search, and what the index leaves out may be passed over.
    Prose,
    /// It must match what was typed. Without stored text, words are neighbours if their positions are.
    Condition,
    /// It must never match more.
    Delete,
}

/// Makes the conditions on one scope.
pub(super) struct TextQuery<'a> {
    pub(super) index: &'a Index,
    pub(super) scope: Scope,
    pub(super) rigour: Rigour,
}

/// A condition, and what scores for it. Its words are terms.
pub(super) struct ScoredCondition {
    pub(super) condition: Condition,
    pub(super) operator: Option<Operator>,
}

impl TextQuery<'_> {
    fn field(&self) -> Option<usize> {
        if let Scope::Field(field) = self.scope { Some(field) } else { None }
    }

    /// Whether the postings hold the words of the scope, if not only those.
    fn is_indexed(&self) -> bool {
        !self.is_cut_short()
            && !matches!(&self.scope, Scope::Key(key) if self.index.schema().stored_place(key).is_some())
    }

    /// Whether a limit on what is indexed must not be taken at its word, as it is for prose or where nothing is kept.
    fn looks_past_limits(&self) -> bool {
        self.rigour == Rigour::Delete || self.rigour == Rigour::Condition && self.index.keeps_fields()
    }

    fn is_cut_short(&self) -> bool {
        self.index.schema().max_terms() != usize::MAX && self.looks_past_limits()
    }

    /// The kept field that it is about, if that has terms of its own.
    pub(super) fn own_field(&self) -> Option<&str> {
        let Scope::Key(key) = &self.scope else { return None };
        (self.is_indexed() && self.index.schema().catalog().has_field_terms()).then_some(key)
    }

    /// A term as the lexicon has it for this scope.
    pub(super) fn in_scope(&self, term: &str) -> String {
        self.own_field().map_or_else(|| term.into(), |field| field_terms::term(field, term))
    }

    fn term(&self, text: &str) -> Condition {
        Condition::Term { text: self.in_scope(text), field: self.field() }
    }

    /// The operator that scores a term.
    pub(super) fn word(&self, text: &str) -> Operator {
        let field = self.field().map(|field| self.index.schema().fields[field].as_str().into());
        Operator::Word { text: text.into(), field }
    }

    fn refusal(&self, typed: &str, reason: &str) -> Problem {
        let advice = self.index.rebuild_advice(|schema| match &self.scope {
            Scope::Field(field) => schema.stored.push(schema.fields[*field].to_lowercase()),
            _ => schema.stored.push("text".into()),
        });
        let fact = format!("'{}' cannot be matched as typed, since {reason}", excerpt(typed));
        problem![fact, " and the text is not stored; change it, or ", advice]
    }

    /// The documents that may match, as far as the postings tell, with a check of their text.
    fn checked(&self, candidates: Vec<Condition>, pattern: Pattern, refusal: Option<Problem>) -> Condition {
        let typed = || Vec::from_iter(pattern.tokens.iter().map(|token| token.word.as_str())).join(" ");
        let refusal = match &self.scope {
            Scope::Key(_) if self.rigour == Rigour::Delete => {
                Some(self.refusal(&typed(), "only the start of a value is kept"))
            }
            Scope::Key(_) => None,
            _ if self.is_cut_short() => Some(self.refusal(&typed(), "only the start of a document is indexed")),
            _ => refusal,
        };
        let candidates = match &self.scope {
            _ if !self.is_indexed() => Condition::All,
            Scope::Key(key) if candidates.is_empty() => Condition::Keys(fields::all_keys(key)),
            _ => Condition::all_of(candidates),
        };
        candidates.checked(Check::Text { scope: self.scope.clone(), pattern: Some(pattern), refusal })
    }

    /// Whether positions tell which terms are neighbours.
    pub(super) fn has_positions(&self) -> bool {
        let is_exact = |Positions { size, max }| size == 1 && (max == u32::MAX || !self.looks_past_limits());
        self.index.schema().positions.is_some_and(is_exact)
    }

    fn check_size(&self, typed: &str, pattern: &Pattern) -> Result<()> {
        if pattern.tokens.len() > MAX_CLAUSES {
            return Err(Error::invalid(format!("a phrase has more than {MAX_CLAUSES} words; shorten it")));
        }
        if typed.len() > MAX_TOKEN_BYTES && self.index.analyzer().has_overlong_token(typed) {
            return Err(Error::invalid(format!(
                "a word has more than {MAX_TOKEN_BYTES} bytes, which no index keeps; shorten it"
            )));
        }
        Ok(())
    }

    /// A word, or several that must stand together in one value. `PO-7731905` is such a phrase.
    pub(super) fn phrase(&self, typed: &str, slop: u32) -> Result<Condition> {
        let pattern = Pattern::phrase(self.index.analyzer(), typed, slop);
        self.check_size(typed, &pattern)?;
        let terms: Vec<String> = pattern.tokens.iter().filter_map(|token| token.term.clone()).collect();
        let postings_tell = !matches!(self.scope, Scope::Key(_)) || self.own_field().is_some();
        if let ([term], true) = (&terms[..], pattern.is_all_terms() && self.is_indexed() && postings_tell) {
            return Ok(self.term(term));
        }
        if pattern.tokens.is_empty() && !pattern.has_literals() && !matches!(self.scope, Scope::Key(_)) {
            return Ok(Condition::any_of([]));
        }
        let uses_positions =
            terms.len() > 1 && self.has_positions() && (slop == 0 || terms.len() == pattern.tokens.len());
        let reason = match pattern.tokens.iter().find(|token| token.term.is_none()) {
            Some(dropped) => Some(format!("the index leaves out '{}'", excerpt(&dropped.word))),
            None if pattern.has_symbols() => Some("the index leaves out symbols".into()),
            // Without its text, one word goes by its stem.
            None if terms.len() == 1 => None,
            None if !uses_positions => Some("a phrase needs positions, which the index lacks,".into()),
            None if self.field().is_some() => Some("positions do not record fields".into()),
            None if self.rigour == Rigour::Delete => Some("positions do not show words that were left out".into()),
            None => None,
        };
        let mut candidates = Vec::new();
        if !uses_positions || self.field().is_some() {
            candidates.extend(terms.iter().map(|term| self.term(term)));
        }
        if uses_positions {
            let terms = Vec::from_iter(terms.iter().map(|term| self.in_scope(term)));
            candidates.push(Condition::Phrase { spacing: Spacing::new(terms.iter(), slop), terms });
        }
        Ok(self.checked(candidates, pattern, reason.map(|reason| self.refusal(typed, &reason))))
    }

    /// A word of prose. If it is several tokens, as `band-pass` is, any of them will do.
    pub(super) fn any_word(&self, typed: &str) -> Condition {
        let analyzer = self.index.analyzer();
        if !matches!(self.scope, Scope::Key(_)) || self.own_field().is_some() {
            return Condition::any_of(analyzer.terms(typed).iter().map(|term| self.term(term)));
        }
        Condition::any_of(analyzer.all_tokens(typed).into_iter().filter_map(|token| {
            let candidates = self.term(token.term.as_ref()?);
            Some(self.checked(vec![candidates], Pattern::of_token(token), None))
        }))
    }

    /// Why the words that start so are likely to be among those that the index leaves out, if they are.
    fn likely_dropped(&self, start: &Token) -> Option<String> {
        let analysis = self.index.analyzer().analysis();
        let is_stopped =
            analysis.has_stop_filter() && analysis.stopwords.iter().any(|word| word.starts_with(&start.word));
        if analysis.tokeniser.limits_digits() && start.word.contains(char::is_numeric)
            || !analysis.tokeniser.keeps(&start.word)
        {
            Some("the index leaves out long numbers and codes".into())
        } else {
            (is_stopped && self.rigour > Rigour::Prose).then(|| "the index leaves out stop words".into())
        }
    }

    /// Words that start so, or a phrase whose last word does.
    pub(super) fn prefix(&self, typed: &str) -> Result<ScoredCondition> {
        let analyzer = self.index.analyzer();
        let pattern = Pattern::prefix(analyzer, typed);
        self.check_size(typed, &pattern)?;
        let (start, before) = match pattern.tokens.split_last() {
            Some((last, before)) if pattern.is_prefix => (Some(last.clone()), before),
            _ => (None, &pattern.tokens[..]),
        };
        let leading: Vec<&String> = before.iter().filter_map(|token| token.term.as_ref()).collect();
        let Some(start) = start.filter(|_| before.is_empty() && !pattern.has_literals()) else {
            let operator = leading.first().map(|term| self.word(term));
            let candidates = leading.iter().map(|term| self.term(term)).collect();
            let refusal = self.refusal(typed, "it is the start of several words");
            return Ok(ScoredCondition { condition: self.checked(candidates, pattern, Some(refusal)), operator });
        };

        // A stem that is shorter than the prefix is also that of other words: news* must not find "new".
        let own_stem = start.term.clone().filter(|stem| !stem.starts_with(&start.word));
        let other_stems = analyzer.stems_short_of(&start.word).map(|mut stems| {
            stems.retain(|stem| Some(stem) != own_stem.as_ref());
            stems
        });
        let certain = Condition::Prefix { start: start.word.clone(), field: self.field() };
        let mut scoring = vec![Operator::Prefix(start.word.clone())];
        scoring.extend(own_stem.iter().chain(other_stems.iter().flatten()).cloned().map(Operator::word));
        let operator = Some(if scoring.len() == 1 { scoring.swap_remove(0) } else { Operator::Synonyms(scoring) });

        let mut doubtful = Vec::new();
        let stemmed_away = || self.refusal(typed, "it runs into an ending that is stemmed away");
        if let Some(stem) = &own_stem {
            // Without the text, it matches what it would as a word.
            doubtful.push(self.checked(
                vec![self.term(stem)],
                pattern.clone(),
                (self.rigour == Rigour::Delete).then(stemmed_away),
            ));
        }
        if let Some(stems) = other_stems.as_ref().filter(|stems| !stems.is_empty()) {
            let candidates = Condition::any_of(stems.iter().map(|stem| self.term(stem)));
            doubtful.push(self.checked(vec![candidates], pattern.clone(), Some(stemmed_away())));
        }
        let may_rewrite_anything = analyzer.analysis().has_registered_filter();
        let hidden = if may_rewrite_anything {
            Some("the index's term filters may rewrite any word".into())
        } else if other_stems.is_none() {
            Some("the index has only stems".into())
        } else {
            self.likely_dropped(&start)
        };
        let finds_nothing = || Ok::<_, Error>(self.index.terms_with_prefix(&start.word).next().transpose()?.is_none());
        let may_be_dropped = analyzer.analysis().drops_tokens() && (self.rigour > Rigour::Prose || finds_nothing()?);
        if hidden.is_some() || may_be_dropped {
            // Without the text, a search goes by the terms. So does a condition, if nothing shows them to fall short.
            let is_refused =
                self.rigour > Rigour::Prose || start.term.is_none() || other_stems.is_some() && finds_nothing()?;
            doubtful.push(match hidden.filter(|_| is_refused) {
                Some(reason) => self.checked(Vec::new(), pattern.clone(), Some(self.refusal(typed, &reason))),
                None => self.where_stored(pattern.clone()),
            });
        }

        let certain = match self.scope {
            Scope::All | Scope::Field(_) if self.is_indexed() && !may_rewrite_anything => certain,
            _ => self.checked(vec![certain], pattern, None),
        };
        Ok(ScoredCondition { condition: Condition::any_of([certain].into_iter().chain(doubtful)), operator })
    }

    /// The documents whose text is stored, and has a pattern.
    fn where_stored(&self, pattern: Pattern) -> Condition {
        let candidates = match &self.scope {
            Scope::Key(key) if self.is_indexed() => Condition::Keys(fields::all_keys(key)),
            _ => Condition::All,
        };
        candidates.checked(Check::StoredText { scope: self.scope.clone(), pattern: Some(pattern) })
    }

    /// The documents that have any text in the scope.
    pub(super) fn any_text(&self) -> Condition {
        let scope = self.scope.clone();
        let Scope::Field(field) = scope else {
            return match scope {
                Scope::All => Condition::All,
                _ => Condition::All.checked(Check::StoredText { scope, pattern: None }),
            };
        };
        let schema = self.index.schema();
        if !schema.analysis.drops_tokens() && schema.max_terms() == usize::MAX && !self.index.keeps_fields() {
            return Condition::Filled(field);
        }
        // A field whose words were all left out has no length.
        let check = match self.rigour {
            Rigour::Delete => {
                Check::Text { scope, pattern: None, refusal: Some(self.refusal("*", "the index leaves out words")) }
            }
            _ => Check::StoredText { scope, pattern: None },
        };
        Condition::any_of([Condition::Filled(field), Condition::All.checked(check)])
    }
}
