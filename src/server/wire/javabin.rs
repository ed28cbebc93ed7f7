//! Javabin, version 2: what SolrJ sends and asks for.
//!
//! A value starts with a tag. The three high bits of some name the type, and the low five hold a size or a number.

use byteorder::{BE, ReadBytesExt};

use super::{Datum, Members, NO_NAME};
use crate::codec::varint;

const VERSION: u8 = 2;

const NULL: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const SHORT: u8 = 4;
const DOUBLE: u8 = 5;
const INT: u8 = 6;
const LONG: u8 = 7;
const FLOAT: u8 = 8;
const DATE: u8 = 9;
const MAP: u8 = 10;
const DOCUMENT: u8 = 11;
const DOCUMENT_LIST: u8 = 12;
const BYTES: u8 = 13;
const ITERATOR: u8 = 14;
const END: u8 = 15;
const INPUT_DOCUMENT: u8 = 16;
const ENTRY_ITERATOR: u8 = 17;
const ENTRY: u8 = 19;

const STRING: u8 = 1 << 5;
const SMALL_INT: u8 = 2 << 5;
const SMALL_LONG: u8 = 3 << 5;
const ARRAY: u8 = 4 << 5;
const ORDERED_MAP: u8 = 5 << 5;
const NAMED_LIST: u8 = 6 << 5;
/// A string that is given once, and from then on by its number.
const SHARED_STRING: u8 = 7 << 5;

/// In a tag, it says that the rest of the size follows.
const SIZE_BITS: u8 = 0x1f;

const MAX_DEPTH: usize = 32;
/// The most memory that one message may come to take. A byte can stand for a value, or for a long shared string.
const MAX_MEMORY: usize = 512 << 20;

fn put_tag(out: &mut Vec<u8>, tag: u8, size: usize) {
    out.push(tag | size.min(SIZE_BITS.into()) as u8);
    if let Some(rest) = size.checked_sub(SIZE_BITS.into()) {
        varint::put(out, rest as u64);
    }
}

fn put_fixed(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    out.push(tag);
    out.extend_from_slice(bytes);
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    put_tag(out, STRING, text.len());
    out.extend_from_slice(text.as_bytes());
}

fn put_members(out: &mut Vec<u8>, tag: u8, named: &Members) {
    put_tag(out, tag, named.len());
    for (name, value) in named {
        if name == NO_NAME {
            out.push(NULL)
        } else {
            put_text(out, name)
        }
        put(out, value);
    }
}

fn put_list(out: &mut Vec<u8>, items: &[Datum]) {
    put_tag(out, ARRAY, items.len());
    for item in items {
        put(out, item);
    }
}

fn put(out: &mut Vec<u8>, datum: &Datum) {
    match datum {
        Datum::Null => out.push(NULL),
        Datum::Flag(flag) => out.push(if *flag { TRUE } else { FALSE }),
        Datum::Int(number) => put_fixed(out, INT, &number.to_be_bytes()),
        Datum::Long(number) => put_fixed(out, LONG, &number.to_be_bytes()),
        Datum::Float(number) => put_fixed(out, FLOAT, &number.to_be_bytes()),
        Datum::Score(number) => put(out, &Datum::Float(*number as f32)),
        Datum::Double(number) => put_fixed(out, DOUBLE, &number.to_be_bytes()),
        Datum::Time(milliseconds) => put_fixed(out, DATE, &milliseconds.to_be_bytes()),
        Datum::Text(text) => put_text(out, text),
        Datum::Kept(json, kind) => put(out, &Datum::of_kept(json, *kind)),
        Datum::List(items) => put_list(out, items),
        Datum::Map(named) => put_members(out, ORDERED_MAP, named),
        Datum::Pairs(named) | Datum::Repeats(named) => put_members(out, NAMED_LIST, named),
        Datum::Document(named) => {
            out.push(DOCUMENT);
            put_members(out, ORDERED_MAP, named);
        }
        Datum::Documents(list) => {
            out.push(DOCUMENT_LIST);
            let max_score = list.max_score.map_or(Datum::Null, Datum::Score);
            put_list(out, &[Datum::Long(list.found as i64), Datum::Long(list.start as i64), max_score, true.into()]);
            put_list(out, &list.documents);
        }
    }
}

pub(crate) fn write(datum: &Datum) -> Vec<u8> {
    let mut out = vec![VERSION];
    put(&mut out, datum);
    out
}

/// Why some bytes are no message.
#[derive(Debug, PartialEq)]
pub(crate) enum JavabinFault {
    CutShort,
    Malformed(String),
}

impl From<std::io::Error> for JavabinFault {
    fn from(_: std::io::Error) -> Self {
        Self::CutShort
    }
}

impl std::fmt::Display for JavabinFault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::CutShort => out.write_str("the javabin body is cut short; send it again"),
            Self::Malformed(problem) => write!(out, "the javabin body cannot be read: {problem}"),
        }
    }
}

type Decoding<T> = Result<T, JavabinFault>;

fn malformed<T>(problem: impl Into<String>) -> Decoding<T> {
    Err(JavabinFault::Malformed(problem.into()))
}

struct JavabinReader<'a> {
    rest: &'a [u8],
    shared: Vec<String>,
    memory: usize,
}

impl JavabinReader<'_> {
    fn spend(&mut self, bytes: usize) -> Decoding<()> {
        self.memory += bytes;
        if self.memory > MAX_MEMORY {
            return malformed(format!("it stands for more than {} MiB; send it in parts", MAX_MEMORY >> 20));
        }
        Ok(())
    }

    fn varint(&mut self) -> Decoding<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.rest.read_u8()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        malformed("a number is too long")
    }

    fn size(&mut self, tag: u8) -> Decoding<u64> {
        match tag & SIZE_BITS {
            SIZE_BITS => Ok(self.varint()?.saturating_add(SIZE_BITS.into())),
            size => Ok(size.into()),
        }
    }

    /// Four bits are in the tag, and a fifth says whether more follow.
    fn small_number(&mut self, tag: u8) -> Decoding<i64> {
        let high = if tag & 0x10 == 0 { 0 } else { self.varint()? };
        Ok((high << 4 | u64::from(tag & 0x0f)) as i64)
    }

    fn text(&mut self, tag: u8) -> Decoding<String> {
        let size = usize::try_from(self.size(tag)?).unwrap_or(usize::MAX);
        let bytes = self.rest.split_off(..size).ok_or(JavabinFault::CutShort)?;
        str::from_utf8(bytes).map_or_else(|_| malformed("a string is not UTF-8"), |text| Ok(text.into()))
    }

    fn shared_text(&mut self, tag: u8) -> Decoding<String> {
        let Some(number) = self.size(tag)?.checked_sub(1) else {
            let tag = self.rest.read_u8()?;
            let text =
                if tag & !SIZE_BITS == STRING { self.text(tag)? } else { return malformed("a name is no string") };
            self.shared.push(text.clone());
            return Ok(text);
        };
        let Some(text) = self.shared.get(number as usize).cloned() else {
            return malformed("it names a string that it has not had");
        };
        self.spend(text.len()).map(|()| text)
    }

    /// Whether an iterator has another item. If not, its end is taken.
    fn has_more(&mut self) -> Decoding<bool> {
        let is_end = *self.rest.first().ok_or(JavabinFault::CutShort)? == END;
        self.rest = &self.rest[usize::from(is_end)..];
        Ok(!is_end)
    }

    fn member(&mut self, depth: usize) -> Decoding<(String, Datum)> {
        match self.value(depth)? {
            Datum::Text(name) => Ok((name, self.value(depth)?)),
            _ => malformed("a name is no string"),
        }
    }

    fn members(&mut self, count: u64, depth: usize) -> Decoding<Members> {
        (0..count).map(|_| self.member(depth)).collect()
    }

    fn input_document(&mut self, depth: usize) -> Decoding<Datum> {
        let count = self.varint()?;
        if self.value(depth)? != Datum::Float(1.0) {
            return malformed("a document has a boost, which is not supported");
        }
        let mut fields = Vec::new();
        for _ in 0..count {
            match self.value(depth)? {
                Datum::Text(name) => fields.push((name, self.value(depth)?)),
                _ => return malformed("a document has child documents or boosts, which are not supported"),
            }
        }
        Ok(Datum::Document(fields))
    }

    fn value(&mut self, depth: usize) -> Decoding<Datum> {
        if depth == MAX_DEPTH {
            return malformed(format!("it nests more than {MAX_DEPTH} deep"));
        }
        let depth = depth + 1;
        self.spend(size_of::<(String, Datum)>())?;
        let tag = self.rest.read_u8()?;
        Ok(match if tag < STRING { tag } else { tag & !SIZE_BITS } {
            NULL => Datum::Null,
            TRUE | FALSE => Datum::Flag(tag == TRUE),
            BYTE => Datum::Int(self.rest.read_i8()?.into()),
            SHORT => Datum::Int(self.rest.read_i16::<BE>()?.into()),
            INT => Datum::Int(self.rest.read_i32::<BE>()?),
            LONG => Datum::Long(self.rest.read_i64::<BE>()?),
            SMALL_INT => Datum::Int(self.small_number(tag)? as i32),
            SMALL_LONG => Datum::Long(self.small_number(tag)?),
            FLOAT => Datum::Float(self.rest.read_f32::<BE>()?),
            DOUBLE => Datum::Double(self.rest.read_f64::<BE>()?),
            DATE => Datum::Time(self.rest.read_i64::<BE>()?),
            STRING => Datum::Text(self.text(tag)?),
            SHARED_STRING => Datum::Text(self.shared_text(tag)?),
            ARRAY => Datum::List((0..self.size(tag)?).map(|_| self.value(depth)).collect::<Decoding<_>>()?),
            ENTRY => Datum::List(vec![self.value(depth)?, self.value(depth)?]),
            INPUT_DOCUMENT => self.input_document(depth)?,
            MAP | ORDERED_MAP | NAMED_LIST => {
                let count = if tag == MAP { self.varint()? } else { self.size(tag)? };
                Datum::Map(self.members(count, depth)?)
            }
            ITERATOR => {
                let mut items = Vec::new();
                while self.has_more()? {
                    items.push(self.value(depth)?);
                }
                Datum::List(items)
            }
            ENTRY_ITERATOR => {
                let mut named = Vec::new();
                while self.has_more()? {
                    named.push(self.member(depth)?);
                }
                Datum::Map(named)
            }
            BYTES => return malformed("a value is bytes, which no field takes; send text"),
            _ => return malformed(format!("the tag {tag} is not supported")),
        })
    }
}

/// Takes one message off the front of `bytes`. A stream has many, one after another.
pub(crate) fn take_message(bytes: &mut &[u8]) -> Decoding<Datum> {
    let mut reader = JavabinReader { rest: bytes, shared: Vec::new(), memory: 0 };
    if reader.rest.read_u8()? != VERSION {
        return malformed(format!("it is not of version {VERSION}"));
    }
    let message = reader.value(0)?;
    *bytes = reader.rest;
    Ok(message)
}

/// How many bytes of a stream can be dealt with without waiting for more.
pub(crate) fn complete_part(bytes: &[u8]) -> usize {
    let mut rest = bytes;
    loop {
        match take_message(&mut rest) {
            Ok(_) => {}
            Err(JavabinFault::CutShort) => return bytes.len() - rest.len(),
            Err(JavabinFault::Malformed(_)) => return bytes.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_reads_back_and_any_start_of_it_is_cut_short() {
        let long = Datum::from("é".repeat(300));
        let list = Datum::List(vec![Datum::Int(-7), Datum::Long(1 << 40), Datum::Float(0.5), Datum::Time(-1), long]);
        let message = Datum::map([("a", list), ("b", Datum::List(vec![Datum::Null; 31])), ("c", true.into())]);
        let bytes = write(&message);
        assert_eq!(take_message(&mut &bytes[..]), Ok(message));
        for end in 0..bytes.len() {
            assert_eq!(complete_part(&[&bytes, &bytes[..end]].concat()), bytes.len());
        }
    }

    #[test]
    fn deep_or_swelling_messages_are_refused() {
        let deep = [&[VERSION], &[ARRAY | 1; 100][..]].concat();
        let mut swelling = vec![VERSION, ITERATOR, SHARED_STRING];
        put_text(&mut swelling, &"x".repeat(1 << 20));
        swelling.extend([SHARED_STRING | 1; 1000]);
        for bytes in [deep, swelling] {
            assert!(matches!(take_message(&mut &bytes[..]), Err(JavabinFault::Malformed(_))));
        }
    }
}
