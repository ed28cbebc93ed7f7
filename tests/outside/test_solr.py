"""The same documents, updates and queries go to real Solr and to us. docs/solr.md lists where we differ on purpose."""

import os
import random
import subprocess
import urllib.request
import xml.etree.ElementTree as ElementTree

import pytest
import services
import solr_home
from conftest import Home
from services import Collection

WORDS = [
    "red",
    "blue",
    "green",
    "fish",
    "fishing",
    "boat",
    "ship",
    "sail",
    "sailing",
    "sailed",
    "the",
    "and",
    "of",
    "harbour",
    "café",
    "cafe",
    "Kim's",
    "3.5",
    "x-ray",
]
TAGS = ["sea", "Sea life", "oak", "a:b", "é", "zebra"]
NOW = 1_700_000_000_000


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("ours"))
    home.run("collection", "--create", "strict", "-s", 2, "--solr-home-dir", solr_home.CONFIGS / "strict")
    with services.solr(tmp_path_factory.mktemp("solr")) as theirs, services.served(home, "--writable") as address:
        ours = f"http://{address}/solr"
        Collection(ours).ok("admin/collections", action="CREATE", name="loose")
        yield theirs, ours


class Both:
    def __init__(self, servers, name):
        self.solr, self.ours = (Collection(f"{url}/{name}") for url in servers)
        self.send("update", {"delete": {"query": "*:*"}}, commit="true")

    def send(self, *arguments, **parameters):
        """Both replies, if the status is 200. It must be the same."""
        (status, theirs), (own_status, ours) = (each.ask(*arguments, **parameters) for each in (self.solr, self.ours))
        assert own_status == status, (arguments, parameters, theirs, ours)
        return (theirs, ours) if status == 200 else None

    def settle(self):
        """Solr's statistics count deleted documents until it merges."""
        self.send("update", {"commit": {}})
        self.solr.ok("update", optimize="true", maxSegments=1)

    def check_documents(self):
        assert self.ours.documents() == self.solr.documents()


def prose(generator, most):
    return " ".join(generator.choices(WORDS, range(len(WORDS), 0, -1), k=generator.randint(1, most)))


def random_time(generator):
    fraction = generator.choice(["", ".5", ".123"])
    day = f"2023-{generator.randint(9, 12):02}-{generator.randint(1, 28):02}"
    return f"{day}T{generator.randrange(24):02}:30:00{fraction}Z"


def random_document(generator, ids=400):
    fields = {
        "title": prose(generator, 6).capitalize(),
        "body": [prose(generator, 60) for _ in range(generator.randint(1, 3))],
        "note_t": prose(generator, 4),
        "code": generator.choice(["PO-77 po-77", "PO-78", "C++ C#"]),
        "kind": generator.choice(["rare", "usual", "usual"]),
        "name": generator.choice(["Kim Lee", "kim lee", "Ana"]),
        "tags": generator.sample(TAGS, generator.randint(1, 3)),
        "year": generator.randint(-3, 30),
        "sizes": generator.sample([1, 2, 2**53 + 1, 2**53 + 2], 2),
        "price": generator.choice([0.1, 2.5, "7", -1.25]),
        "weight": generator.randint(-50, 50) / 8,
        "sold": generator.choice([True, False, "true"]),
        "at": random_time(generator),
    }
    number = generator.randrange(ids)
    name = f"d {number}" if number % 10 == 0 else f"d{number}"
    return {"id": name} | {name: value for name, value in fields.items() if generator.random() < 0.85}


def random_clause(generator, depth=0):
    """A clause, and whether it scores here exactly as in Solr."""
    word, other = (generator.choice([word for word in WORDS if word not in ("the", "and", "of")]) for _ in range(2))
    exact = [
        *[word, f"title:{word}", f"body:{word}", f"body:({word} the {other})", f"note_t:{word}^2.5", "title:azure"],
        *[f'body:"{word} {other}"', f"body:{word[:3]}*", "title:*", "code:PO-77", r"code:C\+\+", "*:*"],
        *[f"year:{generator.randint(0, 9)}", "year:[* TO 5}", "weight:{-1 TO 2.5]", "price:0.1", f"sizes:{2**53 + 1}"],
        *["at:[NOW-1MONTH/DAY TO NOW]", "at:[* TO 2023-10-01T00:00:00Z+3DAYS]", "kind:rare", "sold:true", "tags:S*"],
        *["id:d7", r"id:d\ 20", "id:d1*"],
    ]
    close = [
        f'body:"{word} the {other}"',
        f'body:"{word} {other}"~2',
        '"red ship"',
        'tags:"Sea life"',
        'name:"KIM lee"',
    ]
    if depth == 2 or generator.random() < 0.4 + 0.2 * depth:
        clause = generator.choice(exact + close)
        return clause, clause in exact
    members = [random_clause(generator, depth + 1) for _ in range(generator.randint(2, 3))]
    texts = [text for text, _ in members]
    match generator.randrange(3):
        case 0:
            text = generator.choice([" AND ", " OR ", " AND NOT "]).join(texts)
        case 1:
            text = " ".join([texts[0], *(generator.choice(["", "+", "-"]) + text for text in texts[1:])])
        case _:
            text = " ".join(texts)
    return f"({text})", all(is_exact for _, is_exact in members)


@pytest.fixture(scope="module")
def filled(servers):
    both, generator = Both(servers, "strict"), random.Random(1)
    for _ in range(6):
        both.send("update", [random_document(generator) for _ in range(100)], commit="true")
        both.send("update", {"delete": [f"d{generator.randrange(400)}", "d 30"]})
    both.send("update", {"delete": {"query": "year:[28 TO *] AND title:red"}})
    both.settle()
    return both


def test_documents_come_back_the_same(filled):
    filled.check_documents()
    assert len(filled.ours.documents()) > 250
    for fields in ["id,year", "*_t,t*", "key:id,when:at", "text,secret,label"]:
        assert filled.ours.documents(fl=fields) == filled.solr.documents(fl=fields), fields


def test_queries_match_and_score_the_same(filled):
    generator, compared = random.Random(2), 0
    for _ in range(500):
        query, is_exact = random_clause(generator)
        filters = [random_clause(generator, 1)[0] for _ in range(generator.randrange(2))]
        operator = generator.choice(["OR", "OR", "AND"])
        replies = filled.send("select", q=query, fq=filters, q_op=operator, fl="id,score", rows=1000, NOW=NOW)
        theirs, ours = ({own["id"]: own["score"] for own in reply["response"]["docs"]} for reply in replies)
        assert ours.keys() == theirs.keys(), (query, filters, operator)
        assert replies[0]["response"]["numFound"] == replies[1]["response"]["numFound"]
        if is_exact and len(set(theirs.values())) > 1:
            assert ours == pytest.approx(theirs, rel=1e-5), (query, operator)
            best = filled.ours.ok("select", q=query, fq=filters, q_op=operator, fl="id,score", rows=5, NOW=NOW)
            assert best["response"]["docs"] == replies[1]["response"]["docs"][:5], query
            compared += 1
    assert compared > 100


def test_sorts_pages_and_cursors_agree(filled):
    generator = random.Random(3)
    for _ in range(80):
        keys = generator.sample(["year", "price", "weight", "at", "kind", "sold", "name", "sizes", "tags"], 2)
        order = ", ".join(f"{key} {generator.choice(['asc', 'desc'])}" for key in [*keys, "id"])
        page = {"start": generator.choice([0, 0, 17]), "rows": generator.choice([1, 10, 400])}
        theirs, ours = filled.send("select", q=random_clause(generator)[0], sort=order, fl="id", NOW=NOW, **page)
        assert ours["response"] == theirs["response"], order
    marks, seen = ["*"], []
    while len(marks) < 2 or marks[-1] != marks[-2]:
        reply = filled.ours.ok("select", q="*:*", sort="at desc, id asc", fl="id", rows=70, cursorMark=marks[-1])
        marks.append(reply["nextCursorMark"])
        seen += reply["response"]["docs"]
    assert seen == filled.solr.ok("select", q="*:*", sort="at desc, id asc", fl="id", rows=1000)["response"]["docs"]


def test_facets_agree(filled):
    generator = random.Random(4)
    options = {"limit": [-1, 0, 3], "mincount": [1, 4], "sort": ["index", "count"], "offset": [2], "missing": ["true"]}
    for _ in range(150):
        fields = generator.sample(
            ["tags", "kind", "year", "sizes", "price", "weight", "sold", "at", "name", "body", "id"], 2
        )
        chosen = {
            f"facet.{name}": generator.choice(values) for name, values in options.items() if generator.random() < 0.3
        }
        chosen |= {"f.tags.facet.prefix": "S", "f.kind.facet.limit": 1} if generator.random() < 0.2 else {}
        queries = [random_clause(generator, 1)[0], "year:[0 TO 9]"]
        query = random_clause(generator)[0]
        replies = filled.send(
            "select", q=query, rows=0, facet="on", facet_field=fields, facet_query=queries, NOW=NOW, **chosen
        )
        assert replies[1]["facet_counts"] == replies[0]["facet_counts"], (query, fields, chosen)


def test_xml_replies_are_the_same(filled):
    def reply(collection):
        wanted = "fl=id,body,year,sizes,price,weight,sold,at&facet=on&facet.field=kind&facet.missing=true"
        with urllib.request.urlopen(
            f"{collection.url}/select?q=title:red&sort=id+asc&wt=xml&omitHeader=true&{wanted}"
        ) as page:
            tree = ElementTree.parse(page)
        return sorted((own.tag, sorted(own.attrib.items()), (own.text or "").strip()) for own in tree.iter())

    assert reply(filled.ours) == reply(filled.solr)


def test_statuses_agree(filled):
    queries = [
        "nosuch:x",
        "year:many",
        "at:yesterday",
        "at:[NOW+1WEEK TO *]",
        "title:(red",
        "year:[1 TO",
        "body:the",
        "+body:the +kind:rare",
    ]
    for query in queries:
        if replies := filled.send("select", q=query, rows=0):
            assert replies[0]["response"] == replies[1]["response"], query
    for query in ["body:the", "-body:the", "body:the OR kind:rare", "-kind:rare"]:
        for parameters in [{"q": query}, {"q": "*:*", "fq": query}]:
            theirs, ours = filled.send("select", rows=0, **parameters)
            assert ours["response"] == theirs["response"], parameters
    for parameters in [
        {"sort": "nosuch asc"},
        {"sort": "year"},
        {"rows": -1},
        {"facet": "on", "facet_field": "nosuch"},
    ]:
        assert filled.send("select", q="*:*", **parameters) is None
    for document in [
        {"title": "x"},
        {"id": "z", "nosuch": 1},
        {"id": "z", "year": [1, 2]},
        {"id": "z", "year": "x"},
        {"id": "z", "at": "2001"},
    ]:
        assert filled.send("update", [document]) is None
    assert filled.send("nosuch") is None


def test_atomic_updates_and_get_agree_before_any_commit(servers):
    both, generator = Both(servers, "strict"), random.Random(5)
    changes = [
        *[{"year": {"inc": 3}}, {"weight": {"inc": 0.25}}, {"price": {"inc": 0.1}}, {"sold": {"set": None}}],
        *[{"tags": {"add": ["oak", "new"]}}, {"tags": {"add-distinct": "sea"}}, {"tags": {"remove": ["oak", "é"]}}],
        *[
            {"sizes": {"remove": "2"}, "kind": "set plainly"},
            {"body": {"set": ["a", "b"]}},
            {"at": {"set": "2001-01-31T00:00:00Z+1MONTH"}},
        ],
    ]
    for step in range(300):
        document = random_document(generator, ids=12)
        name = document["id"]
        match generator.randrange(10):
            case 0:
                both.send("update", {"delete": name})
            case 1 | 2:
                both.send("update", [document | {"_version_": generator.choice([0, 1, -1, 99])}])
            case 3 if step % 5 == 0:
                both.send("update", {"delete": {"query": "year:[20 TO *]"}})
            case 4 if step % 5 == 0:
                both.send("update", {"commit": {}})
            case _:
                assert both.send("update", [{"id": name} | generator.choice(changes)])
        theirs, ours = both.send("get", id=name, fl="id,title,body,kind,tags,year,sizes,price,weight,sold,at")
        assert ours["doc"] == theirs["doc"], step
    for collection in (both.solr, both.ours):
        collection.ok("update", [{"id": "v"}])
        update = [{"id": "v", "year": {"inc": 1}, "_version_": collection.ok("get", id="v")["doc"]["_version_"]}]
        assert [collection.ask("update", update)[0] for _ in range(2)] == [200, 409]
    both.settle()
    both.check_documents()


def test_schemaless_types_and_other_bodies_agree(servers):
    both = Both(servers, "loose")
    first = {"id": "a", "name": "Red fish", "pages": 62, "price": 2.5, "sold": True, "count": "12", "flag": "true"}
    first |= {"day": "2001-02-03", "at": "2001-02-03T04:05:06.5Z", "odd name!": "x", "blank": "", "mixed": [1, 2.5]}
    first |= {"title_t": "A boat", "notes_txt": "one", "story_txt_en": "The fishing", "n_i": "7", "ignored_x": "y"}
    assert both.send("update", [first])
    assert both.send("update", [{"id": "b", "name": 12, "pages": [1, "2"], "price": 3, "day": "2002-01-01 10:11"}])
    assert both.send("update", [{"id": "c", "pages": "many"}]) is None
    table = 'id,name,tag_ss,skip\nd,"Boat, ""blue""",x|y,1\ne,,z,2\n'
    options = {"f.tag_ss.split": "true", "f.tag_ss.separator": "|", "skip": "skip", "literal.from_s": "csv"}
    assert both.send("update", table, "text/csv", **options)
    assert both.send("update/csv", "f\t 5 \n", "text/plain", separator="\t", fieldnames="id,n_i", trim="true")
    assert both.send(
        "update/json/docs",
        '{"id": "g", "user": {"name": "Kim", "age": 3}}\n{"id": "h", "cast": [{"n": "a"}, {"n": "b"}]}',
    )
    add = '<add><doc><field name="id">a</field><field name="tag_ss" update="add">p</field>'
    add += '<field name="tag_ss" update="add">q</field>'
    assert both.send("update", add + '<field name="n_i" update="set" null="true"/></doc></add>', "text/xml", wt="json")
    both.settle()
    both.check_documents()
    theirs, ours = ({own["name"]: own["type"] for own in reply["fields"]} for reply in both.send("schema/fields"))
    assert ours | {"_version_": "plong"} == theirs
    for query in [
        "name:fish",
        "story_txt_en:fished",
        "title_t:boats",
        "pages:[2 TO 70]",
        'name_str:"Red fish"',
        "user.name:kim",
    ]:
        assert both.ours.documents(query) == both.solr.documents(query), query
    theirs, ours = both.send("select", q="*:*", facet="on", facet_field=["name_str", "day", "flag"])
    assert ours["facet_counts"] == theirs["facet_counts"]


@pytest.mark.parametrize("jars", ["solr", "solrj8"])
def test_solrj_sees_what_it_sees_of_solr(servers, jars):
    def output(url):
        command = [
            "java",
            "-Dfile.encoding=UTF-8",
            "-cp",
            f"{os.environ['JARS']}/{jars}/*",
            services.JAVA / "SolrJ.java",
            f"{url}/loose",
        ]
        outcome = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        assert outcome.returncode == 0, outcome.stdout + outcome.stderr[-3000:]
        return outcome.stdout.splitlines()

    theirs, ours = map(output, servers)
    assert ours == theirs
    assert "streamed 4000 100" in ours and ours.count("refused 409") == 3
