//! What stands for the runtime in a program that was built without it.

use super::{ModelFolder, Tensor, Tokens};
use crate::error::{Error, Result};

pub(super) enum NoNetwork {}

pub(super) use NoNetwork as Network;

pub(super) fn check_runtime() -> Result<()> {
    Err(Error::invalid(
        "this program cannot run neural models; build it with `--features neural`, or install the Python package",
    ))
}

impl NoNetwork {
    pub(super) fn load(_: &ModelFolder) -> Result<Self> {
        check_runtime().map(|()| unreachable!("there is no runtime"))
    }

    pub(super) fn tokens(&self, _: &str, _: Option<&str>, _: usize) -> Result<Tokens> {
        match *self {}
    }

    pub(super) fn run(&self, _: &[&Tokens]) -> Result<Tensor> {
        match *self {}
    }
}
