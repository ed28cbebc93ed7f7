//! Terrier's `site` and `scope`, which thin out a ranking.

use crate::home::{FISH, Home};

fn pages() -> Home {
    let pages = [
        ("news-1", "http://example.org/a"),
        ("news-2", "https://WWW.Example.org:8080/b"),
        ("NEWS-3", "http://notexample.org/example.org"),
        ("newsroom-4", "http://example.org.uk/"),
        ("blog-5", "http://blog.example.org?from=other.net"),
        ("blog-news-6", "http://other.net/example.org"),
    ];
    let record = |(place, (docno, url))| {
        format!("{{\"id\": \"{docno}\", \"url\": \"{url}\", \"text\": \"{}\"}}\n", "fish ".repeat(9 - place))
    };
    Home::indexing(pages.into_iter().enumerate().map(record).collect::<String>(), "-Dindexer.meta.forward.keys=url")
}

#[test]
fn site_and_scope_keep_their_own_documents_in_order_with_their_scores() {
    let home = pages();
    let all = home.search("fish", "-w Tf");
    for (controls, docnos) in [
        ("site:example.org", &["news-1", "news-2", "blog-5"][..]),
        ("site:WWW.example.org", &["news-2"]),
        ("site:org", &["news-1", "news-2", "NEWS-3", "blog-5"]),
        ("site:.uk", &["newsroom-4"]),
        ("site:ample.org", &[]),
        ("scope:news", &["news-1", "news-2", "NEWS-3"]),
        ("scope:blog", &["blog-5", "blog-news-6"]),
        ("scope:blog site:example.org", &["blog-5"]),
        ("scope:news start:1", &["news-2", "NEWS-3"]),
    ] {
        let expected: Vec<_> = all.iter().filter(|row| docnos.contains(&&*row.0)).cloned().collect();
        assert_eq!(home.search("fish", &format!("-w Tf -c {}", controls.replace(' ', ";"))), expected, "{controls}");
        if !controls.contains(":.") {
            assert_eq!(home.search(&format!("fish {controls}"), "-s -w Tf"), expected, "{controls} in the query");
        }
    }
}

#[test]
fn site_needs_stored_urls() {
    Home::indexing(FISH, "").refuses("interactive fish site:example.org", &["stored URLs"]);
}
