//! NumPy's files, of which a matrix of floats is read row by row.

use std::fs::File;
use std::path::{Path, PathBuf};

use byteorder::{BE, ByteOrder, LE};
use half::f16;
use memmap2::Mmap;
use npyz::{NpyHeader, Order};

use super::dense::{check_dimensions, check_values};
use crate::error::{Error, IoContext, Result};
use crate::store::map_open_file;

/// Appends the numbers that some bytes hold.
type Decoder = fn(&[u8], &mut Vec<f32>);

fn decoders<Ends: ByteOrder>(kind: &str) -> Option<(usize, Decoder)> {
    Some(match kind {
        "f2" => {
            (2, |bytes, out| out.extend(bytes.chunks_exact(2).map(|own| f16::from_bits(Ends::read_u16(own)).to_f32())))
        }
        "f4" => (4, |bytes, out| out.extend(bytes.chunks_exact(4).map(Ends::read_f32))),
        "f8" => (8, |bytes, out| out.extend(bytes.chunks_exact(8).map(|own| Ends::read_f64(own) as f32))),
        _ => return None,
    })
}

pub(crate) struct Matrix {
    pub(crate) path: PathBuf,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    map: Mmap,
    /// Where the numbers start.
    start: usize,
    number_bytes: usize,
    decode: Decoder,
    is_by_columns: bool,
}

impl Matrix {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let fault = |problem: String| Error::in_file(path, problem);
        let file = File::open(path).failed_to("open", path)?;
        let map = map_open_file(&file).failed_to("read", path)?;
        let mut rest = &map[..];
        let header = NpyHeader::from_reader(&mut rest)
            .map_err(|_| fault("this is not a .npy file; write it with numpy.save, and do not compress it".into()))?;
        let kind = header.dtype().descr();
        let kind = kind.trim_matches('\'');
        let known = match kind.split_at_checked(1) {
            Some(("<", size)) => decoders::<LE>(size),
            Some((">", size)) => decoders::<BE>(size),
            _ => None,
        };
        let (number_bytes, decode) =
            known.ok_or_else(|| fault(format!("its type is {kind}; save floats, as astype('float32') gives")))?;
        let &[rows, columns] = header.shape() else {
            return Err(fault(format!("its shape is {:?}; save a matrix with a row for each vector", header.shape())));
        };
        check_dimensions(columns as usize).map_err(fault)?;
        if rows.checked_mul(columns * number_bytes as u64) != Some(rest.len() as u64) {
            return Err(fault(format!("it is not the size of {rows} rows of {columns}; was it copied whole?")));
        }
        Ok(Self {
            path: path.into(),
            rows: rows as usize,
            columns: columns as usize,
            start: map.len() - rest.len(),
            number_bytes,
            decode,
            is_by_columns: header.order() == Order::Fortran,
            map,
        })
    }

    /// Fails unless it has a row for each of `count` things.
    pub(crate) fn check_rows(&self, count: usize, thing: &str) -> Result<()> {
        if self.rows == count {
            return Ok(());
        }
        let rows = self.rows;
        let first_odd =
            if rows < count { format!("row {rows} is missing") } else { format!("row {count} is left over") };
        let problem =
            format!("it has {rows} rows for {count} {thing}s, so {first_odd}; give one for each {thing}, in order");
        Err(Error::in_file(&self.path, problem))
    }

    pub(crate) fn append_row(&self, row: usize, out: &mut Vec<f32>) -> Result<()> {
        let numbers = |first: usize, count: usize| {
            &self.map[self.start + first * self.number_bytes..][..count * self.number_bytes]
        };
        let before = out.len();
        if self.is_by_columns {
            for column in 0..self.columns {
                (self.decode)(numbers(column * self.rows + row, 1), out);
            }
        } else {
            (self.decode)(numbers(row * self.columns, self.columns), out);
        }
        check_values(&out[before..])
            .map_err(|problem| Error::in_file(&self.path, format!("row {row}, from 0: {problem}")))
    }
}
