import io
import itertools
import logging
import sys
import zipfile

import matplotlib
import pypdf
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    RectangleObject,
    TextStringObject,
)

from jupyter_agent._core.errors import ConfigError
from jupyter_agent._values.documents import (
    UnreadableDocument,
    limits,
    pdf_pages,
    read_text,
    text_of,
)


def entries(**values):
    return DictionaryObject({NameObject(f"/{key}"): each for key, each in values.items()})


def make_pdf(path, *pages, **passwords):
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text)
            pdf.savefig(figure)
    if passwords:
        writer = pypdf.PdfWriter(clone_from=path)
        writer.encrypt(**passwords)
        writer.write(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    text = "name;price\nCafé;£5\n"
    (tmp_path / "a.txt").write_text(text, encoding, newline=line_end)
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("1,2\n" * 60_000 + "3,€5 Don’t", "cp1252"),
        ("名前,都市\n田中,東京\n", "cp932"),
        ("item,price\nTea,£5\n½ m²,¥300\n", "cp1252"),
        ("id,city\n1,Москва\n", "cp1251"),
        ("id,city\n" + "1,Warszawa\n" * 100 + "2,Łódź\n", "cp1250"),
        ("£5", "utf-8"),
        ("\x1b[31mred\x1b[0m\x01\n", "utf-8"),
    ],
    ids=["late", "japanese", "signs", "russian", "polish", "short", "log"],
)
def test_an_encoding_is_not_mistaken(text, encoding):
    assert text_of("a.csv", text.encode(encoding)) == text


def test_a_pdf_has_its_pages_marked(tmp_path):
    assert read_text(make_pdf(tmp_path / "A.PDF", "café", "", "end")) == (
        "[page 1]\ncafé\n[page 2]\n[no text on this page]\n[page 3]\nend\n"
    )


def test_a_pdf_that_only_forbids_editing_is_read(tmp_path):
    path = make_pdf(tmp_path / "a.pdf", "open", user_password="", owner_password="x")
    assert "open" in read_text(path)


def test_what_was_typed_into_a_pdf_form_is_read(tmp_path):
    writer = pypdf.PdfWriter(clone_from=make_pdf(tmp_path / "a.pdf", "Claim"))
    field = entries(FT=NameObject("/Tx"), T=TextStringObject("total"), V=TextStringObject("42"))
    writer.root_object[NameObject("/AcroForm")] = entries(
        Fields=ArrayObject([writer._add_object(field)])
    )
    writer.write(tmp_path / "a.pdf")
    assert read_text(tmp_path / "a.pdf").endswith("[form fields]\ntotal: 42\n")


def test_a_pdf_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    with pytest.raises(UnreadableDocument, match="may be a scan"):
        read_text(make_pdf(tmp_path / "scan.pdf", ""))
    with pytest.raises(UnreadableDocument, match="password"):
        read_text(make_pdf(tmp_path / "locked.pdf", "x", user_password="x"))
    monkeypatch.setattr(limits, "MAX_PDF_PAGES", 1)
    with pytest.raises(UnreadableDocument, match="2 pages, and the limit is 1"):
        read_text(make_pdf(tmp_path / "long.pdf", "a", "b"))


@pytest.mark.parametrize(
    ("name", "content", "fix"),
    [
        ("a.txt", b"\x89PNG\r\n\x1a\n", "Save it as UTF-8"),
        ("a.bin", bytes(range(256)), "Save it as UTF-8"),
        ("a.pdf", b"<html>", "not a PDF file"),
        ("a.docx", b"", "not a Word file"),
        ("a.doc", b"\xd0\xcf", r"Save it as \.docx"),
        ("a.xlsx", b"PK", "not a spreadsheet file"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "not a spreadsheet file"),
    ],
)
def test_an_unreadable_file_is_named_with_the_fix(tmp_path, name, content, fix):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableDocument, match=f"{name} .*{fix}"):
        read_text(tmp_path / name)


def test_a_file_past_a_size_limit_is_refused(tmp_path):
    with (tmp_path / "a.txt").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(UnreadableDocument, match="limit is 20,000,000"):
        read_text(tmp_path / "a.txt")
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(limits.MAX_UNPACKED_BYTES + 1))
    with pytest.raises(UnreadableDocument, match="unpacks to"):
        read_text(tmp_path / "a.docx")


@pytest.mark.parametrize(("name", "module"), [("a.docx", "anydoc"), ("a.xlsx", "openpyxl")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module):
    (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigError, match="`documents` extra"):
        read_text(tmp_path / name)


def test_a_pdf_with_stray_bytes_is_read_without_warnings(tmp_path, monkeypatch, capsys):
    path = make_pdf(tmp_path / "a.pdf", "café")
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes() + bytes(100))
    monkeypatch.setattr(logging.root, "handlers", [])  # as in a kernel
    assert read_text(path) == "[page 1]\ncafé\n"
    assert capsys.readouterr().err == ""


def test_a_pdf_that_unpacks_past_the_limit_is_refused_unparsed(tmp_path, monkeypatch):
    path = make_pdf(tmp_path / "a.pdf", "one", "two")
    one_page = len(pypdf.PdfReader(path).pages[0].get_contents().get_data())
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", one_page + 10)
    monkeypatch.setattr(pdf_pages, "read_pages", None)
    with pytest.raises(UnreadableDocument, match="unpacks to more than the limit"):
        read_text(path)


def drawn(*pages, annotations=()):
    """The text of a PDF with these content streams."""
    writer = pypdf.PdfWriter()
    for content in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        stream.set_data(content.encode("latin-1"))
        page.replace_contents(stream)
        font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
    for each in annotations:
        writer.add_annotation(0, each)
    writer.write(buffer := io.BytesIO())
    return text_of("a.pdf", buffer.getvalue())


def at(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


def test_a_pdfs_values_stay_under_their_headings_from_page_to_page():
    head = at(50, 700, "Entry") + at(200, 700, "Debit") + at(260, 700, "Credit")
    crowded = at(50, 680, "little fillings in little tills, it is illicit till April", 7)
    lines = drawn(head + crowded + at(200, 680, "900"), at(260, 700, "12")).splitlines()
    assert lines[2].index("900") == lines[1].index("Debit")
    assert lines[4].index("12") == lines[1].index("Credit")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("BT /F 10 Tf 50 700 Td (10) Tj 4 Ts (6) Tj 0 Ts ( cells) Tj ET", "10^{6} cells"),
        (at(61.2, 704, "6", 6) + at(50, 700, "10"), "10^{6}"),
        (at(50, 700, "CO") + at(65, 698, "2", 6), "CO_{2}"),
        (at(50, 700, "100 80") + "50 703 m 67 703 l S", "~~100~~ 80"),
        (at(50, 700, "100") + "50 698 m 67 698 l S 0 703 m 600 703 l S", "100"),
        (at(50, 700, "90") + at(50.2, 700, "90"), "90"),
        ("0 1 -1 0 300 0 cm " + at(50, 100, "1250 kg") + at(50, 80, "net"), "1250 kg\nnet"),
        (at(70, 700, "Yes") + "50 700 m 58 708 l S", "[drawn mark] Yes"),
        (
            at(50, 700, "See") + "99 0 0 99 50 500 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI ",
            "See\n[picture, not read]",
        ),
    ],
)
def test_a_pdfs_marks_are_kept(content, text):
    assert drawn(content) == f"[page 1]\n{text}\n"


def test_a_pdfs_annotations_are_read_in_place():
    def annotation(kind, left, **more):
        box = RectangleObject([left, 698, left + 17, 708])
        return entries(Subtype=NameObject(kind), Rect=box, **more)

    annotations = [
        annotation("/StrikeOut", 50, Contents=TextStringObject("Too high")),
        annotation("/Widget", 80, FT=NameObject("/Btn"), AS=NameObject("/Yes")),
    ]
    assert drawn(at(50, 700, "100"), annotations=annotations) == (
        "[page 1]\n~~100~~ ☒\n[comment: Too high]\n"
    )


def test_columns_of_prose_are_read_in_turn_and_those_of_a_table_across():
    def columns(words):
        places = itertools.product((50, 320), range(8))
        return drawn("".join(at(x, 700 - 12 * n, f"{words}{x}.{n}") for x, n in places))

    words = "and so the sentence goes on and on "
    assert f"{words}50.7\n{words}320.0\n" in columns(words)
    assert columns("").splitlines()[1].split() == ["50.0", "320.0"]


def test_a_damaged_page_says_so_and_a_crowded_one_is_refused(monkeypatch):
    broken = entries(Subtype=NameObject("/Text"), Rect=ArrayObject([NameObject("/x")] * 4))
    text = drawn(at(50, 700, "one"), at(50, 700, "two"), annotations=[broken])
    assert text.split()[2] == "one" and "[damaged rest" in text and text.endswith("two\n")
    monkeypatch.setattr(limits, "MAX_PAGE_LETTERS", 2)
    with pytest.raises(UnreadableDocument, match="limit of 2 letters"):
        drawn(at(50, 700, "one"))
