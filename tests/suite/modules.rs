//! The shape of the source: modules depend one way, and no two types share a name.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;

use crate::home::ROOT;

/// Each module may use only those before it. ARCHITECTURE.md has the same order.
#[rustfmt::skip]
const ORDER: &[&str] = &[
    "error", "simd", "parallel", "registry", "program", "codec", "store", "input", "output", "config",
    "analysis", "model", "neural", "eval", "document", "morphline", "schema", "formats",
    "segment", "index", "indexer",
    "query", "topics", "matching", "solr", "rank", "pipeline", "select", "monitor",
    "writer", "collections", "cluster", "ciff", "terrier_index", "report",
    "terrier", "register", "feed", "server", "experiment", "cli", "python", "fuzzing", "kernels", "tests",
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
    let place = |module: &str| {
        ORDER.iter().position(|known| *known == module).unwrap_or_else(|| panic!("add {module} to ORDER"))
    };
    let path = Regex::new(r"crate::(\{[^;]*|\w+)").unwrap();
    let module_name = Regex::new(r"(?:^|[{,]\s*)([a-z_]+)").unwrap();
    for (module, file, code) in sources() {
        for used in path.captures_iter(&code) {
            for name in module_name.captures_iter(&used[1]).filter(|name| &name[1] != "seeded") {
                // A cure holds the schema to build with.
                let is_cure = file.ends_with("cure.rs") && &name[1] == "schema";
                assert!(is_cure || place(&name[1]) <= place(&module), "{file} uses {}, which comes after it", &name[1]);
            }
        }
    }
}

#[test]
fn no_two_types_share_a_name() {
    let definition = Regex::new(r"(?m)^(?:pub(?:\(\w+\))? )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut homes = BTreeMap::new();
    for (_, file, code) in sources().into_iter().filter(|(module, ..)| module != "tests") {
        for name in definition.captures_iter(&code) {
            let other = homes.insert(name[1].to_owned(), file.clone());
            assert_eq!(other, None, "{file} also has a type {}", &name[1]);
        }
    }
}

/// They are given properties and flags, and hand typed settings to the rest.
const FRONT_ENDS: [&str; 8] = ["config", "terrier", "register", "server", "experiment", "cli", "python", "fuzzing"];

/// Strings that look like our flags or properties, and are for another program or a file's format.
const FOREIGN_WORDS: [&str; 8] = ["-AH", "--conf", "--add-opens", "-c", "-cp", "-m", "--features", "termpipelines="];

#[test]
fn only_front_ends_name_flags_commands_and_properties() {
    let read = |path: &str| std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap();
    let documented = read("docs/properties.md");
    let property_row = Regex::new(r"(?m)^\| `(\w+\.[\w.]+|termpipelines)` \|").unwrap();
    let properties: Vec<String> = property_row.captures_iter(&documented).map(|row| regex::escape(&row[1])).collect();
    assert!(properties.len() > 100);
    let flag = r"(?:^|[\s`(])(?:--[a-z][a-z-]*|-[A-Za-z]{1,2}\b)";
    let command = r"patterdale [a-z]+|\bbatch(?:indexing|retrieval|evaluate)|trec_setup|inverted2direct|\w+-indexer\b";
    let name = Regex::new(&format!(r"{flag}|{command}|\b(?:{})\b=?", properties.join("|"))).unwrap();
    let literal = Regex::new(r##"(?s)'\\?"'|r#"(.*?)"#|\br"([^"]*)"|"((?:[^"\\]|\\.)*)""##).unwrap();
    let reads_properties = Regex::new(r"\bkeys::|\bProperties\b").unwrap();

    let mut found = Vec::new();
    for (module, file, code) in sources() {
        // Terrier's file of an index's layout has keys that look like properties.
        if FRONT_ENDS.contains(&module.as_str()) || module == "tests" || file == "terrier_index/layout.rs" {
            continue;
        }
        let code = code.split("#[cfg(test)]\nmod tests").next().unwrap();
        found.extend(reads_properties.find_iter(code).map(|used| format!("{file}: {}", used.as_str())));
        for literal in literal.captures_iter(code) {
            let Some(text) = literal.iter().skip(1).flatten().next() else { continue };
            for word in name.find_iter(text.as_str()) {
                let word = word.as_str().trim_start_matches([' ', '`', '(']);
                if !FOREIGN_WORDS.contains(&word) {
                    found.push(format!("{file}: {word}"));
                }
            }
        }
    }
    assert!(found.is_empty(), "name a Setting or a Cure in place of these: {found:#?}");
}

#[test]
fn the_public_api_stays_small() {
    let item = Regex::new(r"(?m)^\s*pub (fn|struct|enum|trait|type|const|static) ").unwrap();
    let count: usize = sources().iter().map(|(_, _, code)| item.find_iter(code).count()).sum();
    assert!(count <= 150, "there are {count} public items and methods");
}
