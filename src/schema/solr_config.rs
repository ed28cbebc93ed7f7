//! Solr's `schema.xml` or `managed-schema`, and the little of `solrconfig.xml` that changes results.

use std::path::{Path, PathBuf};

use super::solr_analysis::text_kind;
use crate::document::catalog::{
    ALL_TEXT, Catalog, CopyField, FieldDefinition, LOAD_FIELD, ROW_FIELD, TypeDefinition, Undeclared, VERSION,
    ValueKind,
};
use crate::document::fields::FieldType;
use crate::error::{Error, Result, excerpt};
use crate::input::read_text;
use crate::input::xml_tree::Element;
use crate::store::files;

const DEFAULT_SCHEMA: &str = include_str!("../../share/solr/managed-schema.xml");

/// In the order in which Solr prefers them.
const SCHEMA_FILES: [&str; 3] = ["managed-schema.xml", "managed-schema", "schema.xml"];

/// The types that guessed fields have.
const GUESSED_TYPES: [&str; 5] = ["booleans", "plongs", "pdoubles", "pdates", "text_general"];

fn short_class(element: &Element) -> &str {
    element.attribute("class").and_then(|class| class.rsplit('.').next()).unwrap_or("")
}

fn plain_kind(class: &str) -> Option<FieldType> {
    let name = class.strip_suffix("Field")?.trim_end_matches("Point");
    Some(match name.trim_start_matches("Trie").trim_start_matches("Sortable") {
        "Str" | "UUID" => FieldType::Exact,
        "Bool" => FieldType::Flag,
        "Int" => FieldType::Int,
        "Long" => FieldType::Long,
        "Float" => FieldType::Float,
        "Double" => FieldType::Double,
        "Date" => FieldType::Date,
        _ => return None,
    })
}

fn descendants(element: &Element) -> Vec<&Element> {
    element.children.iter().flat_map(|child| [child].into_iter().chain(descendants(child))).collect()
}

fn named<'a>(element: &'a Element, attribute: &str) -> Result<&'a str, String> {
    element.attribute(attribute).ok_or_else(|| format!("a <{}> has no {attribute}; give it one", element.name))
}

struct SchemaReader<'a> {
    /// All of the schema's, since old ones group theirs in `<types>` and `<fields>`.
    elements: Vec<&'a Element>,
    version: f64,
    folder: &'a Path,
    catalog: Catalog,
}

impl<'a> SchemaReader<'a> {
    fn all(&self, name: &str) -> Vec<&'a Element> {
        self.elements.iter().copied().filter(|element| element.name.eq_ignore_ascii_case(name)).collect()
    }

    fn type_of(&self, field: &Element) -> Result<&'a Element, String> {
        let wanted = named(field, "type")?;
        let found = self.all("fieldType").into_iter().find(|own| own.attribute("name") == Some(wanted));
        found.ok_or_else(|| format!("there is no fieldType {}; define it", excerpt(wanted)))
    }

    fn add_type(&mut self, element: &Element) -> Result<&ValueKind, String> {
        let name = named(element, "name")?;
        let folder = self.folder;
        let definition = self.catalog.types.entry(name.into()).or_insert_with(|| {
            let kind = match short_class(element) {
                "TextField" => text_kind(element, folder),
                class => plain_kind(class).map(ValueKind::Plain).ok_or(format!("{} is not supported", excerpt(class))),
            };
            let refused = |reason| ValueKind::Refused(format!("in its type {}, {reason}", excerpt(name)));
            TypeDefinition {
                class: element.attribute("class").unwrap_or("").into(),
                kind: kind.unwrap_or_else(refused),
            }
        });
        Ok(&definition.kind)
    }

    fn field(&mut self, element: &Element) -> Result<FieldDefinition, String> {
        let name = named(element, "name")?;
        let field_type = self.type_of(element)?;
        // Stock schemas have many dynamic fields and types that nobody uses, so those fail only when a document does.
        if let ValueKind::Refused(reason) = self.add_type(field_type)?
            && element.name == "field"
            && short_class(field_type) == "TextField"
        {
            return Err(format!("the field {}: {reason}; remove that, or the field", excerpt(name)));
        }
        let flag = |attribute, default| {
            element.attribute(attribute).or(field_type.attribute(attribute)).map_or(default, |value| value == "true")
        };
        if flag("sortMissingFirst", false) {
            return Err(format!("the field {}: sortMissingFirst is not supported; remove it", excerpt(name)));
        }
        let has_doc_values = flag("docValues", self.version >= 1.7 && short_class(field_type) != "TextField");
        Ok(FieldDefinition {
            type_name: named(element, "type")?.into(),
            is_multivalued: flag("multiValued", false),
            is_stored: flag("stored", true) || has_doc_values && flag("useDocValuesAsStored", self.version >= 1.6),
            is_indexed: flag("indexed", true) || has_doc_values,
            is_required: flag("required", false),
            default: element.attribute("default").map(String::from),
        })
    }

    fn add_copy(&mut self, element: &Element) -> Result<(), String> {
        let (source, destination) = (named(element, "source")?, named(element, "dest")?);
        if let Some(name) =
            [source, destination].iter().find(|name| !name.contains('*') && self.catalog.field(name).is_none())
        {
            return Err(format!("a copyField names {}, which is no field; define it", excerpt(name)));
        }
        let max_chars = element.attribute("maxChars").map_or(Ok(0), str::parse);
        let max_chars = max_chars.map_err(|_| "maxChars must be a whole number")?;
        self.catalog.copies.push(CopyField { source: source.into(), destination: destination.into(), max_chars });
        Ok(())
    }

    /// A server and a feed add these to documents, whatever the schema says.
    fn add_own_fields(&mut self) {
        let own = [
            (VERSION, "solr.LongPointField", FieldType::Long),
            (ROW_FIELD, "solr.StrField", FieldType::Exact),
            (LOAD_FIELD, "solr.StrField", FieldType::Exact),
        ];
        for (name, class, kind) in own {
            self.catalog
                .types
                .insert(name.into(), TypeDefinition { class: class.into(), kind: ValueKind::Plain(kind) });
            let field = FieldDefinition { is_stored: name == VERSION, ..FieldDefinition::of_type(name, false) };
            self.catalog.fields.insert(name.into(), field);
        }
    }

    fn set_unique_key(&mut self) -> Result<(), String> {
        let key = self.all("uniqueKey").first().map(|key| key.text.trim());
        let key = key.ok_or("it has no <uniqueKey>; name the field that identifies a document")?;
        let is_plain =
            matches!(self.catalog.kind_of(key), Some((FieldType::Exact | FieldType::Int | FieldType::Long, false)));
        let field = self.catalog.fields.get_mut(key).filter(|_| is_plain);
        field
            .ok_or(format!("the uniqueKey {} must be a <field> with one string or whole number", excerpt(key)))?
            .is_required = true;
        self.catalog.unique_key = Some(key.into());
        Ok(())
    }

    fn read(mut self, guesses: bool) -> Result<Catalog, String> {
        let is_bm25 = |own: &&Element| {
            own.children.is_empty() && ["BM25Sim", "SchemaSim"].iter().any(|start| short_class(own).starts_with(start))
        };
        if let Some(other) = self.all("similarity").into_iter().find(|own| !is_bm25(own)) {
            return Err(format!(
                "the similarity {} is not supported; remove it, and name a model in each request",
                excerpt(short_class(other))
            ));
        } else if let Some(other) = self.elements.iter().find(|element| element.name.ends_with(":include")) {
            return Err(format!("<{}> is not supported; put what it includes in its place", other.name));
        }
        for element in self.all("field") {
            let field = self.field(element)?;
            self.catalog.declare(named(element, "name")?, field)?;
        }
        for element in self.all("dynamicField") {
            let field = self.field(element)?;
            self.catalog.dynamic_fields.push((named(element, "name")?.into(), field));
        }
        self.catalog.dynamic_fields.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
        self.add_own_fields();
        self.set_unique_key()?;
        for element in self.all("copyField") {
            self.add_copy(element)?;
        }
        for name in GUESSED_TYPES.into_iter().filter(|_| guesses) {
            let element = self.all("fieldType").into_iter().find(|own| own.attribute("name") == Some(name));
            self.add_type(element.ok_or(format!("the schemaless mode needs the fieldType {name}; define it"))?)?;
        }
        self.catalog.undeclared = if guesses { Undeclared::Guessed } else { Undeclared::Refused };
        self.catalog.default_field = self.all("defaultSearchField").first().map(|field| field.text.trim().into());
        self.catalog.requires_all =
            self.all("solrQueryParser").iter().any(|own| own.attribute("defaultOperator") == Some("AND"));
        Ok(self.catalog)
    }
}

fn catalog_of(xml: &str, folder: &Path, guesses: bool) -> Result<Catalog, String> {
    let root = Element::parse(xml)?;
    if root.name != "schema" {
        return Err("expected <schema>".into());
    }
    let version = root.attribute("version").and_then(|version| version.parse().ok()).unwrap_or(1.0);
    SchemaReader { elements: descendants(&root), version, folder, catalog: Catalog::default() }.read(guesses)
}

/// Whether `solrconfig.xml` has new fields added to the schema.
fn is_schemaless(config: &Element) -> bool {
    let elements = descendants(config);
    let is_off = |chain: &&Element| {
        chain.attribute("name") == Some("add-unknown-fields-to-the-schema")
            && chain.attribute("default").is_some_and(|flag| flag.contains("false"))
    };
    elements.iter().any(|element| short_class(element).starts_with("AddSchemaFields")) && !elements.iter().any(is_off)
}

/// Takes the defaults of the handler `select`.
fn apply_defaults(config: &Element, catalog: &mut Catalog) -> Result<(), String> {
    let is_for_select = |element: &&Element| match &*element.name {
        "requestHandler" => element.attribute("name") == Some("/select"),
        "initParams" => {
            element.attribute("path").is_some_and(|paths| paths.split(',').any(|path| path.trim() == "/select"))
        }
        _ => false,
    };
    let lists = config.children.iter().filter(is_for_select).flat_map(|handler| &handler.children);
    for parameter in lists.filter(|list| list.name == "lst").flat_map(|list| &list.children) {
        match (parameter.attribute("name").unwrap_or(""), parameter.text.trim()) {
            ("df", field) => catalog.default_field = Some(field.into()),
            ("q.op", operator) => catalog.requires_all = operator == "AND",
            ("echoParams" | "wt" | "indent", _) | ("rows", "10") | ("defType", "lucene") => {}
            (name, _) => {
                return Err(format!(
                    "the parameter {} of /select is not supported here; give it in each request",
                    excerpt(name)
                ));
            }
        }
    }
    Ok(())
}

/// The schema file of a Solr home, a core or a `conf` folder, or the file itself.
fn schema_file(home: &Path) -> Result<PathBuf> {
    if home.is_file() {
        return Ok(home.into());
    }
    for folder in [home.join("conf"), home.into(), home.join("collection1/conf")] {
        for path in SCHEMA_FILES.map(|name| folder.join(name)) {
            if files::exists(&path)? {
                return Ok(path);
            }
        }
    }
    Err(Error::in_file(
        home,
        "there is no conf/schema.xml or conf/managed-schema here; name the folder that has conf in it",
    ))
}

impl Catalog {
    /// That of a collection that is made without a schema.
    pub(crate) fn schemaless() -> Self {
        catalog_of(DEFAULT_SCHEMA, Path::new(""), true).expect("it is a constant")
    }

    /// That of a Solr home.
    pub(crate) fn of_solr_home(home: &Path) -> Result<Self> {
        let path = schema_file(home)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let config_path = folder.join("solrconfig.xml");
        let in_config = |problem| Error::in_file(&config_path, problem);
        let mut config = Element::default();
        if files::exists(&config_path)? {
            config = Element::parse(&read_text(&config_path, encoding_rs::UTF_8)?).map_err(in_config)?;
        }
        let catalog = catalog_of(&read_text(&path, encoding_rs::UTF_8)?, folder, is_schemaless(&config));
        let mut catalog = catalog.map_err(|problem| Error::in_file(&path, problem))?;
        apply_defaults(&config, &mut catalog).map_err(in_config)?;
        // Solr's own default names a field into which nothing is copied, and so finds nothing.
        let is_filled = |name: &str| catalog.copies.iter().any(|copy| copy.destination == name);
        if is_filled(ALL_TEXT) && catalog.default_field.is_none() {
            catalog.default_field = Some(ALL_TEXT.into());
        } else if !is_filled(ALL_TEXT) && catalog.default_field.as_deref() == Some(ALL_TEXT) {
            catalog.default_field = None;
        }
        Ok(catalog)
    }
}
