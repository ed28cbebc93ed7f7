//! Seeded collections, whose contents the tests know without an index.

use std::fmt::Write;
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    /// Small values are far more likely than large ones.
    pub fn skewed(&mut self, limit: usize) -> usize {
        let octave = self.below(limit.ilog2() as usize + 2);
        self.below(limit.min(1 << octave))
    }
}

pub struct Doc {
    pub docno: String,
    /// Each word's number. The first `title` of them are in the field TITLE, and the others in ELSE.
    pub words: Vec<usize>,
    pub title: usize,
}

pub struct Corpus(pub Vec<Doc>);

pub fn word(number: usize) -> String {
    format!("w{number}")
}

impl Corpus {
    /// Documents with skewed lengths and words, bursts of one word, and topics that drift.
    pub fn new(seed: u64, documents: usize, vocabulary: usize, longest: usize) -> Self {
        let mut random = Random(seed);
        let document = |number: usize| {
            let length = random.skewed(longest) + usize::from(random.below(50) > 0);
            let mut words = Vec::new();
            while words.len() < length {
                let drift = if random.below(4) == 0 { number / 3000 } else { 0 };
                let burst = if random.below(12) == 0 { 1 + random.skewed(length) } else { 1 };
                words.extend(std::iter::repeat_n((random.skewed(vocabulary) + drift) % vocabulary, burst));
            }
            let docno = match (seed % 3, number / 100 % 3) {
                (0, _) | (1, 0) => format!("D{}", number + 1),
                (1, 1) => format!("E-{number:08}"),
                _ => format!("{}é{number}x", "long".repeat(random.skewed(30))),
            };
            Doc { docno, title: random.below(words.len() / 2 + 1), words }
        };
        Self((0..documents).map(document).collect())
    }

    pub fn trec(docs: &[Doc]) -> String {
        let mut text = String::new();
        let join = |words: &[usize]| words.iter().map(|&number| word(number)).collect::<Vec<_>>().join(" ");
        for Doc { docno, words, title } in docs {
            writeln!(
                text,
                "<DOC>\n<DOCNO>{docno}</DOCNO>\n<TITLE>{}</TITLE>\n{}\n</DOC>",
                join(&words[..*title]),
                join(&words[*title..])
            )
            .unwrap();
        }
        text
    }
}
