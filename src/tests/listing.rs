//! The lists of models and stages say what the program really has.

use std::collections::BTreeMap;
use std::path::Path;

use crate::config::{Home, Properties, declared, keys};
use crate::pipeline::Pipeline;
use crate::terrier::{ListedPart, REGISTERED_MODELS, REGISTERED_STAGES, listed_models, listed_stages, searcher};
use crate::{Bm25, Document, Index, register, terrier};

fn all_parts() -> Vec<ListedPart> {
    listed_models(&Properties::default()).into_iter().chain(listed_stages()).collect()
}

fn parameters_of(name: &str) -> Vec<(String, String)> {
    all_parts().into_iter().find(|part| part.name == name).unwrap().parameters
}

fn is_registered(name: &str) -> bool {
    REGISTERED_MODELS.get(name).is_some() || REGISTERED_STAGES.get(name).is_some()
}

#[test]
fn every_built_in_model_and_stage_has_a_summary() {
    for ListedPart { name, summary, .. } in all_parts() {
        assert_eq!(summary == "Added by this program", is_registered(&name), "{name}");
    }
}

#[test]
fn registered_models_and_stages_are_listed_with_their_parameters() {
    register::model("ListedModel", [("listed.b", 0.25)], |_| Bm25::default().into()).unwrap();
    register::stage("ListedStage", [("listed.k", 7.0)], |_, _| Ok(Pipeline::default())).unwrap();
    assert_eq!(parameters_of("ListedModel"), [("listed.b".into(), "0.25".into())]);
    assert_eq!(parameters_of("ListedStage"), [("listed.k".into(), "7".into())]);
}

/// An index on which every stage can be made.
fn index_with_everything(folder: &Path) -> Index {
    let file = folder.join("documents.jsonl");
    let record = r#"{"id": "d", "text": "fish", "vector": [1.0, 0.0]}"#;
    std::fs::write(&file, record).unwrap();
    let settings = [("block.indexing", "true"), ("indexer.meta.forward.keys", "text")];
    let home = Home::new(folder, Properties::of_controls(&settings).unwrap());
    let indexing = terrier::indexing_of_files(&home, &[file]).unwrap();
    let document = Document::from_json(record).unwrap();
    Index::create(&folder.join("index"), indexing, [document.into_owned()]).unwrap()
}

#[test]
fn a_stage_is_listed_with_the_parameters_and_defaults_that_it_reads() {
    let folder = tempfile::tempdir().unwrap();
    let index = index_with_everything(folder.path());
    let run = folder.path().join("run");
    std::fs::write(&run, "1 Q0 d 0 1 tag\n").unwrap();
    let reads = |settings: &[(&str, &str)]| {
        let home = Home::new(folder.path(), Properties::of_controls(settings).unwrap());
        searcher(&index, &home).unwrap_or_else(|error| panic!("{settings:?}: {error}"));
        home.properties.used()
    };
    let pipeline = keys::PIPELINE.name;
    let of_any_search = [reads(&[(pipeline, "Tf")]), reads(&[("wmodel", "Tf")])];
    let stages = listed_stages();
    let built_in = stages.iter().map(|stage| stage.name.as_str()).filter(|name| !is_registered(name));
    for name in built_in.chain(["SDM", "FDM", "Dense", "Hybrid"]) {
        let expanding = format!("Tf >> {name} >> Tf");
        let settings = match name {
            "SDM" | "FDM" | "Dense" | "Hybrid" => vec![("wmodel", name)],
            "retrieve" => vec![(pipeline, "retrieve(Tf)")],
            "fuse" => vec![(pipeline, "fuse(Tf, Tf)")],
            "given" => vec![(pipeline, name), (keys::RERANK.name, run.to_str().unwrap())],
            "learned" => vec![(pipeline, "Tf >> learned"), ("ltr.weights", "1 1"), (keys::FEATURES.name, "QI:Dl")],
            "rerank" => vec![(pipeline, "Tf >> rerank"), ("rerank.program", "cat")],
            "DenseRocchio" => vec![(pipeline, "Tf >> DenseRocchio >> Dense")],
            _ => vec![(pipeline, &*expanding)],
        };
        let read = reads(&settings);
        let mut listed = BTreeMap::from_iter(parameters_of(name));
        match name {
            "expand" => listed.extend(parameters_of("Bo1")),
            "DenseRocchio" => listed.extend(parameters_of("Dense")),
            _ => {}
        }
        for (parameter, value) in read.iter().filter(|(own, _)| settings.iter().all(|(set, _)| set != own)) {
            let is_shared = of_any_search.iter().any(|usual| usual.contains_key(parameter))
                || *parameter == keys::FEEDBACK_QRELS.name
                || declared(parameter).is_some_and(|row| row.group == "Dense vectors");
            match listed.get(parameter) {
                Some(default) => assert_eq!(default, value, "{name}: the default of {parameter}"),
                None => assert!(is_shared, "{name} reads {parameter}, which is not listed"),
            }
        }
    }
}
