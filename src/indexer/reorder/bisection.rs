//! Recursive graph bisection (Dhulipala and others, KDD 2016), with the cooling of Mackenzie, Petri and Moffat (2021).
//!
//! Documents are split in two, and swapped between the halves for as long as that shortens the gaps in the lists. Each half
//! is then split in turn. All sums are of integers, so the order is the same on any machine and any number of threads.

use std::f64::consts::LOG2_E;
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::error::Result;

/// So few documents stay in the order that they came in.
const LEAF_DOCUMENTS: usize = 16;
const MOST_ROUNDS: i64 = 20;
/// Costs are in this fraction of a bit.
const UNITS_PER_BIT: f64 = 256.0;
/// How much more a swap must save in each round than in the one before, so that none is undone for ever.
const COOLING: i64 = 128;
/// The fewest documents that are worth handing to another thread.
const TASK_DOCUMENTS: usize = 4096;

const LEFT: usize = 0;
const RIGHT: usize = 1;

/// A list with `d` of `n` documents takes about `d × log2(n / (d + 1))` bits. This is what the last of the `d` saves.
#[inline]
fn saving(count: u32) -> i32 {
    static EXACT: LazyLock<[i32; 4096]> = LazyLock::new(|| {
        let saved = |count: f64| count * libm::log2(count + 1.0);
        let by_last = |count: f64| if count == 0.0 { 0.0 } else { saved(count) - saved(count - 1.0) };
        std::array::from_fn(|count| (UNITS_PER_BIT * by_last(count as f64)) as i32)
    });
    match EXACT.get(count as usize) {
        Some(&units) => units,
        None => (UNITS_PER_BIT * (libm::log2(count.into()) + LOG2_E)) as i32,
    }
}

/// Some documents, each with its terms.
pub(super) struct DocumentGraph {
    docs: Vec<u32>,
    /// Where each document's terms start, and where the last one's end.
    starts: Vec<usize>,
    terms: Vec<u32>,
    /// Terms are numbered from 0 in each graph, which keeps their tables in the cache.
    term_count: usize,
}

/// A graph's documents in two halves.
struct Halves {
    sides: Vec<u8>,
    /// For each side, how many of its documents have each term.
    counts: [Vec<u32>; 2],
}

impl DocumentGraph {
    /// Takes the documents of each term.
    pub(super) fn new(documents: usize, lists: Vec<Vec<u32>>) -> Self {
        let mut starts = vec![0; documents + 1];
        for &doc in lists.iter().flatten() {
            starts[doc as usize] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let term_count = lists.len();
        let mut terms = vec![0; total];
        for (term, docs) in lists.into_iter().enumerate().rev() {
            for doc in docs {
                starts[doc as usize] -= 1;
                terms[starts[doc as usize]] = term as u32;
            }
        }
        Self { docs: (0..documents as u32).collect(), starts, terms, term_count }
    }

    #[inline]
    fn terms_of(&self, place: usize) -> &[u32] {
        &self.terms[self.starts[place]..self.starts[place + 1]]
    }

    /// The documents in their new order. `placed` hears of each so many whose places are final, and may stop the work.
    pub(super) fn order(self, placed: &(impl Fn(usize) -> Result<()> + Sync)) -> Result<Vec<u32>> {
        if self.docs.len() <= TASK_DOCUMENTS {
            let mut order = Vec::with_capacity(self.docs.len());
            self.append_order(&mut order);
            placed(order.len())?;
            return Ok(order);
        }
        placed(0)?;
        let [left, right] = self.bisect();
        let (left, right) = rayon::join(|| left.order(placed), || right.order(placed));
        Ok([left?, right?].concat())
    }

    fn append_order(self, order: &mut Vec<u32>) {
        if self.docs.len() <= LEAF_DOCUMENTS {
            return order.extend(self.docs);
        }
        for half in self.bisect() {
            half.append_order(order);
        }
    }

    fn bisect(self) -> [Self; 2] {
        let middle = self.docs.len() / 2;
        let sides: Vec<u8> = (0..self.docs.len()).map(|place| u8::from(place >= middle)).collect();
        let mut counts = [vec![0; self.term_count], vec![0; self.term_count]];
        for (counts, terms) in counts.iter_mut().zip(<[_; 2]>::from(self.terms.split_at(self.starts[middle]))) {
            for &term in terms {
                counts[term as usize] += 1;
            }
        }
        let mut halves = Halves { sides, counts };
        for round in 0..MOST_ROUNDS {
            if !self.swap(&mut halves, round * COOLING) {
                break;
            }
        }
        [LEFT, RIGHT].map(|side| self.half(&halves, side))
    }

    /// Swaps the documents that would save more than `toll` each on the other side. Returns whether there were any.
    fn swap(&self, halves: &mut Halves, toll: i64) -> bool {
        // What a document on each side gains, for each of its terms, from being on the right rather than on the left.
        let pairs = || halves.counts[LEFT].iter().zip(&halves.counts[RIGHT]);
        let pulls: [Vec<i32>; 2] = [
            pairs().map(|(&left, &right)| saving(right + 1) - saving(left)).collect(),
            pairs().map(|(&left, &right)| saving(right) - saving(left + 1)).collect(),
        ];
        let lean = |place: usize| {
            let side = usize::from(halves.sides[place]);
            let pulls = &pulls[side];
            let pull: i64 = self.terms_of(place).iter().map(|&term| i64::from(pulls[term as usize])).sum();
            let lean = if side == LEFT { pull - toll } else { pull + toll };
            // Of documents that lean alike, each stays where it is.
            (2 * lean + side as i64, place as u32)
        };
        let places = 0..self.docs.len();
        let mut leanings: Vec<(i64, u32)> = if places.len() > TASK_DOCUMENTS {
            places.into_par_iter().with_min_len(TASK_DOCUMENTS).map(lean).collect()
        } else {
            places.map(lean).collect()
        };
        let middle = leanings.len() / 2;
        leanings.select_nth_unstable(middle);
        let mut has_swapped = false;
        for (rank, &(_, place)) in leanings.iter().enumerate() {
            let to = usize::from(rank >= middle);
            let from = usize::from(std::mem::replace(&mut halves.sides[place as usize], to as u8));
            if from != to {
                has_swapped = true;
                for &term in self.terms_of(place as usize) {
                    halves.counts[from][term as usize] -= 1;
                    halves.counts[to][term as usize] += 1;
                }
            }
        }
        has_swapped
    }

    /// The documents of one side, without the terms that only one of them has.
    fn half(&self, halves: &Halves, side: usize) -> Self {
        const DROPPED: u32 = u32::MAX;
        let mut numbers = vec![DROPPED; self.term_count];
        let mut term_count = 0;
        let mut postings = 0;
        for (number, &count) in numbers.iter_mut().zip(&halves.counts[side]).filter(|&(_, &count)| count > 1) {
            *number = term_count as u32;
            term_count += 1;
            postings += count as usize;
        }
        let mut half = Self { docs: Vec::new(), starts: vec![0], terms: vec![0; postings + 1], term_count };
        let mut end = 0;
        for place in (0..self.docs.len()).filter(|&place| usize::from(halves.sides[place]) == side) {
            for &term in self.terms_of(place) {
                half.terms[end] = numbers[term as usize];
                end += usize::from(numbers[term as usize] != DROPPED);
            }
            half.docs.push(self.docs[place]);
            half.starts.push(end);
        }
        half.terms.truncate(end);
        half
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_on_one_subject_become_neighbours() {
        const DOCUMENTS: u32 = 8192;
        const SUBJECTS: u32 = 8;
        let scramble = |number: u32| murmur3::murmur3_32_of_slice(&number.to_le_bytes(), 0);
        let subject = |doc: u32| scramble(doc) % SUBJECTS;
        let list = |term: u32| {
            let holds = |&doc: &u32| subject(doc) == term % SUBJECTS && scramble((term + 1) * DOCUMENTS + doc) % 3 == 0;
            (0..DOCUMENTS).filter(holds).collect()
        };
        let graph = DocumentGraph::new(DOCUMENTS as usize, (0..40 * SUBJECTS).map(list).collect());
        let mut order = graph.order(&|_| Ok(())).unwrap();
        let changes = order.windows(2).filter(|pair| subject(pair[0]) != subject(pair[1])).count();
        assert!(changes < 200, "the subject changes {changes} times");
        order.sort_unstable();
        assert!(order.into_iter().eq(0..DOCUMENTS));
    }
}
