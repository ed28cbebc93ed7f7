//! `wt=json`.

use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::value::RawValue;

use super::{Datum, Members};
use crate::document::fields::time_text;

#[derive(Clone, Copy)]
struct AsJson<'a> {
    datum: &'a Datum,
    pairs_as_map: bool,
}

impl<'a> AsJson<'a> {
    fn of(self, datum: &'a Datum) -> Self {
        Self { datum, ..self }
    }

    fn object<S: Serializer>(self, named: &'a Members, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(named.iter().map(|(name, value)| (name.trim_start_matches(super::NO_NAME), self.of(value))))
    }
}

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.datum {
            Datum::Null => out.serialize_none(),
            Datum::Flag(flag) => out.serialize_bool(*flag),
            Datum::Int(number) => out.serialize_i32(*number),
            Datum::Long(number) => out.serialize_i64(*number),
            Datum::Float(number) => out.serialize_f32(*number),
            Datum::Double(number) | Datum::Score(number) => out.serialize_f64(*number),
            Datum::Text(text) => out.serialize_str(text),
            Datum::Time(milliseconds) => out.serialize_str(&time_text(*milliseconds)),
            Datum::Kept(json, _) => serde_json::from_str::<&RawValue>(json).ok().serialize(out),
            Datum::List(items) => out.collect_seq(items.iter().map(|item| self.of(item))),
            Datum::Map(named) | Datum::Document(named) => self.object(named, out),
            Datum::Pairs(named) if self.pairs_as_map => self.object(named, out),
            Datum::Pairs(named) | Datum::Repeats(named) => {
                let mut array = out.serialize_seq(Some(2 * named.len()))?;
                for (name, value) in named {
                    array.serialize_element(&Some(name).filter(|name| *name != super::NO_NAME))?;
                    array.serialize_element(&self.of(value))?;
                }
                array.end()
            }
            Datum::Documents(list) => {
                let mut object = out.serialize_map(None)?;
                object.serialize_entry("numFound", &list.found)?;
                object.serialize_entry("start", &list.start)?;
                if let Some(score) = list.max_score {
                    object.serialize_entry("maxScore", &score)?;
                }
                object.serialize_entry("numFoundExact", &true)?;
                object.serialize_entry(
                    "docs",
                    &Vec::from_iter(list.documents.iter().map(|document| self.of(document))),
                )?;
                object.end()
            }
        }
    }
}

pub(super) fn write(datum: &Datum, indents: bool, pairs_as_map: bool) -> Vec<u8> {
    let whole = AsJson { datum, pairs_as_map };
    if indents { serde_json::to_vec_pretty(&whole) } else { serde_json::to_vec(&whole) }.expect("all names are strings")
}
