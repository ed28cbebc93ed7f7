//! Equivalence tests, Tukey's HSD and bootstrap intervals.

use serde_json::Value;

use crate::home::{Home, assert_close};

/// Runs whose P@10 on three topics is these many tenths.
fn runs() -> Home {
    let home = Home::new();
    let mut qrels = String::new();
    for topic in 0..3 {
        qrels.extend((0..10).map(|doc| format!("{topic} 0 d{doc} 1\n")));
    }
    for (name, found) in [("a", [2, 3, 3]), ("b", [3, 5, 9]), ("c", [7, 7, 9])] {
        let mut run = String::new();
        for (topic, count) in found.into_iter().enumerate() {
            run.extend((0..count).map(|doc| format!("{topic} Q0 d{doc} 0 1 t\n")));
        }
        home.write(name, run);
    }
    home.write("q", qrels);
    home
}

fn systems(home: &Home, options: &str) -> Value {
    let printed = home.run(&format!("compare -q q -m P@10 --format json {options}"));
    serde_json::from_str::<Value>(&printed).unwrap()["measures"][0]["systems"].take()
}

#[track_caller]
fn assert_number(found: &Value, expected: f64) {
    assert_close(found.as_f64().unwrap(), expected);
}

#[test]
fn equivalence_is_never_shown_as_a_difference() {
    let home = runs();
    let found = systems(&home, "--test tost --margin 0.9 a b");
    // With two degrees of freedom, the tail of t has a closed form.
    let t = 0.6 / (0.07f64 / 3.0).sqrt();
    assert_number(&found[1]["p"], (1.0 - t / (2.0 + t * t).sqrt()) / 2.0);
    assert_eq!([&found[1]["equivalent"], &found[1]["significant"]], [true, false]);
    assert_eq!(systems(&home, "--test tost --margin 0.4 a b")[1]["equivalent"], false);
    assert_eq!(systems(&home, "--test tost --margin 0.001 a a")[1]["equivalent"], true);

    let text = home.run("compare -q q -m P@10 --test tost --margin 0.9 a b");
    for part in ["90% t intervals", "(TOST) with a margin of 0.9", "shows equivalence, not a difference", "yes\n"] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!text.contains("0.5667▲"), "{text}");
}

#[test]
fn tukeys_test_compares_all_pairs_as_statsmodels_and_scipy_do() {
    let home = runs();
    let found = systems(&home, "--test tukey a b c");
    assert_number(&found[1]["adjusted_p"], 0.12332599024);
    assert_number(&found[2]["adjusted_p"], 0.02667959121);
    assert_number(&found[2]["against_others"][0]["adjusted_p"], 0.30095178420);
    assert_number(&found[2]["interval"][0], 0.08846602483);
    assert_eq!([&found[1]["significant"], &found[2]["significant"]], [false, true]);
    assert_eq!(systems(&home, "--test tukey a a a")[2]["adjusted_p"], 1.0);

    let text = home.run("compare -q q -m P@10 --test tukey a b c");
    assert!(text.contains("over the 3 pairs of systems") && text.contains("95% Tukey intervals"), "{text}");
    assert!(text.lines().any(|line| line.split_whitespace().take(4).eq(["P@10", "c", "b", "+0.2000"])), "{text}");
    assert_eq!(home.run("compare -q q -m P@10 --test tukey --format csv a b c").lines().count(), 5);
}

#[test]
fn a_bootstrap_interval_has_the_percentiles_of_the_resampled_means() {
    let home = runs();
    // Of the 27 ways to draw from 0.1, 0.2 and 0.6, the 2nd to 4th lowest sum to 0.4, and as many of the highest to 1.4.
    let found = systems(&home, "--interval bootstrap --alpha 0.2 --trials 5000 a b");
    assert_number(&found[1]["interval"][0], 0.4 / 3.0);
    assert_number(&found[1]["interval"][1], 1.4 / 3.0);

    let seeded =
        |seed: u32| systems(&home, &format!("--interval bootstrap --alpha 0.5 --trials 100 --seed {seed} a b"));
    assert_eq!(seeded(1), seeded(1));
    assert!((2..8).any(|seed| seeded(seed) != seeded(1)));
    let text = home.run("compare -q q --interval bootstrap --trials 100 --seed 7 a b");
    assert!(text.contains("95% percentile bootstrap intervals (100 samples of the topics, seed 7"), "{text}");
}

#[test]
fn settings_that_do_not_suit_the_test_are_refused() {
    let home = runs();
    for (options, mention) in [
        ("--test tost", "--margin"),
        ("--test tost --margin 0", "above 0"),
        ("--test tost --margin 0.1 --alpha 0.5", "below 0.5"),
        ("--margin 0.1", "only for the equivalence test"),
        ("--test tukey --correction holm", "its own correction"),
        ("--test tukey --family all", "each measure by itself"),
        ("--interval tukey", "go with Tukey's test"),
        ("--interval bootstrap --trials 5", "from 100 to"),
    ] {
        home.refuses(&format!("compare -q q {options} a b"), &[mention]);
    }
    home.write("etc/terrier.properties", "eval.test=tost\neval.margin=0.9\neval.correction=bh\n");
    assert_eq!(systems(&home, "a b")[1]["equivalent"], true);
    assert_eq!(systems(&home, "--test tukey a b")[1]["equivalent"], Value::Null);
}

#[test]
fn an_experiment_takes_the_same_settings() {
    let home = runs();
    home.write("topics", "0\tx\n1\ty\n2\tz\n");
    let systems = "systems = a, b\nsystem.a.run = a\nsystem.b.run = b\n";
    let tests = "eval.test = tost\neval.margin = 0.9\neval.interval = bootstrap\neval.trials = 100\n";
    home.write("study", format!("topics = topics\nqrels = q\nmeasures = P@10\n{systems}{tests}"));
    home.run("experiment study -o ./out");
    let results = home.read("out/results.csv");
    assert!(results.contains("90% percentile bootstrap") && results.ends_with(",true\n"), "{results}");
}
