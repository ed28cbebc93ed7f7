"""Files that other programs write or read: CIFF, compressed files, PDF and Office files."""

import subprocess

import docx
import openpyxl
import pptx
import pytest
from ciff_toolkit.read import CiffReader
from ciff_toolkit.write import CiffWriter
from odf.opendocument import OpenDocumentText
from odf.text import P, Span
from reportlab.pdfgen.canvas import Canvas


def test_ciff_toolkit_reads_our_export_and_we_read_what_it_writes(collection):
    collection.run("export-ciff", "ours.ciff", "-t", "topics", "--queries", "terms")
    with CiffReader(collection.path / "ours.ciff") as reader:
        header, lists, documents = reader.header, list(reader.read_postings_lists()), list(reader.read_documents())
    statistics = collection.run("indexstats")
    assert f"documents: {len(documents)}\nsize of vocabulary: {len(lists)}\n" in statistics
    assert header.total_terms_in_collection == sum(document.doclength for document in documents)
    assert header.total_terms_in_collection == sum(posting.tf for each in lists for posting in each.postings)

    with CiffWriter(collection.path / "theirs.ciff.gz") as writer:
        writer.write_header(header)
        writer.write_postings_lists(lists[1000:] + lists[:1000])
        writer.write_documents(documents)
    collection.run("import-ciff", "theirs.ciff.gz", "-I", "imported")
    for model in ["BM25", "DPH"]:
        run = collection.run("batchretrieval", "-I", "imported", "-t", "terms", "-w", model, "-o", "-")
        assert run.splitlines() == (collection.path / model).read_text().splitlines()


def test_an_import_keeps_the_totals_that_ciff_toolkit_wrote(home):
    home.run("batchindexing", home.write("docs.tsv", "a\tpear pear plum\nb\tplum\n"))
    home.run("export-ciff", "ours.ciff")
    with CiffReader(home.path / "ours.ciff") as reader, CiffWriter(home.path / "theirs.ciff") as writer:
        reader.header.total_terms_in_collection, reader.header.average_doclength = 6, 3.0
        writer.write_header(reader.header)
        writer.write_postings_lists(reader.read_postings_lists())
        writer.write_documents(reader.read_documents())
    home.run("import-ciff", "theirs.ciff", "--overwrite")
    assert "number of tokens: 6\n" in home.run("indexstats")
    assert home.run("interactive", "-w", "LuceneBM25", "pear").startswith("0 a 0.4780")


@pytest.mark.parametrize("tool", ["gzip", "bzip2", "xz", "zstd --long=31", "pzstd", "compress", "compress -b 10"])
def test_real_compressors(home, sample, tool):
    text = "".join(path.read_text() for path in sorted((sample / "collection").iterdir()))
    # Enough unlike text to make `compress` fill its table and start again.
    text += "".join(f"<DOC><DOCNO>n{n}</DOCNO>{n * 2654435761 % 2**32:x} {n % 97}</DOC>\n" for n in range(60_000))
    packed = subprocess.run([*tool.split(), "-c"], input=text.encode(), capture_output=True, check=True).stdout
    (home.path / "packed").write_bytes(packed)
    expected = home.run("batchindexing", "--dry-run", home.write("plain", text))
    assert home.run("batchindexing", "--dry-run", "packed").splitlines() == expected.splitlines()


def test_pdf_and_office_files(home):
    folder = home.path / "files"
    folder.mkdir()
    word = docx.Document()
    word.add_paragraph("red fi").add_run("sh").bold = True
    word.add_table(1, 1).cell(0, 0).text = "café & boat"
    word.save(folder / "a.docx")
    book = openpyxl.Workbook()
    book.active.append(["red", "fish", 42, "red"])
    book.save(folder / "b.xlsx")
    slides = pptx.Presentation()
    for title in ["red fish", "boat"]:
        slides.slides.add_slide(slides.slide_layouts[0]).shapes.title.text = title
    slides.save(folder / "c.pptx")
    text, paragraph = OpenDocumentText(), P(text="red fi")
    paragraph.addElement(Span(text="sh"))
    text.text.addElement(paragraph)
    text.save(str(folder / "d.odt"))
    canvas = Canvas(str(folder / "e.pdf"))
    canvas.drawString(100, 700, "red fish café")
    canvas.save()
    rows = home.run("batchindexing", "--dry-run", "files", "-Dfiles.docno=stem").splitlines()
    assert [row.rpartition("\t")[0] for row in rows] == [
        "a\t-\tred fish café boat",
        "b\t-\tred fish 42 red",
        "c\t-\tred fish boat",
        "d\t-\tred fish",
        "e\t-\tred fish café",
    ]
    for name in ["a.docx", "e.pdf"]:
        (folder / name).write_bytes((folder / name).read_bytes()[:500])
        outcome = home.attempt("batchindexing", "--dry-run", folder / name)
        assert outcome.returncode == 1
        assert f"{name}:1" in outcome.stderr
