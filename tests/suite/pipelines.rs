//! Any stage can follow any other, and a pipeline gives what the same steps give one command at a time.

use std::sync::LazyLock;

use patterdale::pipeline::{Dependence, Features, Fuse, Fusion, Proximity, Rescore, Scaling, SequentialDependence};
use patterdale::{
    Bm25, DocId, Expand, Expansion, Hit, Index, Indexing, Model, Qrels, Ranking, Result, Retrieve, Run, Searcher,
    Stage, Topic, evaluate, register,
};

use crate::home::{Home, ROOT};

fn sample() -> Home {
    let home = Home::new();
    home.run(&format!("batchindexing -b '{ROOT}/share/sample/collection'"));
    for name in ["topics.trec", "qrels"] {
        home.write(name, std::fs::read(format!("{ROOT}/share/sample/{name}")).unwrap());
    }
    home
}

static SAMPLE: LazyLock<(Home, Index, Vec<Topic>)> = LazyLock::new(|| {
    let home = sample();
    let index = Index::open(home.path("var/index")).unwrap();
    let topics = Topic::read(home.path("topics.trec")).unwrap();
    (home, index, topics)
});

/// A run's rows, without their tag.
fn untagged(run: &str) -> Vec<String> {
    let rows = Vec::from_iter(run.lines().map(|line| line.rsplit_once(' ').unwrap().0.to_owned()));
    assert!(rows.len() > 20);
    rows
}

fn retrieved(home: &Home, options: &str) -> Vec<String> {
    untagged(&home.run(&format!("batchretrieval -t topics.trec -o - {options}")))
}

fn written(system: &dyn Stage) -> Vec<String> {
    let home = Home::new();
    system.run(&SAMPLE.2).unwrap().write(home.path("run"), "tag").unwrap();
    untagged(&home.read("run"))
}

fn named(name: &str) -> Model {
    Model::named(&SAMPLE.1, name, &[]).unwrap()
}

#[test]
fn options_named_stages_and_typed_stages_give_the_same_run() {
    let (home, index, _) = &*SAMPLE;
    let by = |name| Retrieve::new(index, named(name));
    let rm3 = Expand::new(index, Expansion::Rm3 { lambda: 0.5 }).documents(5);
    let proximity = Proximity::new(index, Dependence::Dfr { c: Some(1.0) }, 2, 1.0);
    let modifier = "-Dmatching.dsms=DFRDependenceScoreModifier -Dproximity.dependency.type=SD";
    let cases: [(&str, &str, &dyn Stage); 5] = [
        (
            "-w BM25 -c bm25.b:0.4",
            "BM25 -c stage.BM25.c:0.4",
            &Retrieve::new(index, Bm25 { b: 0.4, ..Bm25::default() }),
        ),
        (
            "-w PL2 -q",
            "'retrieve >> expand >> retrieve' -w PL2",
            &by("PL2").then(Expand::new(index, Expansion::Bo1)).then(by("PL2")),
        ),
        (
            "-w QL -q -c qemodel:RM3;qe_fb_docs:5",
            "'QL >> RM3 >> QL' -c qe_fb_docs:5",
            &by("QL").then(rm3).then(by("QL")),
        ),
        ("-c sd:on", "'sd >> DPH'", &SequentialDependence::new(index).then(by("DPH"))),
        (modifier, "'DPH >> proximity'", &by("DPH").then(proximity)),
    ];
    for (options, stages, typed) in cases {
        let expected = retrieved(home, options);
        assert_eq!(retrieved(home, &format!("--pipeline {stages}")), expected, "{stages}");
        assert_eq!(written(typed), expected, "{options}");
    }
}

#[test]
fn a_pipeline_rescores_and_fuses_as_the_commands_do_with_files() {
    let home = sample();
    home.run("batchretrieval -t topics.trec -o ./a -w BM25 -c depth:15");
    home.run("batchretrieval -t topics.trec -o ./b -w DPH -q");
    let rescored = retrieved(&home, "--rerank a -w PL2");
    assert_eq!(retrieved(&home, "--pipeline 'BM25 >> PL2' -c stage.BM25.depth:15"), rescored);
    assert_eq!(retrieved(&home, "--pipeline 'given >> PL2' --rerank a"), rescored);
    let index = &SAMPLE.1;
    assert_eq!(written(&Run::read(home.path("a")).unwrap().then(Rescore::new(index, named("PL2")))), rescored);

    let stages = "--pipeline 'fuse(first=BM25, DPH >> Bo1 >> DPH)' -c stage.first.depth:15";
    assert_eq!(retrieved(&home, stages), untagged(&home.run("fuse a b")));
    let weighted = untagged(&home.run("fuse a b --method combmnz --normalise zscore --weights 0.3,1"));
    let controls = "-c fusion.method:combmnz;fusion.normalise:zscore;stage.first.fusion.weight:0.3";
    assert_eq!(retrieved(&home, &format!("{stages} {controls}")), weighted);
    let second = Searcher::new(index, &[("qe", "on")]).unwrap();
    let fuse =
        Fuse::new(Fusion::CombMnz(Scaling::ZScore)).with(Run::read(home.path("a")).unwrap(), 0.3).with(second, 1.0);
    assert_eq!(written(&fuse), weighted);
}

#[test]
fn any_stage_follows_any_other_and_a_short_ranking_is_the_top_of_a_long_one() {
    let (_, index, topics) = &*SAMPLE;
    let stages = ["PL2", "RM3 >> BM25", "sd >> rescore(QL)", "proximity", "features", "fuse(DPH, Bo1 >> TF_IDF)"];
    for first in stages {
        for second in stages {
            let text = format!("BM25 >> {first} >> {second}");
            let searcher = Searcher::new(index, &[("pipeline", &text)]).unwrap();
            let shortened = searcher.clone().then(FirstThree);
            let whole = searcher.rank(&topics[0]).unwrap().rows().unwrap();
            assert!(whole.is_sorted_by(|a, b| a.1 >= b.1), "{text}");
            assert_eq!(shortened.rank(&topics[0]).unwrap().rows().unwrap()[..3], whole[..3], "{text}");
        }
    }
}

/// It tells the stages before it that only three documents are read.
struct FirstThree;

impl Stage for FirstThree {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        Ok(ranking)
    }

    fn needs(&self, _: usize) -> usize {
        3
    }
}

#[test]
fn each_stage_has_its_own_parameters_to_tune_and_an_experiment_runs_the_same() {
    let home = sample();
    let stages = "first=BM25 >> RM3 >> BM25";
    let tune = format!("tune -t topics.trec --qrels qrels --folds 2 --pipeline '{stages}' -o ./tuned");
    home.run(&format!("{tune} -g stage.first.bm25.b=0,1 -g stage.RM3.qe_fb_docs=2,6"));
    let grid = home.read("tuned.grid.tsv");
    for (row, (b, documents)) in grid.lines().skip(1).zip([(0, 2), (0, 6), (1, 2), (1, 6)]) {
        let controls =
            [("pipeline", stages), ("stage.first.c", &b.to_string()), ("qe_fb_docs", &documents.to_string())];
        let run = Searcher::new(&SAMPLE.1, &controls).unwrap().run(&SAMPLE.2).unwrap();
        let measured = evaluate(&run, &Qrels::read(home.path("qrels")).unwrap(), &["AP"]).unwrap();
        assert_eq!(row, format!("{b}\t{documents}\t{:.6}", measured[0].overall));
    }
    let shared = "index=var/index\ntopics=topics.trec\nqrels=qrels\nsystems=BM25,mine\neval.folds=2\n";
    let own = "system.mine.grid.stage.first.bm25.b=0,1\nsystem.mine.grid.stage.RM3.qe_fb_docs=2,6";
    home.write("study.properties", format!("{shared}system.mine.pipeline={stages}\n{own}\n"))
        .run("experiment study.properties");
    assert_eq!(untagged(&home.read("study.results/runs/mine.res")), untagged(&home.read("tuned")));
}

#[test]
fn systems_that_are_named_after_models_share_a_pipeline_and_get_the_positions_that_it_needs() {
    let home = sample();
    let data = format!("collection={ROOT}/share/sample/collection\ntopics=topics.trec\nqrels=qrels");
    home.write("study.properties", format!("{data}\nsystems=BM25,PL2\npipeline=retrieve >> proximity\n"));
    home.run("experiment study.properties");
    for model in ["BM25", "PL2"] {
        let expected = retrieved(&home, &format!("--pipeline '{model} >> proximity'"));
        assert_eq!(untagged(&home.read(&format!("study.results/runs/{model}.res"))), expected);
    }
}

#[test]
fn a_pipeline_that_would_mislead_is_refused() {
    let home = &SAMPLE.0;
    let endless = "fuse(DPH,".repeat(5000) + &")".repeat(5000);
    for (options, mention) in [
        ("'BM25 >> RM3'", "never run"),
        ("'RM3 >> BM25'", "needs ranked documents"),
        ("'BM25 >> retrieve(DPH)'", "discard"),
        ("'BM25 >>'", "missing"),
        ("'fuse(BM25, DPH'", "brackets"),
        ("'BM25 >> proximty'", "did you mean 'proximity'"),
        ("BM25 -w DPH", "trec.model"),
        ("BM25 -q", "qe"),
        ("BM25 -c stage.first.bm25.b:0.1", "label"),
        ("BM25 -Dstage.BM25.dfr.c=2", "no effect"),
        ("BM25 -Dstage.BM25.bm25.bb=0.1", "did you mean 'bm25.b'"),
        (&endless, "more than 100 stages"),
    ] {
        home.refuses(&format!("batchretrieval -t topics.trec -o - --pipeline {options}"), &[mention]);
    }
}

#[test]
fn an_explanation_adds_up_to_a_pipelines_score() {
    let home = &SAMPLE.0;
    for stages in ["BM25 >> RM3 >> PL2 >> proximity", "fuse(BM25, DPH)"] {
        let (docno, score) = &home.search("spring tides", &format!("--pipeline '{stages}'"))[1];
        let explained = home.run(&format!("explain --pipeline '{stages}' {docno} spring tides"));
        let rows = explained.lines().skip_while(|line| !line.starts_with("entry")).skip(1);
        let scores = Vec::from_iter(rows.map(|row| row.rsplit(' ').next().unwrap().parse::<f64>().unwrap()));
        let [parts @ .., total, rank] = &scores[..] else { panic!("{explained}") };
        assert_eq!((total, *rank), (score, 1.0));
        crate::home::assert_close(parts.iter().sum(), *total);
    }
}

/// Ranks by a feature, and adds a term to the query.
struct ByFeature(Index, f64);

impl Stage for ByFeature {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let mut hits = ranking.hits(&self.0)?.to_vec();
        for hit in &mut hits {
            hit.score = self.1 * ranking.features(hit.doc).unwrap()[0];
        }
        ranking.set_hits(&self.0, hits)?;
        ranking.query(&self.0)?.add_term("moon", 1.0)?;
        Ok(ranking)
    }
}

#[test]
fn registered_models_and_stages_are_known_by_name() {
    let index = &SAMPLE.1;
    register::model("Okapi", [("okapi.b", 0.3)], |[b]| Bm25 { b, ..Bm25::default() }.into()).unwrap();
    register::stage("ByFeature", [("feature.factor", 1.0)], |index, [factor]| Ok(ByFeature(index.clone(), factor)))
        .unwrap();
    let rows = |properties: &[(&str, &str)], text: &str| Searcher::new(index, properties)?.search(text)?.rows();
    let expected = |model: &[(&str, &str)], text: &str| rows(model, text).unwrap();
    assert_eq!(expected(&[("wmodel", "Okapi")], "tides"), expected(&[("wmodel", "BM25"), ("c", "0.3")], "tides"));
    assert_eq!(
        expected(&[("wmodel", "Okapi"), ("okapi.b", "0.75")], "tides"),
        expected(&[("wmodel", "BM25")], "tides")
    );

    let features = ("fat.featured.scoring.matching.features", "WMODEL:PL2");
    assert_eq!(
        expected(&[("pipeline", "BM25 >> features >> ByFeature"), features], "tides"),
        expected(&[("wmodel", "PL2")], "tides")
    );
    let again = ("pipeline", "BM25 >> features >> ByFeature >> retrieve(DPH)");
    assert_eq!(expected(&[again, features], "tides"), expected(&[], "tides moon"));
    let typed = Retrieve::new(index, Bm25::default())
        .then(Features::new(index, [named("PL2")]))
        .then(ByFeature(index.clone(), 1.0));
    assert_eq!(typed.search("tides").unwrap().rows().unwrap(), expected(&[("wmodel", "PL2")], "tides"));

    let refused = |properties: &[(&str, &str)]| rows(properties, "tides").unwrap_err().to_string();
    assert!(
        refused(&[("pipeline", "BM25 >> features >> ByFeature >> DPH"), features])
            .contains("retrieve(DPH) or rescore(DPH)")
    );
    assert!(refused(&[("okapi.b", "0.5")]).contains("no effect"));
    for name in ["Okapi", "bm25", "RM3", "fuse", "ByFeature"] {
        assert!(register::model(name, [], |[]| Bm25::default().into()).is_err(), "{name}");
    }
    assert!(register::model("Other", [("bm25.b", 0.1)], |_| Bm25::default().into()).is_err());
}

#[test]
fn feedback_is_refused_before_any_search_and_idle_after_a_fruitless_one() {
    let index = &SAMPLE.1;
    let bm25 = || Retrieve::new(index, Bm25::default());
    let feedback = || Expand::new(index, Expansion::Bo1).then(bm25());
    assert!(feedback().search("tides").unwrap_err().to_string().contains("no stage before it retrieves"));
    for query in ["zzzz", "the", ""] {
        assert_eq!(bm25().then(feedback()).search(query).unwrap().rows().unwrap(), []);
    }
}

#[test]
fn a_stage_can_remove_a_term_and_read_lengths() {
    let index = &SAMPLE.1;
    let bm25 = Retrieve::new(index, Bm25::default());
    let mut ranking = bm25.search("tides moon").unwrap();
    ranking.query(index).unwrap().remove_term(&index.analyse("tides")[0]);
    assert_eq!(bm25.apply(ranking).unwrap().rows().unwrap(), bm25.search("moon").unwrap().rows().unwrap());
    let lengths = (0..index.documents()).map(|doc| f64::from(index.length(DocId(doc)).unwrap()));
    assert_eq!(lengths.sum::<f64>() / index.documents() as f64, index.mean_length());
}

#[test]
fn a_stage_cannot_leave_a_ranking_that_is_no_ranking() {
    let index = &SAMPLE.1;
    let mut ranking = Retrieve::new(index, Bm25::default()).search("tides").unwrap();
    let hit = |doc, score| Hit { doc: DocId(doc), score };
    for hits in [vec![hit(0, f64::NAN)], vec![hit(0, 1.0), hit(0, 2.0)], vec![hit(1 << 40, 1.0)]] {
        assert!(ranking.set_hits(index, hits).is_err());
    }
    ranking.set_hits(index, vec![hit(5, 1.0), hit(7, 2.0), hit(3, 1.0)]).unwrap();
    assert_eq!(ranking.hits(index).unwrap(), [hit(7, 2.0), hit(3, 1.0), hit(5, 1.0)]);
}

#[test]
fn a_ranking_crosses_to_another_index_by_its_docnos_and_terms_do_not() {
    let index = &SAMPLE.1;
    let home = Home::new();
    let mut indexing = Indexing { shards: 3, ..Indexing::default() };
    indexing.schema.analysis.term_filters.clear();
    let other = Index::from_files(home.path("other"), indexing, &[format!("{ROOT}/share/sample/collection")]).unwrap();
    let stemmed = Retrieve::new(index, Bm25::default());
    let unstemmed = Retrieve::new(&other, Bm25::default());
    let expected = unstemmed.search("tides").unwrap().rows().unwrap();
    let crossed = stemmed.clone().then(Rescore::new(&other, Bm25::default())).search("tides").unwrap().rows().unwrap();
    assert_eq!(crossed[..expected.len()], expected);
    let expanded = stemmed.then(Expand::new(index, Expansion::Bo1)).then(unstemmed);
    assert!(expanded.search("tides").unwrap_err().to_string().contains("other terms"));
}
