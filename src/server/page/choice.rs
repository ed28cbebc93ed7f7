//! A system as the form describes it, and what a request may set.
//!
//! A request chooses a model, an expansion model and their parameters. Nothing that it may set names a file or a program.

use super::super::ServedIndex;
use super::super::request::Parameters;
use super::super::select::is_solrs;
use crate::config::{self, FORMULA_MODEL, Home, Origin, Properties, keys};
use crate::error::{Error, Result, excerpt, unknown};
use crate::index::Index;
use crate::terrier;

/// The second system's fields have the names of the first's, after this.
pub(super) const SECOND: &str = "second.";
pub(super) const NO_FEEDBACK: &str = "none";
const PAGE_FIELDS: [&str; 2] = ["topic", "compare"];

#[rustfmt::skip]
const OFFERED_MODELS: [&str; 27] = [
    "DPH", "BM25", "PL2", "DirichletLM", "TF_IDF", "BB2", "BM25+", "DFIC", "DFIZ", "DFR_BM25", "DFRee", "DFReeKLIM", "DLH", "DLH13",
    "Hiemstra_LM", "IFB2", "InB2", "InL2", "In_expB2", "In_expC2", "Js_KLs", "LGD", "LemurTF_IDF", "LuceneBM25", "QL", "SolrBM25",
    "XSqrA_M",
];

#[derive(Clone, Default)]
pub(super) struct SystemChoice {
    feedback: Option<String>,
    /// The text of the box, such as `bm25.b=0.4 bm25.k_1=0.9`. Numbers that the address gives by name join it.
    pub(super) parameters: String,
    /// All else that the address gives: the model, a formula, and names that are not ours.
    named: Vec<(String, String)>,
}

impl SystemChoice {
    /// Until the second system is described, it is the same as the first.
    pub(super) fn both(parameters: &Parameters) -> [Self; 2] {
        let mut first = Self::default();
        let mut second = None::<Self>;
        for (name, value) in parameters.iter().filter(|(_, value)| !value.trim().is_empty()) {
            match name.strip_prefix(SECOND) {
                Some(name) => second.get_or_insert_default().add(name, value.trim()),
                None => first.add(name, value.trim()),
            }
        }
        let second = second.unwrap_or_else(|| first.clone());
        [first, second]
    }

    fn add(&mut self, name: &str, value: &str) {
        let could_be_set = config::could_be_parameter(name) || config::declared(name).is_some();
        match name {
            _ if is_solrs(name) || PAGE_FIELDS.contains(&name) => {}
            "feedback" => self.feedback = Some(value.into()),
            "parameters" => self.add_to_box(value),
            _ if could_be_set && value.parse::<f64>().is_ok() => self.add_to_box(&format!("{name}={value}")),
            _ => self.named.push((name.into(), value.into())),
        }
    }

    fn add_to_box(&mut self, text: &str) {
        if !self.parameters.is_empty() {
            self.parameters.push(' ');
        }
        self.parameters.push_str(text);
    }

    fn named_value(&self, property: &str) -> Option<&str> {
        self.named.iter().find(|(name, _)| config::main_name(name) == property).map(|(_, value)| value.as_str())
    }

    pub(super) fn model(&self, defaults: &Properties) -> String {
        let of_formula = self.named_value(keys::FORMULA.name).map(|_| FORMULA_MODEL);
        self.named_value(keys::MODEL.name).or(of_formula).map_or_else(|| defaults.model(), String::from)
    }

    pub(super) fn feedback(&self, defaults: &Properties) -> String {
        self.feedback.clone().unwrap_or_else(|| default_feedback(defaults))
    }

    /// The parameters that are not numbers, such as a formula. The form has a field for each.
    pub(super) fn text_parameters(&self) -> impl Iterator<Item = &(String, String)> {
        self.named.iter().filter(|(name, _)| config::is_model_parameter(name))
    }

    /// The server's settings, with this choice set over them.
    pub(super) fn home(&self, server: &ServedIndex, index: &Index) -> Result<Home> {
        let mut home = server.home_for(index, &self.named.iter().cloned().collect())?;
        let defaults = home.properties.unread();
        let feedback = self.feedback(&defaults);
        if feedback != default_feedback(&defaults) {
            set_feedback(&mut home.properties, &feedback, &offered_feedback(index, &defaults))?;
        }
        for (name, value) in settings_in(&self.parameters)? {
            set_parameter(&mut home.properties, &name, &value)?;
        }
        Ok(home)
    }
}

fn default_feedback(defaults: &Properties) -> String {
    if defaults.get(&keys::EXPAND) { terrier::expansion_model(defaults) } else { NO_FEEDBACK.into() }
}

/// The models of the form's list. It is empty if a pipeline names its own.
pub(super) fn offered_models(server: &ServedIndex, index: &Index, defaults: &Properties) -> Vec<String> {
    if !server.takes_model {
        return Vec::new();
    }
    let mut models = Vec::from(OFFERED_MODELS);
    if !index.schema().fields.is_empty() {
        models.extend(["BM25F", "PL2F"]);
    }
    if index.schema().dense.as_ref().is_some_and(|dense| dense.encoder.is_some()) {
        models.extend(terrier::DENSE_MODELS);
    }
    models.extend(terrier::registered_models());
    models.extend(defaults.formula_names());
    let default = defaults.model();
    if !models.contains(&default.as_str()) {
        models.push(&default);
    }
    models.into_iter().map(String::from).collect()
}

/// The expansion models of the form's list. It offers only what a query's own controls could ask for.
pub(super) fn offered_feedback(index: &Index, defaults: &Properties) -> Vec<String> {
    let allowed = defaults.get(&keys::ALLOWED_CONTROLS);
    let is_allowed = ["qe", "qemodel"].iter().all(|control| allowed.iter().any(|own| own == control));
    let is_fixed = !defaults.get(&keys::PIPELINE).is_empty() || defaults.get(&keys::TERRIER_RM3);
    if !index.has_direct() || !is_allowed || is_fixed {
        return Vec::new();
    }
    [NO_FEEDBACK].into_iter().chain(terrier::expansion_names()).map(String::from).collect()
}

fn set_feedback(properties: &mut Properties, name: &str, offered: &[String]) -> Result<()> {
    if offered.is_empty() {
        return Err(Error::invalid("this server offers no choice of feedback; take it out of the address"));
    }
    if !offered.iter().any(|own| own == name) {
        return Err(Error::invalid(unknown("expansion model", name, offered.iter().map(String::as_str))));
    }
    if name == NO_FEEDBACK {
        return properties.set(keys::EXPAND.name, "false", Origin::Control);
    }
    properties.set(keys::EXPAND.name, "true", Origin::Control)?;
    properties.set(keys::EXPANSION_MODEL.name, name, Origin::Control)
}

/// The names and values in the box. They may be written as controls are, or separated by spaces or commas.
fn settings_in(text: &str) -> Result<Vec<(String, String)>> {
    let spaced = text.replace([';', ','], " ").replace(['=', ':'], " = ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let mut settings = Vec::<(String, String)>::new();
    for setting in words.chunks(3) {
        let &[name, "=", value] = setting else {
            return Err(Error::invalid(format!(
                "cannot read the parameters '{}'; write them as in bm25.b=0.4 bm25.k_1=0.9",
                excerpt(text)
            )));
        };
        if settings.iter().any(|(other, own)| config::main_name(other) == config::main_name(name) && own != value) {
            return Err(Error::invalid(format!("{} is given twice, with different values; give one", excerpt(name))));
        }
        settings.push((name.into(), value.into()));
    }
    Ok(settings)
}

fn set_parameter(properties: &mut Properties, name: &str, value: &str) -> Result<()> {
    let is_for_feedback = config::declared(name).is_some_and(|row| row.group == "Feedback" && row.is_number());
    if config::is_model_parameter(name) || is_for_feedback || config::could_be_parameter(name) {
        terrier::refuse_formula_file(value)?;
        return properties.set(name, value, Origin::Control);
    }
    if config::declared(name).is_none() {
        config::check_for_slip(name)?;
    }
    Err(Error::invalid(format!("a request can set only the parameters of models and feedback, not {}", excerpt(name))))
}
