//! A model's tokeniser and its network, which ONNX Runtime runs. That library is loaded when it is first needed.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use ort::environment::Environment;
use ort::session::Session;
use ort::session::builder::AutoDevicePolicy;
use tokenizers::{EncodeOptions, Inputs, Tokenizer, TruncationParams};

use super::{ModelFolder, Tensor, Tokens};
use crate::error::{Error, Result, choose};
use crate::parallel::lock;

fn environment() -> Result<&'static Environment> {
    static ENVIRONMENT: LazyLock<Result<Environment, String>> = LazyLock::new(|| {
        let usual = || format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}").into();
        let library = std::env::var_os("ORT_DYLIB_PATH").unwrap_or_else(usual);
        let builder = ort::init_from(library).map_err(|cause| cause.to_string())?;
        builder.with_telemetry(false).build().map_err(|cause| cause.to_string())
    });
    ENVIRONMENT.as_ref().map_err(|cause| {
        Error::invalid(format!(
            "neural models need ONNX Runtime 1.22 or later ({cause}); run `pip install onnxruntime`, and set ORT_DYLIB_PATH to the library in that package's folder capi"
        ))
    })
}

pub(super) fn check_runtime() -> Result<()> {
    environment().map(drop)
}

/// The kind of device that the runtime is to look for, unless it is the processor.
fn device() -> Result<Option<AutoDevicePolicy>> {
    let devices =
        [("cpu", None), ("gpu", Some(AutoDevicePolicy::PreferGPU)), ("npu", Some(AutoDevicePolicy::PreferNPU))];
    let named = std::env::var("PATTERDALE_DEVICE").unwrap_or("cpu".into());
    choose("PATTERDALE_DEVICE", &named.to_lowercase(), &devices).map_err(Error::invalid)
}

pub(super) struct Network {
    tokeniser: Tokenizer,
    weights: PathBuf,
    /// A session serves one thread at a time, and starts none of its own.
    idle: Mutex<Vec<Session>>,
}

impl Network {
    pub(super) fn load(folder: &ModelFolder) -> Result<Self> {
        let path = folder.tokeniser();
        let tokeniser = tokenizers::from_file(&path)
            .map_err(|cause| Error::in_file(&path, format!("it cannot be read: {cause}")))?;
        let network = Self { tokeniser, weights: folder.weights.clone(), idle: Mutex::default() };
        let first = network.new_session()?;
        lock(&network.idle).push(first);
        Ok(network)
    }

    fn fault(&self, cause: impl Display) -> Error {
        Error::in_file(&self.weights, format!("this model cannot be run: {cause}"))
    }

    fn new_session(&self) -> Result<Session> {
        let builder = Session::builder(environment()?).map_err(|cause| self.fault(cause))?;
        let mut builder = builder.with_intra_threads(1).map_err(|cause| self.fault(cause))?;
        if let Some(device) = device()? {
            builder = builder.with_auto_device(device).map_err(|cause| self.fault(cause))?;
        }
        builder.commit_from_file(&self.weights).map_err(|cause| self.fault(cause))
    }

    /// The longer text is cut first, until there are at most `length` tokens with the model's own.
    pub(super) fn tokens(&self, text: &str, second: Option<&str>, length: usize) -> Result<Tokens> {
        let mut truncation = TruncationParams::default();
        truncation.max_length = length;
        let options = EncodeOptions::default().without_padding().with_truncation(truncation);
        let inputs: Inputs = second.map_or_else(|| text.into(), |second| (text, second).into());
        let encodings = self.tokeniser.encode(inputs, &options).wait().map_err(|cause| self.fault(cause))?;
        let encoding =
            encodings.first().filter(|own| !own.is_empty()).ok_or_else(|| self.fault("a text has no tokens"))?;
        let sides = encoding.type_ids().map_or_else(|| vec![0; encoding.len()], Vec::from);
        Ok(Tokens { ids: encoding.ids().into(), sides })
    }

    /// The first output, for some texts that have one length.
    pub(super) fn run(&self, batch: &[&Tokens]) -> Result<Tensor> {
        let idle = lock(&self.idle).pop();
        let mut session = idle.map_or_else(|| self.new_session(), Ok)?;
        let output = self.run_in(&mut session, batch);
        lock(&self.idle).push(session);
        output
    }

    fn run_in(&self, session: &mut Session, batch: &[&Tokens]) -> Result<Tensor> {
        let length = batch[0].ids.len();
        let mut inputs = Vec::new();
        for input in session.inputs() {
            let values: Vec<i64> = match input.name() {
                "input_ids" => batch.iter().flat_map(|own| &own.ids).map(|&id| id.into()).collect(),
                "token_type_ids" => batch.iter().flat_map(|own| &own.sides).map(|&side| side.into()).collect(),
                "attention_mask" => vec![1; batch.len() * length],
                "position_ids" => batch.iter().flat_map(|_| 0..length as i64).collect(),
                other => {
                    return Err(
                        self.fault(format!("it takes {other}; export it for feature extraction or classification"))
                    );
                }
            };
            let tensor =
                ort::value::Tensor::from_array(([batch.len(), length], values)).map_err(|cause| self.fault(cause))?;
            inputs.push((input.name().to_owned(), tensor));
        }
        let outputs = session.run(inputs).map_err(|cause| self.fault(cause))?;
        let (shape, values) = outputs[0].try_extract_tensor::<f32>().map_err(|cause| self.fault(cause))?;
        Ok(Tensor { shape: shape.iter().map(|&size| size as usize).collect(), values: values.into() })
    }
}
