"""A home for real Solr, with the cores `strict` and `loose`. The second is schemaless."""

import shutil
from pathlib import Path

CONFIGS = Path(__file__).resolve().parent / "solr"
DEFAULT_SCHEMA = CONFIGS.parents[2] / "share/solr/managed-schema.xml"
QUIET = '<Configuration><Appenders><Console name="c"/></Appenders><Loggers><Root level="error">'
QUIET += '<AppenderRef ref="c"/></Root></Loggers></Configuration>'


def write(home: Path) -> list[str]:
    """Returns the options that Java needs."""
    shutil.copytree(CONFIGS / "strict", home / "strict")
    loose = home / "loose/conf"
    loose.mkdir(parents=True)
    shutil.copy(CONFIGS / "schemaless.xml", loose / "solrconfig.xml")
    # Our default schema, with what only Solr needs.
    schema = DEFAULT_SCHEMA.read_text().replace('version="1.6"', 'version="1.7"')
    schema = schema.replace("<uniqueKey>", '<field name="_version_" type="plong" stored="false"/><uniqueKey>')
    schema = schema.replace(
        'type="strings" stored="false"', 'type="strings" stored="false" useDocValuesAsStored="false"'
    )
    schema = schema.replace('indexed="false" stored="false"', 'indexed="false" stored="false" docValues="false"')
    (loose / "managed-schema.xml").write_text(schema)
    for core in ["strict", "loose"]:
        (home / core / "core.properties").touch()
    (home / "solr.xml").write_text("<solr/>")
    (home / "log4j2.xml").write_text(QUIET)
    return [f"-Dlog4j2.configurationFile={home}/log4j2.xml", f"-Dsolr.install.dir={home}"]
