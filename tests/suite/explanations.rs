//! What `explain` says of a document that is not retrieved, and of frequencies that are not counted.

use crate::home::{FISH, Home};

#[test]
fn a_document_that_is_not_retrieved_gets_its_reason() {
    let home = Home::indexing(FISH.replace("d1", "a-1").replace("d2", "b-2"), "-b");
    for (arguments, reason) in [
        ("d3 red", "it has none of the query's terms"),
        ("-s b-2 'red +fish'", "it is filtered out, since it lacks what the query requires: fish"),
        ("-s a-1 '\"fish red\"'", "it is filtered out, since it lacks what the query requires: #1(fish red)"),
        ("-s b-2 'red -boats'", "it is filtered out, since it has what the query forbids: boat"),
        ("-w Tf --depth 1 b-2 red fish", "it scores 1.0000, at rank 1, and only the best 1 are kept"),
        ("--pipeline 'Tf >> Dl' --depth 1 b-2 red fish", "the first stage scores it 1.0000, at rank 1"),
        ("-w Tf -s b-2 'red fish end:0'", "it scores 1.0000, at rank 1, and only the best 1 are kept"),
        ("-w Tf -c scope=a b-2 red fish", "it scores 1.0000, which would be rank 1, but a filter or another stage"),
        ("--pipeline fuse(Tf,BM25) d3 red", "it is not among the 2 that were kept"),
    ] {
        let printed = home.run(&format!("explain {arguments}"));
        assert!(printed.contains(&format!("\nnot retrieved: {reason}")), "{arguments}: {printed}");
    }
    assert!(home.run("explain -w Tf b-2 red fish").ends_with("\nrank: 1\n"));
}

#[test]
fn a_rank_far_below_the_cut_is_the_one_in_a_full_run() {
    let documents: String =
        (0..5000).map(|number| format!("d{number}\tfish {}\n", "sea ".repeat(number % 7))).collect();
    let home = Home::indexing(documents, "");
    let full = home.search("fish", "-w LuceneBM25 --depth 0");
    let (docno, score) = &full[4500];
    let printed = home.run(&format!("explain -w LuceneBM25 {docno} fish"));
    assert!(printed.contains(&format!("it scores {score:.4}, at rank 4500, and only the best 1000")), "{printed}");
}

#[test]
fn frequencies_that_are_not_counted_are_marked() {
    let others: String = (0..300).map(|number| format!("e{number}\thill\n")).collect();
    let home = Home::indexing(format!("d1\tred fish\nd2\tblue fish\n{others}"), "-b");
    let df_and_cf = |printed: &str, entry: &str| {
        let row = printed.lines().find_map(|line| line.strip_prefix(entry)).unwrap();
        row.split_whitespace().collect::<Vec<_>>()[3..5].join(" ")
    };
    let printed = home.run("explain -s d1 '\"red fish\" {red blue}'");
    let found = ["+fish", "+#1(red fish)", "#syn(red blue)"].map(|entry| df_and_cf(&printed, entry));
    assert_eq!(found, ["2 2", "3* 6*", "2† 2†"]);
    assert!(printed.contains("\n* Assumed, not counted") && printed.contains("\n† Summed, not counted"), "{printed}");

    // The published dependence models do count their windows.
    let printed = home.run("explain -w SDM d1 red fish");
    assert_eq!(df_and_cf(&printed, "#1(red fish)"), "1 1");
    assert!(!printed.contains("not counted"), "{printed}");
}
