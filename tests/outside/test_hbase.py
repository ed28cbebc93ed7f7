"""A real HBase, under random puts and deletes, while the indexer is killed and restarted."""

import base64
import io
import json
import os
import random
import time

import fastavro
import pytest
import services

INDEXER = (
    """<indexer table="notes"><field name="title" value="a:title"/><field name="body" value="b:body"/></indexer>"""
)
WORDS = [f"{first}{second}x" for first in "bcdfg" for second in "aeiou"]
COLUMNS = [("a", "title"), ("b", "body"), ("b", "unmapped")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hbase")


@pytest.fixture(scope="module")
def hbase(folder):
    with services.hbase(folder) as server:
        yield server


def mutate(hbase, generator, count, rows=600):
    for _ in range(count):
        row, column = f"r{generator.randrange(rows)}", generator.choice(COLUMNS)
        if generator.random() < 0.75:
            hbase.send("put", row, *column, " ".join(generator.choices(WORDS, k=generator.randint(1, 12))))
        else:
            hbase.send("delete", row, *column[: generator.randrange(3)])


def state(home, index):
    """The statistics, and every score. Ties are in the order of arrival, which a table does not have."""
    options = ["-t", "topics", "-o", "-", "-Dmatching.retrieved_set_size=0", "-I", index]
    runs = (home.run("batchretrieval", "-w", model, *options) for model in ["BM25F", "DPH"])
    scores = [sorted((row[0], row[2], row[4]) for row in map(str.split, run.splitlines())) for run in runs]
    return home.run("indexstats", "-I", index), scores


def wait_until_equal(home, hbase, feeder):
    rows = ({"id": key} | cells for key, cells in hbase.dump()[0].items() if cells.keys() & {"title", "body"})
    home.write("table.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    home.run(
        "batchindexing",
        "table.jsonl",
        "-b",
        "-F",
        "title,body",
        "-Drecords.text=title,body",
        "-I",
        "batch",
        "--overwrite",
    )
    expected = state(home, "batch")
    assert len(expected[1][0]) > 1000
    services.wait_for(lambda: feeder.poll() is not None or state(home, "live") == expected)
    assert feeder.poll() is None, (home.path / "feed.log").read_text()


def test_the_index_ends_equal_to_a_batch_build_of_the_table(home, hbase):
    generator = random.Random(1)
    home.write("topics", "".join(f"{number}\t{word} {WORDS[number - 1]}\n" for number, word in enumerate(WORDS)))
    home.write("notes.xml", INDEXER)
    with (home.path / "feed.log").open("w") as log:
        # More rows than one batch of the first load.
        mutate(hbase, generator, 6000, rows=5000)
        hbase.dump()
        fields = "-DFieldTags.process=title,body"
        home.run("add-indexer", "-n", "notes", "-c", "notes.xml", *hbase.connection, "-I", "live", fields)
        assert hbase.dump()[1] == 1
        manifest = home.path / "live/data.manifest"
        for turn in range(5):
            before, feeder = manifest.read_bytes(), home.start("feed", "-I", "live", stderr=log)
            mutate(hbase, generator, 500)
            services.wait_for(lambda before=before, feeder=feeder: manifest.read_bytes() != before or feeder.poll())
            mutate(hbase, generator, 300)
            time.sleep(generator.random() * turn / 4)
            assert feeder.poll() is None, (home.path / "feed.log").read_text()
            feeder.kill()
            feeder.wait()
            hbase.send("roll")
        feeder = home.start("feed", "-I", "live", stderr=log)
        try:
            mutate(hbase, generator, 500)
            wait_until_equal(home, hbase, feeder)

            home.run("update-indexer", "-n", "notes", "--incremental", "SUBSCRIBE_DO_NOT_CONSUME", "-I", "live")
            mutate(hbase, generator, 300)
            home.run("update-indexer", "-n", "notes", "--incremental", "SUBSCRIBE_AND_CONSUME", "-I", "live")
            wait_until_equal(home, hbase, feeder)

            home.run("delete-indexer", "-n", "notes", "-I", "live")
            assert (feeder.wait(60), hbase.dump()[1]) == (0, 0)
        finally:
            feeder.kill()


PAGES = """<indexer table=“pages” mapper="com.ngdata.hbaseindexer.morphline.MorphlineResultToSolrMapper"
    mapping-type="row" unique-key-field="id" row-field="keyword">
<param name="morphlineFile" value="pages.conf"/>
</indexer>"""
PAGES_MORPHLINE = """morphlines : [ { id : pages, importCommands : ["org.kitesdk.**", "com.ngdata.**"], commands : [
  { extractHBaseCells { mappings : [
    { inputColumn : "meta:record", outputField : "_attachment_body", type : "byte[]", source : value } ] } }
  { readAvroContainer {} }
  { extractAvroPaths { paths { headline : /headline, visits : /visits, private : /private } } }
  { sanitizeUnknownSolrFields { solrLocator { collection : pages } } }
  { logTrace { format : "made {}", args : ["@{}"] } }
] } ]"""
PAGES_SCHEMA = """<schema name="pages" version="1.5"><uniqueKey>id</uniqueKey>
  <fields><field name="id" type="string"/><field name="keyword" type="string"/>
    <field name="headline" type="text"/><field name="visits" type="int"/></fields>
  <types><fieldType name="string" class="solr.StrField"/><fieldType name="int" class="solr.TrieIntField"/>
    <fieldType name="text" class="solr.TextField">
      <analyzer class="org.apache.lucene.analysis.standard.StandardAnalyzer"/>
    </fieldType></types></schema>"""
PEOPLE = """<?xml version= "1.0"?>
<indexer table="demo-people" unique-key-formatter="com.ngdata.hbaseindexer.uniquekey.StringUniqueKeyFormatter">
  <field name="given_s" value="info:given"/>
  <field name=" age_i "value=" info:age " type="int"/>
  <field name="town" value="info:town"/>
</indexer>"""


def test_lilys_two_guides_fill_two_collections(home, hbase):
    def store(table, row, column, value):
        hbase.send("store", table, row, *column.split(":"), base64.b64encode(value).decode())

    def page(headline, visits):
        kinds = {"headline": "string", "visits": "int", "private": "string"}
        schema = {
            "type": "record",
            "name": "Page",
            "fields": [{"name": name, "type": kind} for name, kind in kinds.items()],
        }
        fastavro.writer(cell := io.BytesIO(), schema, [{"headline": headline, "visits": visits, "private": "no"}])
        return cell.getvalue()

    for folder in ["bin", "pages/conf"]:
        (home.path / folder).mkdir(parents=True)
    # HBase's own command, as far as it is used.
    launcher = f'#!/bin/sh\nexec java --add-opens=java.base/java.nio=ALL-UNNAMED -cp "{hbase.classpath}" "$@"\n'
    home.write("bin/hbase", launcher).chmod(0o755)
    home.environment["PATH"] = f"{home.path}/bin:{os.environ['PATH']}"
    files = {
        "pages.xml": PAGES,
        "pages.conf": PAGES_MORPHLINE,
        "pages/conf/schema.xml": PAGES_SCHEMA,
        "people.xml": PEOPLE,
    }
    for name, text in files.items():
        home.write(name, text)
    hbase.send("create", "pages", "meta")
    hbase.send("create", "demo-people", "info")
    store("pages", "old boats", "meta:record", page("A red boat", 3))
    peers = hbase.dump()[1]
    zookeeper = f"127.0.0.1:{hbase.port}"

    with services.served(home, "--writable") as address, (home.path / "feed.log").open("w") as log:
        home.run("collection", "--create", "pages", "--solr-home-dir", "pages")
        indexers = home.start("server", stderr=log)
        try:
            solr = f"solr.zk={address}/solr"
            home.run(
                *["add-indexer", "--name", "page_indexer", "--indexer-conf", "pages.xml", "--connection-param", solr],
                *["--connection-param", "solr.collection=pages", "--zookeeper", zookeeper],
            )
            home.run(
                "add-indexer",
                "-n",
                "people",
                "-c",
                "people.xml",
                "-cp",
                solr,
                "-cp",
                "solr.collection=collection1",
                "-z",
                zookeeper,
            )
            store("pages", "fish", "meta:record", page("Blue fish", 7))
            for column, value in [
                ("info:given", b"Kim"),
                ("info:age", (41).to_bytes(4)),
                ("info:town", b"Glen Ridding"),
            ]:
                store("demo-people", "row1", column, value)
            pages, people = (services.Collection(f"http://{address}/solr/{name}") for name in ["pages", "collection1"])
            person = {"id": "row1", "given_s": "Kim", "age_i": 41, "town": ["Glen Ridding"]}
            services.wait_for(
                lambda: indexers.poll() or len(pages.documents()) == 2 and people.documents() == [person], 90
            )
            assert indexers.poll() is None, (home.path / "feed.log").read_text()
            old = {"id": "old boats", "keyword": "old boats", "headline": "A red boat", "visits": 3}
            assert pages.documents("headline:boat AND visits:[* TO 5]") == [old]
            assert people.documents("town:ridding") == [person]
            assert "feeds it from HBase" in home.attempt("collection", "--delete", "pages").stderr
            for name in ["page_indexer", "people"]:
                home.run("delete-indexer", "-n", name, "-z", address)
            assert hbase.dump()[1] == peers
        finally:
            indexers.kill()
            indexers.wait()


def test_a_user_who_may_only_read_sees_every_change(home, hbase, folder):
    home.write("tags.xml", """<indexer table="notes"><field name="tg_*" value="b:tag_*"/></indexer>""")
    add = ["add-indexer", "-n", "tags", "-c", "tags.xml", *hbase.connection]
    home.environment["HADOOP_USER_NAME"] = "reader"
    refused = home.attempt(*add)
    assert refused.returncode == 1 and "AccessDenied" in refused.stderr and "ADMIN permission" in refused.stderr
    del home.environment["HADOOP_USER_NAME"]
    home.run(*add)

    def finds(word):
        home.write("topic", f"1\t{word}\n")
        return home.attempt("batchretrieval", "-t", "topic", "-o", "-").stdout.split()[2::6]

    log = folder / "endpoint.log"
    known = len(log.read_text())
    hbase.send("put", "early", "b", "tag_colour_t", "amber")
    services.wait_for(lambda: "cannot deliver changes to its feed at 127.0.0.1:" in log.read_text()[known:])
    assert "Connection refused" in log.read_text()[known:]

    home.environment["HADOOP_USER_NAME"] = "reader"
    with (home.path / "feed.log").open("w") as errors:
        feeder = home.start("feed", stderr=errors)
    try:
        services.wait_for(lambda: feeder.poll() or "is loaded" in (home.path / "feed.log").read_text())
        services.wait_for(lambda: feeder.poll() or "has reached its feed" in log.read_text()[known:])
        hbase.send("put", "slow", "b", "tag_shade_t", "violet")
        hbase.send("put", "later", "b", "tag_colour_t", "violet")
        services.wait_for(lambda: feeder.poll() or "later" in finds("violet"))
        assert feeder.poll() is None, (home.path / "feed.log").read_text()
        assert (finds("amber"), sorted(finds("violet"))) == (["early"], ["later", "slow"])
    finally:
        feeder.kill()
        feeder.wait()
    home.run("delete", "--query", "tg_shade_t:violet")
    assert finds("violet") == ["later"]

    del home.environment["HADOOP_USER_NAME"]
    hbase.send("unsubscribe")
    assert hbase.dump()[1] == 0
    orphan = home.attempt("feed")
    assert orphan.returncode == 1 and "no longer has the peer" in orphan.stderr
