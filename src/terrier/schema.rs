//! The schema that properties ask for, and whether they agree with an index's own.

use super::advice::{COLLECTION_CLASSES, KEEPING_CLASS, SchemaProperty, built_in_classes, properties_of, property_for};
use super::dense::check_dense;
use super::presets::{LANGUAGE_STOP_LISTS, LUCENE_STOP_LIST, apply_language, apply_preset, check_preset};
use crate::analysis::{
    Analysis, BUILT_IN_STOPWORDS, LUCENE_STOPWORDS, Language, Normalisation, Splitting, TOKENISERS, Tokeniser,
};
use crate::config::{Home, Origin, Properties, is_for_indexing, keys, short_name};
use crate::document::catalog::Catalog;
use crate::error::{Error, Result, Setting, choose, excerpt, unknown};
use crate::formats::READERS;
use crate::index::Index;
use crate::input;
use crate::morphline::Morphline;
use crate::schema::{
    ANALYSIS_SETTINGS, Abstract, ContentRules, FILE_DOCNOS, FileRules, Format, Positions, RecordRules, Schema,
};

/// The home, with the defaults that `language` and `tokens.keep.all` change.
fn with_token_defaults(home: &Home) -> Result<Home> {
    let mut home = home.clone();
    let properties = &mut home.properties;
    apply_language(properties)?;
    let Some(origin) = properties.origin(&keys::KEEP_ALL_TOKENS) else { return Ok(home) };
    if !properties.get(&keys::KEEP_ALL_TOKENS) {
        return Ok(home);
    }
    let mut schema = Schema { analysis: Analysis::keeping_every_token(), ..Schema::default() };
    if properties.origin(&keys::STOPWORDS).is_some() {
        schema.analysis.term_filters = Analysis::default().term_filters;
    }
    for setting in schema.differences(&Schema::default()) {
        let property = SchemaProperty::of(&schema, setting);
        if properties.origin_of(property.name).is_none() {
            properties.set(property.name, &property.value, origin)?;
        }
    }
    Ok(home)
}

fn stop_list(home: &Home) -> Result<String> {
    let named = home.properties.get(&keys::STOPWORDS);
    // Terrier's own settings name its list in this way.
    if named.is_empty() || named == ["resource:/stopword-list.txt"] {
        let usual = home.in_share("stopword-list.txt");
        return if usual.exists() {
            input::read_text(&usual, encoding_rs::UTF_8)
        } else {
            Ok(BUILT_IN_STOPWORDS.into())
        };
    }
    let read = |name: &String| match name.as_str() {
        LUCENE_STOP_LIST => Ok(LUCENE_STOPWORDS.into()),
        _ if let Some(code) = name.strip_prefix(LANGUAGE_STOP_LISTS) => Language::named(code)?.stop_list(),
        _ => input::read_text(&home.in_share(name), home.properties.get(&keys::TEXT_ENCODING)),
    };
    Ok(named.iter().map(read).collect::<Result<Vec<_>>>()?.join("\n"))
}

fn analysis_without_stop_list(properties: &Properties) -> Result<Analysis> {
    let mut known = Vec::from(Splitting::NAMED);
    known.extend(TOKENISERS.names().into_iter().map(|name| (name, Splitting::Registered(name))));
    let splitting = choose("tokeniser", short_name(&properties.get(&keys::TOKENISER)), &known);
    let term_filters = Vec::from_iter(properties.get(&keys::TERM_FILTERS).iter().map(|name| short_name(name).into()));
    let normalisation = match properties.get(&keys::NORMALISATION).as_str() {
        "" => Normalisation::for_filters(&term_filters),
        name => choose(keys::NORMALISATION.name, name, &Normalisation::NAMED).map_err(Error::invalid)?,
    };
    let tokeniser = Tokeniser {
        normalisation,
        splitting: splitting.map_err(Error::invalid)?,
        lowercase: properties.get(&keys::LOWERCASE),
        max_length: properties.get(&keys::MAX_TERM_LENGTH),
        max_digits: properties.get(&keys::MAX_TERM_DIGITS),
        max_repeats: properties.get(&keys::MAX_TERM_REPEATS),
    };
    Ok(Analysis {
        tokeniser,
        term_filters,
        skip: properties.get(&keys::UNFILTERED_WORDS).iter().map(|word| tokeniser.normalise(word)).collect(),
        stopwords: Vec::new(),
    })
}

/// The analysis that a home's properties ask for.
pub(crate) fn analysis(home: &Home) -> Result<Analysis> {
    let mut home = home.clone();
    apply_preset(&mut home.properties)?;
    let home = with_token_defaults(&home)?;
    let analysis = analysis_without_stop_list(&home.properties)?;
    Ok(if analysis.has_stop_filter() { analysis.with_stop_list(&stop_list(&home)?) } else { analysis })
}

fn abstracts(properties: &Properties) -> Result<Vec<Abstract>> {
    let names = properties.get(&keys::ABSTRACTS);
    let tags = properties.get(&keys::ABSTRACT_TAGS);
    let lengths = properties.get(&keys::ABSTRACT_LENGTHS);
    if [&tags, &lengths].iter().any(|list| !list.is_empty() && list.len() != names.len()) {
        return Err(Error::invalid(
            "TaggedDocument.abstracts.tags and .lengths need one item for each of TaggedDocument.abstracts",
        ));
    }
    let mut abstracts = Vec::new();
    for (place, name) in names.into_iter().enumerate() {
        let text = lengths.get(place).map_or("0", String::as_str);
        let length = text.parse().map_err(|_| {
            Error::invalid(format!("TaggedDocument.abstracts.lengths: '{}' is not a whole number", excerpt(text)))
        })?;
        abstracts.push(Abstract { name, tag: tags.get(place).cloned(), length });
    }
    Ok(abstracts)
}

fn content_rules(properties: &Properties) -> Result<ContentRules> {
    let process = properties.get(&keys::DOC_PROCESS);
    let mut skip = properties.get(&keys::DOC_SKIP);
    if properties.origin(&keys::DOC_SKIP).is_none() {
        skip.retain(|tag| !process.iter().any(|other| other.eq_ignore_ascii_case(tag)));
    }
    let file_docno = choose(keys::FILE_DOCNO.name, &properties.get(&keys::FILE_DOCNO), &FILE_DOCNOS);
    Ok(ContentRules {
        process,
        skip,
        has_news_tags: properties.get(&keys::NEWS_TAGS),
        property_tags: properties.get(&keys::PROPERTY_TAGS),
        is_case_sensitive: properties.get(&keys::DOC_CASE_SENSITIVE),
        abstracts: abstracts(properties)?,
        file_docno: file_docno.map_err(Error::invalid)?,
        max_terms: properties.get(&keys::MAX_TOKENS),
        ignores_empty: properties.get(&keys::IGNORE_EMPTY),
    })
}

/// The keys of `indexer.meta.forward.keys` in order, then any other abstracts and property tags.
fn stored_keys(properties: &Properties) -> Vec<String> {
    let mut stored = Vec::<String>::new();
    for name in
        [&keys::STORED_KEYS, &keys::ABSTRACTS, &keys::PROPERTY_TAGS].into_iter().flat_map(|key| properties.get(key))
    {
        if !name.eq_ignore_ascii_case("docno") && !stored.iter().any(|key| key.eq_ignore_ascii_case(&name)) {
            stored.push(name);
        }
    }
    stored
}

fn built_in_format(class: &str) -> Result<Format> {
    let class = short_name(class);
    match COLLECTION_CLASSES.iter().find(|(name, _)| *name == class) {
        Some(&(_, format)) => Ok(format),
        None => Err(Error::invalid(unknown("collection class", class, built_in_classes().chain(READERS.names())))),
    }
}

/// `recorded_reader` is that of an index, which this program may lack as long as it reads no files.
fn file_rules(home: &Home, recorded_reader: Option<&str>) -> Result<FileRules> {
    let properties = &home.properties;
    let class = properties.get(&keys::COLLECTION_CLASS);
    let is_registered = recorded_reader == Some(&class) || READERS.get(&class).is_some();
    let format = if class.is_empty() || is_registered { None } else { Some(built_in_format(&class)?) };
    let id = properties.get(&keys::MORPHLINE_ID);
    let morphline = match properties.get(&keys::MORPHLINE_FILE).as_str() {
        "" if id.is_empty() => None,
        "" => return Err(Error::invalid("--morphline-id needs --morphline-file")),
        file => Some(Morphline::load(file.as_ref(), &id)?),
    };
    let blacklist = properties.get(&keys::BLACKLIST);
    Ok(FileRules {
        format,
        reader: is_registered.then_some(class),
        encoding: properties.get(&keys::TEXT_ENCODING).name().into(),
        doc_tag: properties.get(&keys::DOC_TAG),
        id_tag: properties.get(&keys::DOC_ID_TAG),
        columns: properties.get(&keys::RECORD_COLUMNS),
        xml_records: properties.get(&keys::XML_RECORD),
        blacklist: (!blacklist.is_empty()).then(|| home.in_etc(&blacklist)),
        morphline,
    })
}

/// All of a schema that needs no file to be read.
fn without_files(properties: &Properties) -> Result<Schema> {
    let positions = properties.get(&keys::POSITIONS).then(|| Positions {
        size: properties.get(&keys::POSITION_SIZE) as u32,
        max: properties.get(&keys::POSITION_MAX).map_or(u32::MAX, |max| max as u32),
    });
    Ok(Schema {
        analysis: analysis_without_stop_list(properties)?,
        fields: properties.get(&keys::FIELDS).iter().map(|name| name.to_uppercase()).collect(),
        positions,
        stored: stored_keys(properties),
        vector_scale: properties.get(&keys::VECTOR_SCALE).map(|scale| scale.max(1) as u32),
        records: RecordRules {
            id: properties.get(&keys::RECORD_ID),
            text: properties.get(&keys::RECORD_TEXT),
            keeps_fields: properties.get(&keys::COLLECTION_CLASS) == KEEPING_CLASS,
            ..RecordRules::default()
        },
        content: Some(content_rules(properties)?),
        ..Schema::default()
    })
}

/// The fields that a Solr home declares, if one is named.
pub(super) fn solr_home(properties: &Properties) -> Result<Option<Catalog>> {
    let folder = properties.get(&keys::SOLR_HOME);
    (!folder.is_empty()).then(|| Catalog::of_solr_home(folder.as_ref())).transpose()
}

/// The schema of a new index. Whether its documents are vectors is not known until they are seen.
pub(super) fn new_schema(home: &Home) -> Result<Schema> {
    let mut home = home.clone();
    apply_preset(&mut home.properties)?;
    let home = &home;
    let mut schema = Schema {
        analysis: analysis(home)?,
        files: file_rules(home, None)?,
        vector_scale: None,
        ..without_files(&home.properties)?
    };
    schema.records.keeps_fields |= schema.files.morphline.is_some();
    warn_of_idle_limits(&home.properties, &schema.analysis);
    let language = home.properties.get(&keys::LANGUAGE);
    if !language.is_empty() {
        let Analysis { term_filters, stopwords, .. } = &schema.analysis;
        log::info!("language {language}: {}, with {} stop words", term_filters.join(", "), stopwords.len());
    }
    Ok(schema)
}

fn warn_of_idle_limits(properties: &Properties, analysis: &Analysis) {
    if analysis.tokeniser.has_limits() {
        return;
    }
    let crops = analysis.term_filters.iter().any(|name| name == "CropTerm");
    let length = (!crops).then_some(keys::MAX_TERM_LENGTH.name);
    for name in [keys::MAX_TERM_DIGITS.name, keys::MAX_TERM_REPEATS.name].into_iter().chain(length) {
        if properties.origin_of(name).is_some() {
            log::warn!("{name} has no effect, since {} drops no tokens", analysis.tokeniser.splitting.name());
        }
    }
}

/// What a home's settings are to do with an index. The properties file says how to build, and may serve many indices,
/// so only a build is refused for what it says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    Searching,
    Updating,
    Building,
}

/// The home, with the schema's own value for all that it leaves unsaid.
fn inheriting(home: &Home, own: &Schema) -> Result<Home> {
    let mut home = with_token_defaults(home)?;
    let properties = &mut home.properties;
    // An empty control says that the query's words are terms already.
    if properties.origin(&keys::TERM_FILTERS) == Some(Origin::Control) && properties.get(&keys::TERM_FILTERS).is_empty()
    {
        properties.unset(keys::TERM_FILTERS.name);
    }
    let has_reader = properties.origin(&keys::COLLECTION_CLASS).or(properties.origin(&keys::MORPHLINE_FILE)).is_some();
    // These formats are told from each file, so a later one may be in another.
    let has_reader = has_reader || matches!(own.files.format, Some(Format::Json | Format::Trec | Format::Warc));
    for property in properties_of(own) {
        let is_given = properties.origin_of(property.name).is_some();
        if is_given || has_reader && property.setting == Setting::Format {
            continue;
        }
        properties.set(property.name, &property.value, Origin::DefaultControl)?;
    }
    Ok(home)
}

/// Fails if `home`, which has inherited from the schema, contradicts it. Returns what the home asks for.
fn check_fixed(home: &Home, own: &Schema, index: &str, purpose: Occasion) -> Result<Schema> {
    let properties = &home.properties;
    check_preset(properties, own)?;
    let least = if purpose == Occasion::Building { Origin::File } else { Origin::Argument };
    check_dense(properties, own.dense.as_ref(), least, purpose == Occasion::Searching)?;
    let mut asked = without_files(properties)?;
    if asked.stored.iter().all(|key| own.stored_place(key).is_some()) {
        asked.stored.clone_from(&own.stored);
    }
    let is_of_analysis =
        |name| name == keys::STOPWORDS.name || ANALYSIS_SETTINGS.map(property_for).contains(&Some(name));
    let refuse = |name, given: &str, held: String| {
        let reason = match purpose {
            Occasion::Searching => "queries get the analysis that its documents had",
            Occasion::Updating | Occasion::Building => "all its documents are indexed alike",
        };
        let problem = format!("{name} is set to '{}', but {index} was built with {held}, and {reason}", excerpt(given));
        if properties.origin_of(name) > Some(Origin::File) || purpose == Occasion::Building {
            return Err(Error::invalid(format!("{problem}; remove the setting, or build another index with it")));
        }
        if purpose == Occasion::Updating || is_of_analysis(name) {
            log::warn!("the properties file is for the next build: {problem}");
        }
        Ok(())
    };
    for setting in asked.differences(own) {
        let held = SchemaProperty::of(own, setting);
        refuse(held.name, &asked.value_of(setting), format!("{}={}", held.name, held.value))?;
    }
    let is_idle = !own.analysis.has_stop_filter();
    match properties.origin(&keys::STOPWORDS) {
        None => {}
        Some(Origin::File) if is_idle => {}
        Some(_) => {
            let listed = stop_list(home).map(|list| own.analysis.clone().with_stop_list(&list));
            if is_idle || !listed.is_ok_and(|listed| listed == own.analysis) {
                let held = format!("its own list of {} stop words", own.analysis.stopwords.len());
                refuse(keys::STOPWORDS.name, properties.text(keys::STOPWORDS.name).unwrap_or_default(), held)?;
            }
        }
    }
    Ok(asked)
}

/// Fails if a home sets how documents become terms, and `index` was built in another way.
pub(crate) fn check_against(home: &Home, index: &Index) -> Result<()> {
    check_schema(home, index.schema())
}

/// Like [`check_against`], for an index that has or will have the schema `own`.
pub(crate) fn check_schema(home: &Home, own: &Schema) -> Result<()> {
    if !home.properties.given().into_keys().any(is_for_indexing) {
        return Ok(());
    }
    check_fixed(&inheriting(home, own)?, own, "the index", Occasion::Searching).map(drop)
}

/// The schema by which more documents go into an index that has `own`. The home may only say how files are read.
pub(super) fn schema_for(given: &Home, own: &Schema, index: &str, purpose: Occasion) -> Result<Schema> {
    let home = inheriting(given, own)?;
    let asked = check_fixed(&home, own, index, purpose)?;
    if let Some(catalog) = solr_home(&home.properties)?
        && let Err(respect) = { catalog }.absorb(own.catalog())
    {
        let respect = respect.replacen("their", "its", 1);
        let name = keys::SOLR_HOME.name;
        return Err(Error::invalid(format!(
            "{index} differs from the Solr home in {respect}; leave out --solr-home-dir ({name})"
        )));
    }
    let mut files = file_rules(&home, own.files.reader.as_deref())?;
    let is_given = |name| given.properties.origin_of(name).is_some();
    if !is_given(keys::COLLECTION_CLASS.name) && !is_given(keys::MORPHLINE_FILE.name) {
        files.morphline.clone_from(&own.files.morphline);
        if files.morphline.is_some() && purpose == Occasion::Building {
            log::info!("files are read with the index's own morphline; -C or --morphline-file chooses another reader");
        }
    }
    if !is_given(keys::BLACKLIST.name) {
        files.blacklist.clone_from(&own.files.blacklist);
    }
    let mut schema = Schema { content: own.content.clone().or(asked.content), files, ..own.clone() };
    schema.records.keeps_fields |= asked.records.keeps_fields || schema.files.morphline.is_some();
    Ok(schema)
}
