//! Text to term ids, with each distinct word analysed only once.

use std::hash::BuildHasher;

use super::words::{CHUNK, find_edges, is_word_byte};
use super::{Analyzer, Splitting, Vocabulary};
use crate::simd::{Simd, prefetch};
use crate::store::BigArray;

/// Text is taken in pieces of this many bytes, so that all working arrays stay in the L1 cache.
const PIECE: usize = 2048;
/// Words of up to this many bytes sit in the table itself.
const INLINE: usize = 16;
/// Longer words than this seldom come twice.
const LONGEST_REMEMBERED: usize = 64;
const FIRST_SLOTS: usize = 1 << 10;
/// In place of a term id: a term filter dropped the word.
const STOPPED: u32 = u32::MAX;
/// In place of a term id: one of the tokeniser's limits dropped the word.
const OVER_LIMIT: u32 = u32::MAX - 1;

/// A word's bytes, padded with zeros, and its term id or why it has none. No word starts with zero.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(4))]
struct CachedWord {
    word: u128,
    value: u32,
}

/// For each length, the mask of a word's bytes, and bits to set. Longer words get a key that no entry has.
static KEY_MASKS: [(u128, u64); INLINE + 2] = {
    let mut masks = [(0, 1); INLINE + 2];
    let mut length = 1;
    while length <= INLINE {
        masks[length] = (u128::MAX >> (8 * (INLINE - length)), 0);
        length += 1;
    }
    masks
};

/// Open addressing with linear probing.
struct WordCache {
    slots: BigArray<CachedWord>,
    /// Growing adds the words again in this order, so that common ones, which come early, keep their first slot.
    arrivals: Vec<CachedWord>,
    seeds: [u64; 2],
}

#[inline(always)]
fn hash(key: CachedWord, seeds: [u64; 2]) -> usize {
    let product = u128::from(key.word as u64 ^ seeds[0]) * u128::from((key.word >> 64) as u64 ^ seeds[1]);
    (product as u64 ^ (product >> 64) as u64) as usize
}

/// Up to [`INLINE`] bytes, padded with zeros. The usual sizes need no call to copy them.
#[inline(always)]
fn key_of(bytes: &[u8]) -> u128 {
    match *bytes {
        [a, b, c] => u32::from_le_bytes([a, b, c, 0]).into(),
        [a, b, c, d, e, f] => u64::from_le_bytes([a, b, c, d, e, f, 0, 0]).into(),
        _ => bytes.iter().rev().fold(0, |key, &byte| key << 8 | u128::from(byte)),
    }
}

impl WordCache {
    fn new() -> Self {
        let random = foldhash::quality::RandomState::default();
        Self { slots: BigArray::zeroed(FIRST_SLOTS), arrivals: Vec::new(), seeds: [0, 1].map(|n| random.hash_one(n)) }
    }

    /// The slot that holds `key`, or else the free one where it belongs.
    fn slot(&mut self, key: CachedWord) -> &mut CachedWord {
        let slots = &mut *self.slots;
        let mask = slots.len() - 1;
        let mut at = hash(key, self.seeds);
        loop {
            let held = slots[at & mask].word;
            if held == 0 || held == key.word {
                break;
            }
            at = at.wrapping_add(1);
        }
        &mut slots[at & mask]
    }

    fn insert(&mut self, entry: CachedWord) {
        *self.slot(entry) = entry;
        self.arrivals.push(entry);
        let is_over_five_eighths_full = 8 * self.arrivals.len() > 5 * self.slots.len();
        if is_over_five_eighths_full {
            self.slots = BigArray::zeroed(2 * self.slots.len());
            for index in 0..self.arrivals.len() {
                let entry = self.arrivals[index];
                *self.slot(entry) = entry;
            }
        }
    }
}

/// The working arrays for one piece of text.
struct TextPiece {
    text: [u8; PIECE + 2 * CHUNK],
    edges: [u16; PIECE + 2 * CHUNK],
    /// Each word's key, with its hash in place of the value.
    keys: [CachedWord; PIECE / 2],
    values: [u32; PIECE / 2],
}

/// Turns text into term ids, giving exactly the terms that its [`Analyzer`] would.
pub(crate) struct TermCache<'a> {
    analyzer: &'a Analyzer,
    simd: Simd,
    /// Whether a token may hold punctuation, so that only white space ends a word.
    joins_by_punctuation: bool,
    terms: Vocabulary,
    table: WordCache,
    /// The tokens of text that has too few spaces for its words to come again, as the tokeniser first finds them.
    tokens: WordCache,
    /// Words that are too long for the table, or that give several tokens.
    other_words: Vocabulary,
    /// Where each such word's values end in `other_values`.
    other_ends: Vec<usize>,
    other_values: Vec<u32>,
    piece: Option<Box<TextPiece>>,
    over_limit: u64,
}

impl<'a> TermCache<'a> {
    /// An empty cache.
    pub(crate) fn new(analyzer: &'a Analyzer, simd: Simd) -> Self {
        Self {
            analyzer,
            simd,
            joins_by_punctuation: analyzer.analysis.tokeniser.splitting == Splitting::Standard,
            terms: Vocabulary::default(),
            table: WordCache::new(),
            tokens: WordCache::new(),
            other_words: Vocabulary::default(),
            other_ends: vec![0],
            other_values: Vec::new(),
            piece: None,
            over_limit: 0,
        }
    }

    /// The terms behind the ids.
    pub(crate) fn terms(&self) -> &Vocabulary {
        &self.terms
    }

    /// The id of a term that needs no analysis.
    pub(crate) fn intern(&mut self, term: &str) -> u32 {
        self.terms.intern(term.as_bytes())
    }

    /// The bytes of memory held.
    pub(crate) fn memory(&self) -> usize {
        let entries = |table: &WordCache| table.slots.len() + table.arrivals.len();
        size_of::<CachedWord>() * (entries(&self.table) + entries(&self.tokens))
            + self.terms.memory()
            + self.other_words.memory()
            + size_of_val(&self.other_ends[..])
            + size_of_val(&self.other_values[..])
    }

    /// Forgets everything. Earlier ids lose their meaning.
    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.analyzer, self.simd);
    }

    /// Appends the ids of the terms of `text`. Returns how many tokens the tokeniser's limits dropped.
    pub(crate) fn add_terms(&mut self, mut text: &str, ids: &mut Vec<u32>) -> u64 {
        if self.analyzer.analysis.tokeniser.takes_tokens_whole() {
            return self.analyzer.for_each_term(text, |term| ids.push(self.terms.intern(term.as_bytes())));
        }
        let mut piece = self.piece.take().unwrap_or_else(|| {
            Box::new(TextPiece { text: [0; _], edges: [0; _], keys: [CachedWord::default(); _], values: [0; _] })
        });
        while !text.is_empty() {
            let is_gap = |&byte: &u8| if self.joins_by_punctuation { byte <= b' ' } else { !is_word_byte(byte) };
            let bytes = text.as_bytes();
            let piece_end = if bytes.len() <= PIECE {
                Some(bytes.len())
            } else {
                bytes[..PIECE].iter().rposition(is_gap).map(|gap| gap + 1)
            };
            if let Some(end) = piece_end {
                self.add_piece(&text[..end], &mut piece, ids);
                text = &text[end..];
            } else {
                // One word is longer than a whole piece.
                let end = bytes.iter().position(is_gap).unwrap_or(bytes.len());
                self.add_by_token(&text[..end], ids);
                text = &text[end..];
            }
        }
        self.piece = Some(piece);
        std::mem::take(&mut self.over_limit)
    }

    fn add_by_token(&mut self, text: &str, ids: &mut Vec<u32>) {
        /// So many slots are asked of memory before the first is read.
        const AHEAD: usize = 64;
        let mut waiting = [CachedWord::default(); AHEAD];
        let mut count = 0;
        self.analyzer.analysis.tokeniser.for_each_piece(text, |piece| {
            if count == AHEAD || piece.len() > INLINE {
                self.add_tokens(&waiting[..std::mem::take(&mut count)], ids);
            }
            if piece.len() > INLINE {
                let value = self.value_of(piece);
                return self.add_value(value, ids);
            }
            let key = CachedWord { word: key_of(piece.as_bytes()), value: piece.len() as u32 };
            prefetch(&self.tokens.slots[hash(key, self.tokens.seeds) & (self.tokens.slots.len() - 1)]);
            waiting[count] = key;
            count += 1;
        });
        self.add_tokens(&waiting[..count], ids);
    }

    /// Each key has its length in place of a value.
    fn add_tokens(&mut self, keys: &[CachedWord], ids: &mut Vec<u32>) {
        for &key in keys {
            let mut entry = *self.tokens.slot(key);
            if entry.word == 0 {
                let bytes = { key.word }.to_le_bytes();
                entry =
                    CachedWord { value: self.value_of(&String::from_utf8_lossy(&bytes[..key.value as usize])), ..key };
                self.tokens.insert(entry);
            }
            self.add_value(entry.value, ids);
        }
    }

    fn value_of(&mut self, piece: &str) -> u32 {
        let mut token = String::new();
        if !self.analyzer.analysis.tokeniser.make_token(piece, &mut token) {
            return OVER_LIMIT;
        }
        if self.analyzer.filter_term(&mut token) { self.terms.intern(token.as_bytes()) } else { STOPPED }
    }

    #[inline]
    fn add_value(&mut self, value: u32, ids: &mut Vec<u32>) {
        self.over_limit += u64::from(value == OVER_LIMIT);
        if value < OVER_LIMIT {
            ids.push(value);
        }
    }

    fn add_piece(&mut self, text: &str, piece: &mut TextPiece, ids: &mut Vec<u32>) {
        piece.text[..text.len()].copy_from_slice(text.as_bytes());
        piece.text[text.len()..][..CHUNK].fill(0);
        if self.joins_by_punctuation {
            // Edges are found as if punctuation were letters.
            for byte in &mut piece.text[..text.len()] {
                *byte = if *byte > b' ' { b'a' } else { 0 };
            }
        }
        let chunks = &piece.text.as_chunks().0[..text.len() / CHUNK + 1];
        let count = find_edges(self.simd, chunks, &mut piece.edges) / 2;
        if self.joins_by_punctuation {
            piece.text[..text.len()].copy_from_slice(text.as_bytes());
        }
        let words = &piece.edges.as_chunks::<2>().0[..count];

        // Asking for every slot before reading any lets the cache misses overlap.
        let slots = &*self.table.slots;
        let seeds = self.table.seeds;
        for (key, &[start, end]) in piece.keys.iter_mut().zip(words) {
            let bytes: u128 = bytemuck::pod_read_unaligned(&piece.text[usize::from(start) % PIECE..][..INLINE]);
            let (mask, too_long) = KEY_MASKS[usize::from(end - start).min(INLINE + 1)];
            key.word = bytes & mask | u128::from(too_long);
            key.value = hash(*key, seeds) as u32;
            let slot = &slots[key.value as usize & (slots.len() - 1)];
            prefetch(slot);
            prefetch(&slot.value);
        }

        let mut done = 0;
        while done < count {
            let probes = first_probes(&self.table.slots, &piece.keys[done..count], &mut piece.values);
            ids.extend_from_slice(&piece.values[..probes.kept]);
            self.over_limit += probes.over_limit;
            done += probes.hits;
            if let Some(&[start, end]) = words.get(done) {
                self.add_missed_word(&text[usize::from(start)..usize::from(end)], piece.keys[done], ids);
                done += 1;
            }
        }
    }

    fn add_missed_word(&mut self, word: &str, key: CachedWord, ids: &mut Vec<u32>) {
        if word.len() > LONGEST_REMEMBERED {
            return self.add_by_token(word, ids);
        }
        let inline = (word.len() <= INLINE).then(|| *self.table.slot(key));
        let single;
        let values = match inline {
            Some(entry) if entry.word != 0 => {
                single = [entry.value];
                &single[..]
            }
            Some(_) if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                let mut value = STOPPED;
                let dropped = self.analyzer.for_each_term(word, |term| value = self.terms.intern(term.as_bytes()));
                single = [if dropped > 0 { OVER_LIMIT } else { value }];
                self.table.insert(CachedWord { value: single[0], ..key });
                &single[..]
            }
            _ => {
                let id = self.other_words.intern(word.as_bytes()) as usize;
                if id + 1 == self.other_ends.len() {
                    let values = &mut self.other_values;
                    let dropped =
                        self.analyzer.for_each_term(word, |term| values.push(self.terms.intern(term.as_bytes())));
                    values.extend(std::iter::repeat_n(OVER_LIMIT, dropped as usize));
                    self.other_ends.push(values.len());
                    if inline.is_some()
                        && let own @ ([] | [_]) = &values[self.other_ends[id]..]
                    {
                        self.table.insert(CachedWord { value: own.first().copied().unwrap_or(STOPPED), ..key });
                    }
                }
                &self.other_values[self.other_ends[id]..self.other_ends[id + 1]]
            }
        };
        for &value in values {
            self.over_limit += u64::from(value == OVER_LIMIT);
            if value < OVER_LIMIT {
                ids.push(value);
            }
        }
    }
}

/// What came of [`first_probes`].
struct Probes {
    /// How many words were found.
    hits: usize,
    /// How many of those have terms.
    kept: usize,
    /// How many of those were over a limit.
    over_limit: u64,
}

/// Looks words up until one is not in its first slot, and writes their term ids to `ids`.
#[inline(always)]
fn first_probes(slots: &[CachedWord], keys: &[CachedWord], ids: &mut [u32; PIECE / 2]) -> Probes {
    let mut hits = 0;
    let mut kept = 0;
    let mut over_limit = 0;
    for key in keys {
        let entry = slots[key.value as usize & (slots.len() - 1)];
        if entry.word != key.word {
            break;
        }
        ids[kept % (PIECE / 2)] = entry.value;
        kept += usize::from(entry.value < OVER_LIMIT);
        over_limit += u64::from(entry.value == OVER_LIMIT);
        hits += 1;
    }
    Probes { hits, kept, over_limit }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::{Analysis, Normalisation};

    fn texts() -> impl Strategy<Value = String> {
        let part = prop_oneof![
            20 => "[a-cA-B0-2]{1,5}|the|running|[ -/:-@\\[-`{-\u{7f}\0\n]",
            20 => " ",
            4 => "[a-z]{10,24}",
            4 => "[éÉßİ東京へ학교ภาﬁ\u{200c}\u{301}\u{ad}—😀𝐀٣กั]{1,3}",
            1 => (0..1200usize, "[aé東]b").prop_map(|(count, unit)| unit.repeat(count)),
        ];
        prop::collection::vec(part, 0..300).prop_map(|parts| parts.concat())
    }

    proptest! {
        #![proptest_config(crate::seeded(60))]

        #[test]
        fn the_cache_gives_the_analyzers_terms(
            texts in prop::collection::vec(texts(), 1..12),
            tokeniser in "(Unicode|Unicode|English|UTF|Identity|Whitespace|Standard|Standard)Tokeniser",
        ) {
            let mut analysis = Analysis::default();
            analysis.tokeniser.splitting = crate::error::choose("tokeniser", &tokeniser, &Splitting::NAMED).unwrap();
            analysis.tokeniser.normalisation = Normalisation::NAMED[texts.len() % 3].1;
            let analyzer = Analyzer::new(analysis).unwrap();
            for simd in Simd::available() {
                let mut cache = TermCache::new(&analyzer, simd);
                for text in &texts {
                    let mut ids = Vec::new();
                    let mut expected = Vec::new();
                    let dropped = analyzer.for_each_term(text, |term| expected.push(term.as_bytes().to_vec()));
                    prop_assert_eq!(cache.add_terms(text, &mut ids), dropped);
                    prop_assert_eq!(ids.iter().map(|&id| cache.terms().get(id).to_vec()).collect::<Vec<_>>(), expected);
                }
            }
        }
    }
}
