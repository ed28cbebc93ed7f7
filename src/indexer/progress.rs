//! What a build says about itself: bars while it runs, and counters at the end.

use std::ops::{AddAssign, SubAssign};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::{Deserialize, Serialize};

macro_rules! counters {
    ($($field:ident: $label:literal, $help:literal;)*) => {
        /// What a build read and wrote.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct Counters {
            $(#[doc = $help] pub $field: u64,)*
        }

        impl Counters {
            /// Each counter with its label.
            pub(crate) fn rows(&self) -> Vec<(&'static str, u64)> {
                vec![$(($label, self.$field)),*]
            }
        }

        impl AddAssign<&Self> for Counters {
            fn add_assign(&mut self, other: &Self) {
                $(self.$field += other.$field;)*
            }
        }

        impl SubAssign<&Self> for Counters {
            fn sub_assign(&mut self, other: &Self) {
                $(self.$field -= other.$field;)*
            }
        }
    };
}

counters! {
    files: "files", "Files read.";
    bytes: "bytes", "Bytes read, after decompression.";
    documents: "documents", "Documents added to the index.";
    replaced: "replaced documents", "Documents of the index that those took the place of.";
    empty_documents: "empty documents", "Documents with no terms, whether kept or not.";
    blacklisted: "blacklisted documents", "Documents that the blacklist names.";
    bad_records: "bad records", "Malformed records that were left out.";
    unreadable_files: "unreadable files", "Files that were left out, wholly or from some point on.";
    duplicates: "duplicate documents", "Documents that lost their docno to another.";
    not_text: "resources without text", "Crawled images and the like, which are not documents.";
    dropped_records: "dropped records", "Records of which a morphline made no document.";
    empty_files: "files without documents", "Files that were read, and held no record.";
    tokens: "tokens", "The total length of the documents.";
    dropped_tokens: "dropped tokens", "Tokens over a limit on length, digits or repeats.";
    stray_bytes: "stray bytes", "Byte sequences that made no character, and were read as separators.";
    terms: "terms", "Distinct terms, unless there are several shards.";
    shard_terms: "terms, summed over shards", "With several shards, the sum of each one's distinct terms.";
    postings: "postings", "Pairs of term and document.";
    runs: "runs", "Runs that the map tasks wrote.";
    resumed_tasks: "resumed map tasks", "Map tasks that an earlier, interrupted build had finished.";
}

pub(crate) struct Progress {
    visible: bool,
}

impl Progress {
    pub(crate) fn new(visible: bool) -> Self {
        Self { visible }
    }

    /// Runs one stage under a bar of `total` steps, and logs its end.
    pub(crate) fn stage<T, E>(
        &self,
        name: &'static str,
        total: u64,
        work: impl FnOnce(&ProgressBar) -> Result<T, E>,
    ) -> Result<T, E> {
        let target = if self.visible { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let bar = ProgressBar::with_draw_target(Some(total), target);
        let style =
            ProgressStyle::with_template("{msg:7} [{bar:40}] {percent:>3}%  {eta} left").expect("a valid template");
        let bar = bar.with_style(style.progress_chars("=> ")).with_message(name).with_finish(ProgressFinish::AndClear);
        let started = Instant::now();
        let outcome = work(&bar)?;
        bar.finish_and_clear();
        if self.visible {
            log::info!("{name}: 100% in {:.2} s", started.elapsed().as_secs_f64());
        }
        Ok(outcome)
    }
}
