//! Judgments by subtopic, in the form that diversity measures read.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

/// A document's grade for each subtopic, by the subtopic's name.
type NamedGrades<'a> = &'a [(String, i32)];

/// One topic's judgments. Its documents are numbered by rising docno.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SubtopicGrades {
    numbers: HashMap<String, usize>,
    /// For each document, the numbers of the subtopics that it was judged for, rising, with its grades.
    documents: Vec<Vec<(usize, i32)>>,
    subtopics: usize,
}

impl SubtopicGrades {
    pub(super) fn new(by_docno: &BTreeMap<&str, NamedGrades>) -> Self {
        // Gains are added in the order of the subtopics' numbers, as in ndeval, so that they tie when its do.
        let numerically = |name: &str| (name.len(), name.to_owned());
        let mut names: Vec<_> = by_docno.values().copied().flatten().map(|(name, _)| numerically(name)).collect();
        names.sort_unstable();
        names.dedup();

        let mut numbers = HashMap::default();
        let mut documents = Vec::new();
        for (&docno, &named) in by_docno {
            let mut grades = Vec::new();
            for (name, grade) in named {
                let name = numerically(name);
                grades.push((names.partition_point(|other| *other < name), *grade));
            }
            grades.sort_unstable();
            numbers.insert(docno.to_owned(), documents.len());
            documents.push(grades);
        }
        Self { numbers, documents, subtopics: names.len() }
    }

    /// A judged document's number.
    pub(super) fn number(&self, docno: &str) -> Option<usize> {
        self.numbers.get(docno).copied()
    }

    /// For each judged document, the subtopics for which its grade is at least `level`.
    pub(super) fn relevant_subtopics(&self, level: i32) -> Vec<Vec<usize>> {
        let relevant = |grades: &Vec<(usize, i32)>| {
            grades.iter().filter(|&&(_, grade)| grade >= level).map(|&(subtopic, _)| subtopic).collect()
        };
        self.documents.iter().map(relevant).collect()
    }

    /// How many subtopics were judged.
    pub(super) fn subtopics(&self) -> usize {
        self.subtopics
    }
}

/// One topic's ranking, checked against judgments by subtopic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SubtopicRanking {
    pub(super) judgments: Arc<SubtopicGrades>,
    /// The number of each retrieved document in rank order, or `None` if it is not in the judgments.
    pub(super) ranking: Vec<Option<usize>>,
}
