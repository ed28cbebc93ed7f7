//! Relevance judgments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::mismatch::prefix_and_number;
use super::qrels_file::{Judgment, for_each_judgment, not_whole};
use super::subtopics::{SubtopicGrades, SubtopicRanking};
use super::{Judged, TieOrder, without_leading_zeros};
use crate::error::{Error, Result, excerpt};
use crate::input;
use crate::input::dataset::DatasetPart;

/// The grade of each judged document, for each topic.
pub struct Qrels {
    path: PathBuf,
    topics: Grades,
    /// Each id, under its form without leading zeros.
    by_number: HashMap<String, String>,
    /// What all the ids have before their numbers, if that is the same. `by_number` then has the bare numbers too.
    prefix: Option<String>,
    subtopics: Subtopics,
    /// The same by topic, for diversity measures. It is empty unless they are surely subtopics.
    by_subtopic: HashMap<String, Arc<SubtopicGrades>>,
}

/// By topic, and then by docno.
type Grades = BTreeMap<String, HashMap<String, i32>>;

/// By topic and docno, each subtopic with its grade.
type Subtopics = HashMap<(String, String), Vec<(String, i32)>>;

/// Judgments as they are read.
#[derive(Default)]
struct GradeList {
    topics: Grades,
    /// The subtopic of the first judgment. Until another comes, `subtopics` is left empty.
    first_subtopic: Option<String>,
    subtopics: Subtopics,
    /// Whether the file calls a column a subtopic.
    names_subtopic: bool,
}

impl GradeList {
    /// Spreadsheets and data frames write 1 as 1.0.
    fn add(&mut self, judgment: Judgment) -> Result<(), String> {
        let Judgment { topic, docno, grade: value, subtopic, names_subtopic } = judgment;
        self.names_subtopic |= names_subtopic;
        let grade = value as i32;
        if f64::from(grade) != value {
            return Err(not_whole(&value.to_string()));
        }
        let first_subtopic = self.first_subtopic.get_or_insert_with(|| subtopic.into());
        let has_subtopics = !self.subtopics.is_empty() || first_subtopic != subtopic;
        if has_subtopics && self.subtopics.is_empty() {
            for (topic, grades) in &self.topics {
                for (docno, &grade) in grades {
                    self.subtopics.insert((topic.clone(), docno.clone()), vec![(first_subtopic.clone(), grade)]);
                }
            }
        }
        let best = self.topics.entry(topic.into()).or_default().entry(docno.into()).or_insert(grade);
        let mut earlier = *best;
        if has_subtopics {
            let own = self.subtopics.entry((topic.into(), docno.into())).or_default();
            let place = own.partition_point(|(name, _)| name.as_str() < subtopic);
            if own.get(place).is_none_or(|(name, _)| name != subtopic) {
                own.insert(place, (subtopic.into(), grade));
            }
            earlier = own[place].1;
        }
        *best = grade.max(*best);
        if earlier == grade {
            return Ok(());
        }
        Err(format!("{} is graded both {earlier} and {grade} for topic {}; keep one", excerpt(docno), excerpt(topic)))
    }

    /// A second column that varies may be something else, such as TREC-COVID's rounds of judging.
    /// It is surely a subtopic if it has that name, or if some document is judged for several.
    fn by_subtopic(&self) -> HashMap<String, Arc<SubtopicGrades>> {
        if !self.names_subtopic && self.subtopics.values().all(|own| own.len() == 1) {
            return HashMap::default();
        }
        let mut topics = BTreeMap::<&str, BTreeMap<&str, _>>::new();
        for ((topic, docno), grades) in &self.subtopics {
            topics.entry(topic).or_default().insert(docno, grades.as_slice());
        }
        topics.iter().map(|(&topic, grades)| (topic.into(), Arc::new(SubtopicGrades::new(grades)))).collect()
    }
}

impl Qrels {
    /// Reads lines of `topic iteration docno grade`, or judgments in another usual layout, from a file or a data set.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = &input::spec::find(path.as_ref(), DatasetPart::Judgments)?;
        let text = input::read_text(path, encoding_rs::UTF_8)?;
        let mut list = GradeList::default();
        let mut first = None;
        let form = for_each_judgment(path, &text, |own| {
            first.get_or_insert_with(|| {
                format!("topic {}, docno {}, grade {}", excerpt(own.topic), excerpt(own.docno), own.grade)
            });
            list.add(own)
        })?;
        let qrels = Self::of_grades(list, path)?;
        let count: usize = qrels.topics.values().map(HashMap::len).sum();
        let first = first.unwrap_or_default();
        log::info!(
            "{}: {count} judgment(s) for {} topic(s), as {form}; the first is {first}",
            path.display(),
            qrels.topics.len()
        );
        if qrels.subtopics.values().any(|own| own.len() > 1) {
            log::info!(
                "{}: a document that is judged for several subtopics counts at its highest grade, except in diversity measures",
                path.display()
            );
        }
        Ok(qrels)
    }

    /// Judgments of a program's own: each is a topic, a docno and a grade, which must be a whole number.
    pub fn new<'a>(judgments: impl IntoIterator<Item = (&'a str, &'a str, f64)>) -> Result<Self> {
        let name = Path::new("the qrels");
        let mut list = GradeList::default();
        for (topic, docno, grade) in judgments {
            list.add(Judgment { topic, docno, grade, subtopic: "", names_subtopic: false })
                .map_err(|problem| Error::in_file(name, problem))?;
        }
        Self::of_grades(list, name)
    }

    /// A document's grade for each subtopic. It has none unless the file's second column varies.
    pub fn subtopics(&self, topic: &str, docno: &str) -> &[(String, i32)] {
        let key = (self.judged_id(topic).unwrap_or(topic).into(), docno.into());
        self.subtopics.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Fails unless the judgments are by subtopic, as the measure with this name needs.
    pub(super) fn require_subtopics(&self, measure: &str) -> Result<()> {
        if !self.by_subtopic.is_empty() {
            return self.check_subtopics_are_given();
        }
        let reason = if self.subtopics.is_empty() {
            "these have none; give a file of diversity judgments, whose lines are `topic subtopic docno grade`"
        } else {
            "no document here is judged for more than one, so the iteration column may mean something else; \
             if it does hold subtopics, name it so, as in a first line `topic subtopic docno grade`"
        };
        Err(Error::in_file(&self.path, format!("{measure} needs judgments with subtopics, and {reason}")))
    }

    /// An empty cell would otherwise count as one more subtopic.
    fn check_subtopics_are_given(&self) -> Result<()> {
        let lacks_one = |grades: &[(String, i32)]| grades.iter().any(|(name, grade)| name.is_empty() && *grade > 0);
        let lacking = self.subtopics.iter().filter(|(_, grades)| lacks_one(grades));
        let Some((topic, docno)) = lacking.map(|(key, _)| key).min() else { return Ok(()) };
        let problem =
            format!("{} is relevant to topic {}, but has no subtopic; add it", excerpt(docno), excerpt(topic));
        Err(Error::in_file(&self.path, problem))
    }

    fn of_grades(list: GradeList, path: &Path) -> Result<Self> {
        let by_subtopic = list.by_subtopic();
        let GradeList { topics, subtopics, .. } = list;
        if !topics.values().flat_map(HashMap::values).any(|&grade| grade > 0) {
            return Err(Error::in_file(
                path,
                "no relevant document was found; is it the right file, with grades in its last column?",
            ));
        }
        let mut by_number = HashMap::default();
        for id in topics.keys() {
            if let Some(other) = by_number.insert(without_leading_zeros(id).into(), id.clone()) {
                return Err(Error::in_file(
                    path,
                    format!("topic {} is also written {}; keep one form", excerpt(id), excerpt(&other)),
                ));
            }
        }
        let split: Option<Vec<_>> = topics.keys().map(|id| prefix_and_number(id)).collect();
        let split = split.filter(|split| split.iter().all(|(prefix, _)| *prefix == split[0].0));
        for ((_, number), id) in split.iter().flatten().zip(topics.keys()) {
            by_number.entry((*number).into()).or_insert_with(|| id.clone());
        }
        let prefix = split.map(|split| split[0].0.into());
        Ok(Self { path: path.into(), topics, by_number, prefix, subtopics, by_subtopic })
    }

    /// The file that they came from.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The judged topics, in the byte order of their ids.
    pub(crate) fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.keys().map(String::as_str)
    }

    /// The judged topic that an id means: itself, or else the same number with other leading zeros, or with a prefix on one side.
    pub(crate) fn judged_id(&self, id: &str) -> Option<&str> {
        if let Some((own, _)) = self.topics.get_key_value(id) {
            return Some(own);
        }
        let bare = prefix_and_number(id).filter(|_| self.prefix.as_deref() == Some(""));
        self.by_number.get(bare.map_or(without_leading_zeros(id), |(_, number)| number)).map(String::as_str)
    }

    /// One topic's docnos and grades, in no order.
    pub(crate) fn grades(&self, topic: &str) -> impl Iterator<Item = (&str, i32)> {
        self.topics.get(topic).into_iter().flatten().map(|(docno, &grade)| (docno.as_str(), grade))
    }

    /// The highest grade of all.
    pub(crate) fn highest_grade(&self) -> i32 {
        self.topics.values().flat_map(HashMap::values).copied().max().unwrap_or(0)
    }

    /// A document's grade for a topic.
    pub(crate) fn grade(&self, topic: &str, docno: &str) -> Option<i32> {
        self.topics.get(self.judged_id(topic)?)?.get(docno).copied()
    }

    /// Ranks docnos by their scores, and judges them. They are given as a run lists them.
    pub(crate) fn judge_scores(&self, topic: &str, mut rows: Vec<(&str, f64)>, order: TieOrder) -> Judged {
        order.sort(&mut rows);
        self.judge(topic, rows.into_iter().map(|(docno, _)| docno))
    }

    /// Grades a ranking by one topic's judgments.
    pub(crate) fn judge<'a>(&self, topic: &str, docnos: impl Iterator<Item = &'a str>) -> Judged {
        let Some(judgments) = self.topics.get(topic) else {
            return Judged { ranking: docnos.map(|_| None).collect(), ..Judged::default() };
        };
        let mut grades: Vec<i32> = judgments.values().copied().collect();
        grades.sort_unstable_by(|a, b| b.cmp(a));
        let by_subtopic = self.by_subtopic.get(topic);
        let mut by_subtopic =
            by_subtopic.map(|own| SubtopicRanking { judgments: Arc::clone(own), ranking: Vec::new() });
        let mut ranking = Vec::with_capacity(docnos.size_hint().0);
        for docno in docnos {
            ranking.push(judgments.get(docno).copied());
            if let Some(own) = &mut by_subtopic {
                own.ranking.push(own.judgments.number(docno));
            }
        }
        Judged { ranking, grades, by_subtopic }
    }
}
