//! Measures and tests of significance.

use super::built::assert_close;
use crate::eval::significance::{Correction, Differences};
use crate::eval::studentized_range::StudentizedRange;

#[test]
fn named_measures_match_values_worked_by_hand() {
    let topic = crate::eval::Judged {
        ranking: vec![None, Some(1), Some(0), Some(2)],
        grades: vec![2, 2, 1, 0],
        by_subtopic: None,
    };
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
        ("RBP_residual(p=0.5)", 0.5 + 0.0625),
        ("RBP_residual(p=0.5)@2", 0.5 + 0.25),
        ("nDCG(gains={1: 0.5, 2: 10})", (0.5 * second + 10.0 * fourth) / (10.25 + 10.0 * second)),
        ("nDCG(gains={})@2", second / (2.0 + 2.0 * second)),
        ("NumRet(rel=2)", 1.0),
        ("SetRelP", 2.0 / 3.0),
        ("SetF(beta=2)", 0.6),
    ] {
        assert_close(name.parse::<crate::eval::Measure>().unwrap().of(&topic), value);
    }
    for name in [
        "P",
        "nDGC@10",
        "AP@0",
        "nDCG(rel=2)",
        "RBP(p=1)",
        "RBP_residual(rel=2)",
        "nDCG(gains={1:2,1:3})",
        "nDCG(gains={1:-2})",
        "nDCG(gains={1:2},dcg=exp-log2)",
        "alpha_nDCG",
        "alpha_nDCG(beta=0.5)@5",
        "ERR_IA@1000000000",
        "NRBP(alpha=2)",
    ] {
        assert!(name.parse::<crate::eval::Measure>().is_err(), "{name}");
    }
}

#[test]
fn tests_and_corrections_match_values_worked_by_hand() {
    let differences = Differences::between(&[0.3, 0.5, 0.9], &[0.2, 0.3, 0.3]);
    // With two degrees of freedom, the tail of t has a closed form.
    let t = 0.3 / (0.07f64 / 3.0).sqrt();
    assert_close(differences.t_test().unwrap(), 1.0 - t / (2.0 + t * t).sqrt());
    assert_close(differences.effect_size().unwrap(), 0.3 / 0.07f64.sqrt());
    assert_eq!([differences.wilcoxon_test(), differences.randomisation_test(8, 0)], [0.25; 2]);
    // A margin of 0.6 is as far above the mean as 0 is below it.
    assert_close(differences.equivalence_test(0.6).unwrap(), differences.t_test().unwrap() / 2.0);
    assert_close(differences.equivalence_test(0.3).unwrap(), 0.5);
    assert_eq!(Differences::between(&[0.5], &[0.25]).t_test(), None);
    assert_eq!(Differences::between(&[0.5, 0.1], &[0.5, 0.1]).t_test(), Some(1.0));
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

#[test]
fn the_studentized_range_has_the_tails_that_scipy_gives() {
    for (means, freedom, q, tail) in [
        (2, 1.0, 3.0, 0.280437798008),
        (3, 2.0, 5.0, 0.127423402672),
        (3, 10.0, 3.5, 0.077103310838),
        (5, 196.0, 4.0, 0.040816909271),
        (20, 38.0, 6.0, 0.015904806005),
        (100, 4851.0, 6.5, 0.015507791269),
        (4, 20940.0, 0.5, 0.984849468098),
    ] {
        let range = StudentizedRange { means, freedom };
        assert_close(range.tail(q), tail);
        assert!((range.critical_value(tail) - q).abs() < 1e-7, "{means} means, {freedom} degrees of freedom");
    }
}
