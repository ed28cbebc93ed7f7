//! Measures and tests of significance.

use super::built::assert_close;
use crate::eval::significance::{Correction, Differences, Test};

#[test]
fn named_measures_match_values_worked_by_hand() {
    let topic = crate::eval::Judged { ranking: vec![None, Some(1), Some(0), Some(2)], grades: vec![2, 2, 1, 0], by_subtopic: None };
    let second = 1.0 / 3f64.log2();
    let fourth = 1.0 / 5f64.log2();
    for (name, value) in [
        ("AP", (0.5 + 0.5) / 3.0),
        ("AP(rel=2)", 0.25 / 2.0),
        ("AP(judged_only=True)", (1.0 + 2.0 / 3.0) / 3.0),
        ("RR@1", 0.0),
        ("MRR@10", 0.5),
        ("R(rel=2)@1000", 0.5),
        ("P_10", 0.2),
        ("Judged@2", 0.5),
        ("nDCG@2", second / (2.0 + 2.0 * second)),
        ("ndcg_cut.10", (second + 2.0 * fourth) / (2.5 + 2.0 * second)),
        ("nDCG(dcg='exp-log2')", (second + 3.0 * fourth) / (3.5 + 3.0 * second)),
        ("ERR@20", 1.0 / 32.0 + 15.0 / 16.0 * 3.0 / 64.0),
        ("RBP", 0.2 * (0.8 + 0.512)),
        ("RBP(p=0.5, rel=2)", 0.0625),
    ] {
        assert_close(name.parse::<crate::eval::Measure>().unwrap().of(&topic), value);
    }
    for name in ["P", "nDGC@10", "AP@0", "nDCG(rel=2)", "RBP(p=1)"] {
        assert!(name.parse::<crate::eval::Measure>().is_err(), "{name}");
    }
}

#[test]
fn tests_and_corrections_match_values_worked_by_hand() {
    let differences = Differences::between(&[0.3, 0.5, 0.9], &[0.2, 0.3, 0.3]);
    // With two degrees of freedom, the tail of t has a closed form.
    let t = 0.3 / (0.07f64 / 3.0).sqrt();
    assert_close(differences.p_value(Test::T, 1, 0).unwrap(), 1.0 - t / (2.0 + t * t).sqrt());
    assert_close(differences.effect_size().unwrap(), 0.3 / 0.07f64.sqrt());
    assert_eq!([Test::Wilcoxon, Test::Randomisation].map(|test| differences.p_value(test, 8, 0)), [Some(0.25); 2]);
    assert_eq!(Differences::between(&[0.5], &[0.25]).p_value(Test::T, 1, 0), None);
    assert_eq!(Differences::between(&[0.5, 0.1], &[0.5, 0.1]).p_value(Test::T, 1, 0), Some(1.0));
    for (correction, expected) in [
        (Correction::Bonferroni, [0.12, 0.03, 0.09]),
        (Correction::Holm, [0.06, 0.03, 0.06]),
        (Correction::Bh, [0.04, 0.03, 0.04]),
    ] {
        for (found, expected) in correction.apply(&[0.04, 0.01, 0.03]).into_iter().zip(expected) {
            assert_close(found, expected);
        }
    }
}
