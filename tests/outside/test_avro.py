"""Avro files as fastavro writes them."""

import decimal
import io
import json
import re
import struct

import fastavro
import pytest
from fastavro.write import Writer
from kept import kept_fields

PLAIN = {"type": "record", "name": "Doc", "fields": [{"name": "id", "type": "string"}]}
KEY = "12345678-1234-5678-1234-567812345678"
CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]


def morphline(home, paths, *, within_if=False):
    read = {"readAvroContainer": {}}
    commands = [
        {"if": {"conditions": [], "then": [read]}} if within_if else read,
        {"extractAvroPaths": {"paths": paths}},
    ]
    return ["--morphline-file", home.write("m.conf", json.dumps({"morphlines": [{"id": "m", "commands": commands}]}))]


def blocks(sizes, codec="null"):
    """A container with blocks of so many records."""
    file = io.BytesIO()
    writer, count = Writer(file, PLAIN, codec=codec, sync_interval=1 << 30), 0
    for size in sizes:
        for _ in range(size):
            writer.write({"id": f"d{count}"})
            count += 1
        writer.dump()
    writer.flush()
    return file.getvalue()


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("sizes", [[1, 0, 1], [0, 0, 2, 0, 0, 9000, 0]])
def test_every_record_is_read_past_empty_blocks(home, codec, sizes):
    whole = blocks(sizes, codec)
    (home.path / "in.avro").write_bytes(whole)
    expected = [record["id"] for record in fastavro.reader(io.BytesIO(whole))]
    assert len(expected) == sum(sizes)
    for way in ["by itself", "first", "within if"]:
        options = [] if way == "by itself" else morphline(home, {"id": "/id"}, within_if=way == "within if")
        home.run("batchindexing", "in.avro", "--overwrite", *options)
        assert re.findall(r"\bd\d+\b", home.run("indexutil", "--printmeta")) == expected


def test_damage_is_an_error_and_skipping_it_keeps_what_came_before(home):
    first, whole = len(blocks([3])), blocks([3, 200])
    fewer = whole[:first] + b"\x8e" + whole[first + 1 :]
    assert whole[first : first + 2] == b"\x90\x03", "the count of 200, in two bytes"
    for damaged, kept in [(whole[: first + 1], 3), (whole[:-1], 3), (whole[:-1] + b"?!", 3), (fewer, 202)]:
        (home.path / "in.avro").write_bytes(damaged)
        outcome = home.attempt("batchindexing", "in.avro", "--overwrite")
        assert outcome.returncode == 1 and "in.avro" in outcome.stderr
        home.run("batchindexing", "in.avro", "--overwrite", "--skip-bad")
        assert f"documents: {kept}\n" in home.run("indexstats")


def test_defaults_do_not_matter_and_no_type_loses_its_value(home):
    money = {"type": "fixed", "name": "Money", "size": 16, "logicalType": "decimal", "precision": 38, "scale": 2}
    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 3}
    inner = {"type": "record", "name": "Inner", "fields": [{"name": "default", "type": "Money"}]}
    fields = [
        {"name": "id", "type": "string", "default": "ab"},
        {"name": "name", "type": ["string", "null"], "default": "ab"},
        {"name": "count", "type": "int", "default": 1000},
        {"name": "price", "type": ["null", price]},
        {"name": "large", "type": money},
        {"name": "inner", "type": {"type": "array", "items": inner}},
        {"name": "ratio", "type": "float"},
        {"name": "key", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "wait", "type": {"type": "fixed", "name": "Wait", "size": 12, "logicalType": "duration"}},
    ]
    large = "-123456789012345678901234567890.12"
    record = {"id": "a", "name": "pear", "count": 3, "price": decimal.Decimal("-12.5"), "ratio": 0.1, "key": KEY}
    record |= {"large": decimal.Decimal(large), "inner": [{"default": decimal.Decimal("1.28")}]}
    record |= {"wait": struct.pack("<3I", 1, 2, 3004)}
    file = io.BytesIO()
    fastavro.writer(file, {"type": "record", "name": "Doc", "namespace": "a.b", "fields": fields}, [record])
    # Old versions of Java's library wrote a default of null for any type. It has the same length.
    written = re.sub(b'"default": ("ab"|1000)', b'"default": null', file.getvalue())
    assert written.count(b'"default": null') == 3
    (home.path / "in.avro").write_bytes(written)
    expected = {"name_s": "pear", "count_i": 3, "price_d": -12.5, "large_s": large, "ratio_d": 0.1, "key_s": KEY}
    expected |= {"wait_s": "P1M2DT3.004S"}
    paths = {name: f"/{name[:-2]}" for name in expected} | {"id": "/id", "inner_d": "/inner[]/default"}
    home.run("batchindexing", "in.avro", *morphline(home, paths))
    assert kept_fields(home) == {"a": expected | {"inner_d": 1.28}}
