"""Crawls as warcio writes them, with bodies from real compressors."""

import gzip
import io
import random
import subprocess
import zlib

import brotli
import pytest
import zstandard
from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

PAGE = b"<html><body>red fish and a blue boat</body></html>"
TERMS = "red fish blue boat"


def chunked(body):
    chunks = [body[start : start + 7] for start in range(0, len(body), 7)]
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


def bare_deflate(body):
    return zlib.compress(body, wbits=-15)


def compress(body):
    return subprocess.run(["compress", "-cf"], input=body, capture_output=True, check=True).stdout


def response(headers, body):
    return (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + "".join(f"{h}\r\n" for h in [*headers, ""]).encode() + body
    )


def record(kind, block, **headers):
    named = [("WARC-Type", kind), ("WARC-Target-URI", "http://example.org/"), ("WARC-Date", "2020-01-01T00:00:00Z")]
    named += [(f"WARC-{name.replace('_', '-')}", str(value)) for name, value in headers.items()]
    fields = StatusAndHeaders("", named, protocol="WARC/1.0")
    return ArcWarcRecord("warc", kind, fields, io.BytesIO(block), None, "application/http", len(block))


def write(home, name, records):
    with (home.path / name).open("wb") as file:
        writer = WARCWriter(file, gzip=name.endswith(".gz"))
        writer.write_record(writer.create_warcinfo_record(name, {"software": "a test"}))
        for each in records:
            writer.write_record(each)
    return name


def indexed(home, *arguments):
    rows = [line.split("\t") for line in home.run("batchindexing", "--dry-run", *arguments).splitlines()]
    return {docno: terms for docno, _, terms, _ in rows}


def test_codings_in_any_stack_and_bytes_after_them(home):
    zstd, packed = zstandard.compress, gzip.compress(PAGE)
    encoded = "Content-Encoding: {}".format
    bodies = {
        "twice": ([encoded("gzip, gzip")], gzip.compress(packed)),
        "twice-said-once": ([encoded("gzip")], gzip.compress(packed)),
        "once-said-twice": ([encoded("gzip,gzip")], packed),
        "three": ([encoded("deflate, BR,gzip")], gzip.compress(brotli.compress(zlib.compress(PAGE)))),
        "two-headers": ([encoded("gzip"), encoded("zstd")], zstd(packed)),
        "folded": ([encoded("gzip,"), "\tbr"], brotli.compress(packed)),
        "identity": ([encoded("identity, x-gzip")], packed),
        "nonsense": ([encoded("UTF-8")], PAGE),
        "bare": ([encoded("deflate")], bare_deflate(PAGE)),
        "small-window": ([encoded("deflate")], zlib.compress(PAGE, wbits=9)),
        "compress": ([encoded("compress")], compress(PAGE)),
        "transfer": (
            [encoded("br"), "Transfer-Encoding: gzip, chunked"],
            chunked(gzip.compress(brotli.compress(PAGE))),
        ),
        "members": ([encoded("gzip")], gzip.compress(PAGE[:18]) + gzip.compress(PAGE[18:])),
    }
    coders = {"gzip": gzip.compress, "zstd": zstd, "deflate": zlib.compress, "br": brotli.compress}
    long_page = PAGE + b"<!--" + random.Random(1).randbytes(150_000).hex().encode()
    for name, coder in coders.items():
        for number, after in enumerate([b"", b"\n", b"\r\n\r\n", b"\0" * 40, b"<!-- served in 0.2 s -->"]):
            bodies[f"{name}-{number}"] = ([encoded(name)], coder(PAGE) + after)
        bodies[f"{name}-already-undone"] = ([encoded(name), "Transfer-Encoding: chunked"], PAGE)
        bodies[f"{name}-cut-short"] = ([encoded(name)], coder(long_page)[:-1000])
    write(home, "a.warc.gz", [record("response", response(*body), TREC_ID=name) for name, body in bodies.items()])
    assert indexed(home, "a.warc.gz") == dict.fromkeys(bodies, TERMS)


@pytest.mark.parametrize("coding", ["gzip", "br", "deflate", "dcb"])
def test_a_body_that_cannot_be_decoded_is_a_bad_record(home, coding):
    damaged = gzip.compress(PAGE)[:-8] + bytes(8) if coding == "gzip" else b"\x17\xff\x00\x01" * 50
    write(home, "a.warc", [record("response", response([f"Content-Encoding: {coding}"], damaged), TREC_ID="a")])
    outcome = home.attempt("batchindexing", "a.warc")
    assert outcome.returncode == 1 and "a.warc:" in outcome.stderr and coding in outcome.stderr


def segments(name, count):
    """A response in so many records. They part its HTTP headers and its compressed body."""
    block = response(["Content-Encoding: gzip"], gzip.compress(PAGE))
    parts = [block[len(block) * n // count : len(block) * (n + 1) // count] for n in range(count)]
    records = [record("response", parts[0], Record_ID=f"<urn:{name}>", TREC_ID=name, Segment_Number=1)]
    for number, part in enumerate(parts[1:], start=2):
        total = {"Segment_Total_Length": len(block)} if number == count else {}
        origin = {"Record_ID": f"<urn:{name}-{number}>", "Segment_Origin_ID": f"<urn:{name}>"}
        records.append(record("continuation", part, **origin, Segment_Number=number, **total))
    return records


def whole(name, padding=0):
    return record("response", response([], PAGE + b" " * padding), TREC_ID=name)


@pytest.mark.parametrize("threads", [1, 2])
def test_segments_are_joined_within_a_file_and_across_files(home, threads):
    a, b, c, d = segments("a", 2), segments("b", 3), segments("c", 4), segments("d", 2)
    far = [whole(f"far{number}", 1 << 20) for number in range(70)]
    files = [
        write(home, "1.warc.gz", [a[0], b[0], whole("w"), b[1], a[1], b[2], c[0], d[0], *far, d[1]]),
        write(home, "2.warc", [c[1], c[2]]),
        write(home, "3.warc.gz", [c[3], whole("x")]),
    ]
    names = ["a", "b", "w", "c", "d", *(f"far{number}" for number in range(70)), "x"]
    assert list(indexed(home, *files).items()) == [(name, TERMS) for name in names]
    home.run("batchindexing", *files, "-p", threads, "-Dindexing.memory=16Mi")
    assert f"documents: {len(names)}\nsize of vocabulary: 4\nnumber of tokens: {4 * len(names)}\n" in home.run(
        "indexstats"
    )


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_a_missing_segment_is_a_bad_record(home, lost):
    parts = segments("a", 3)
    del parts[lost]
    write(home, "1.warc", [whole("w"), *parts])
    outcome = home.attempt("batchindexing", "1.warc")
    assert outcome.returncode == 1 and f"segment {lost + 1} of the WARC record urn:a is missing" in outcome.stderr
    assert indexed(home, "1.warc", "--skip-bad") == {"w": TERMS}
