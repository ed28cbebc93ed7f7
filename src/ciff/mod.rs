//! The Common Index File Format (Lin and others, SIGIR 2020): a header, the posting lists and then
//! the documents, each a protocol buffer with its length before it.

mod import;

pub(crate) use import::import_ciff;
use prost::Message;

use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::output::Output;

#[derive(Message)]
pub(crate) struct CiffHeader {
    #[prost(int32, tag = "1")]
    pub(crate) version: i32,
    #[prost(int32, tag = "2")]
    pub(crate) lists: i32,
    #[prost(int32, tag = "3")]
    pub(crate) documents: i32,
    /// A file may hold only part of an index. These count the whole.
    #[prost(int32, tag = "4")]
    pub(crate) total_lists: i32,
    #[prost(int32, tag = "5")]
    pub(crate) total_documents: i32,
    #[prost(int64, tag = "6")]
    pub(crate) tokens: i64,
    #[prost(double, tag = "7")]
    pub(crate) mean_length: f64,
    #[prost(string, tag = "8")]
    pub(crate) description: String,
}

#[derive(Message)]
pub(crate) struct CiffPosting {
    /// How far the docid is past the one before.
    #[prost(int32, tag = "1")]
    pub(crate) gap: i32,
    #[prost(int32, tag = "2")]
    pub(crate) tf: i32,
}

#[derive(Message)]
pub(crate) struct PostingsList {
    #[prost(string, tag = "1")]
    pub(crate) term: String,
    #[prost(int64, tag = "2")]
    pub(crate) df: i64,
    #[prost(int64, tag = "3")]
    pub(crate) cf: i64,
    #[prost(message, repeated, tag = "4")]
    pub(crate) postings: Vec<CiffPosting>,
}

#[derive(Message)]
pub(crate) struct DocRecord {
    #[prost(int32, tag = "1")]
    pub(crate) docid: i32,
    #[prost(string, tag = "2")]
    pub(crate) docno: String,
    #[prost(int32, tag = "3")]
    pub(crate) length: i32,
}

fn narrow(count: u64) -> Result<i32> {
    i32::try_from(count)
        .map_err(|_| Error::invalid("CIFF holds at most 2147483647 documents or terms; export the index in parts"))
}

impl Index {
    /// Writes the terms, frequencies, docnos and lengths as CIFF, which has no place for anything else.
    pub(crate) fn export_ciff(&self, out: &mut Output) -> Result<()> {
        if !self.is_in_arrival_order() {
            log::warn!(
                "the file has the docids of shards or of reordering, so an engine that reads it may order ties differently"
            );
        }
        let lists = narrow(self.vocabulary()?)?;
        let documents = narrow(self.documents())?;
        let analysis = &self.schema().analysis;
        let header = CiffHeader {
            version: 1,
            lists,
            documents,
            total_lists: lists,
            total_documents: documents,
            tokens: self.tokens() as i64,
            mean_length: self.mean_length(),
            description: format!(
                "Patterdale {}; termpipelines={}",
                env!("CARGO_PKG_VERSION"),
                analysis.term_filters.join(",")
            ),
        };
        out.write(&header.encode_length_delimited_to_vec())?;
        for found in self.terms() {
            let (text, term) = found?;
            let mut postings = Vec::new();
            let mut before = 0;
            self.for_each_posting(&term, |posting| {
                let gap = posting.doc.0 - before;
                before = posting.doc.0;
                postings.push(CiffPosting { gap: gap as i32, tf: narrow(posting.tf.into())? });
                Ok(())
            })?;
            let list = PostingsList { term: text, df: term.df() as i64, cf: term.cf() as i64, postings };
            out.write(&list.encode_length_delimited_to_vec())?;
        }
        for (docid, doc) in (0..documents).zip((0..).map(DocId)) {
            let document = DocRecord { docid, docno: self.docno(doc)?, length: narrow(self.length(doc)?.into())? };
            out.write(&document.encode_length_delimited_to_vec())?;
        }
        Ok(())
    }
}
