"""A real HBase, under random puts and deletes, while the indexer is killed and restarted."""

import json
import random
import time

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
