//! The shape of the source: modules depend one way, and no two types share a name.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;

use crate::home::ROOT;

/// Each module may use only those before it. ARCHITECTURE.md has the same order.
#[rustfmt::skip]
const ORDER: [&str; 33] = [
    "error", "simd", "parallel", "program", "codec", "store", "input", "output", "config",
    "analysis", "model", "eval", "document", "morphline", "schema", "formats",
    "segment", "index", "indexer",
    "query", "topics", "matching", "rank", "select", "monitor",
    "writer", "cluster", "ciff", "report",
    "terrier", "feed", "server", "experiment",
];

/// Each file's module, path and code, without comments.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(ROOT).join("src");
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        if let Some(stem) = name.strip_suffix(".rs").filter(|stem| !["lib", "main"].contains(stem)) {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
            sources.push((stem.split(std::path::is_separator).next().unwrap().into(), name.clone(), code));
        }
    }
    sources
}

#[test]
fn modules_depend_one_way() {
    let place = |module: &str| match module {
        "cli" => ORDER.len(),
        _ => ORDER.iter().position(|known| *known == module).unwrap_or_else(|| panic!("add {module} to ORDER")),
    };
    let path = Regex::new(r"crate::(\{[^;]*|\w+)").unwrap();
    let module_name = Regex::new(r"(?:^|[{,]\s*)([a-z_]+)").unwrap();
    for (module, file, code) in sources() {
        for used in path.captures_iter(&code) {
            for name in module_name.captures_iter(&used[1]).filter(|name| &name[1] != "seeded") {
                assert!(place(&name[1]) <= place(&module), "{file} uses {}, which comes after it", &name[1]);
            }
        }
    }
}

#[test]
fn no_two_types_share_a_name() {
    let definition = Regex::new(r"(?m)^(?:pub(?:\(\w+\))? )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut homes = BTreeMap::new();
    for (_, file, code) in sources() {
        for name in definition.captures_iter(&code) {
            let other = homes.insert(name[1].to_owned(), file.clone());
            assert_eq!(other, None, "{file} also has a type {}", &name[1]);
        }
    }
}
