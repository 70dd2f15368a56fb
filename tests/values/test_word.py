import io

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from jupyter_agent._values.documents import text_of


def read(document):
    document.save(buffer := io.BytesIO())
    return text_of("a.docx", buffer.getvalue()).splitlines()


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def field(data="", code=""):
    start = f'<w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar>'
    parts = (start, f"<w:instrText>{code}</w:instrText>", '<w:fldChar w:fldCharType="end"/>')
    return "".join(f"<w:r>{each}</w:r>" for each in parts)


MARKS = {
    "10^{6}": run("10") + run("6", '<w:vertAlign w:val="superscript"/>'),
    "10^{5}": run("10") + run("5", '<w:position w:val="8"/>'),
    "10^{-3}": run("10") + "".join(run(c, '<w:vertAlign w:val="superscript"/>') for c in "-3"),
    "5μ": run("5") + field(code=r'SYMBOL 109 \f "Symbol"'),
    r"[equation: \f(1,2)]": field(code=r"EQ \f(1,2)"),
    "$[deleted: 1][inserted: 2]$": "<m:oMath><m:r><w:del><w:rPr/><m:t>1</m:t></w:del></m:r>"
    "<w:ins><m:r><m:t>2</m:t></m:r></w:ins></m:oMath>",
    "漢(かん)": f"<w:r><w:ruby><w:rt>{run('かん')}</w:rt><w:rubyBase>{run('漢')}</w:rubyBase>"
    "</w:ruby></w:r>",
    "[not filled in] Name": "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
    f"<w:sdtContent>{run('Name')}</w:sdtContent></w:sdt>",
    "10^{4}": run("10") + run("4", '<w:rStyle w:val="Up"/>'),
    "H_{2}O": run("H") + run("2", '<w:vertAlign w:val="subscript"/>') + run("O"),
    "~~100~~80": run("1", "<w:strike/>") + run("00", "<w:dstrike/>") + run("80"),
    "2*3 a_b": run("2*3 a") + run("_b", "<w:b/>"),
    "[hidden: 7]": run("7", "<w:vanish/>"),
    "μg": run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"),
    "≤-5": '<w:r><w:sym w:font="Symbol" w:char="F0A3"/><w:noBreakHyphen/><w:t>5</w:t></w:r>',
    "[deleted: May][inserted: June]": "<w:del><w:r><w:delText>May</w:delText></w:r></w:del>"
    f"<w:ins>{run('June')}</w:ins>",
    "2025": f"<w:sdt><w:sdtContent>{run('2025')}</w:sdtContent></w:sdt>",
    "☒": field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'),
    "☐": field('<w:checkBox><w:default w:val="0"/></w:checkBox>'),
    "yes": field(
        '<w:ddList><w:result w:val="1"/><w:listEntry w:val="no"/><w:listEntry w:val="yes"/>'
        "</w:ddList>"
    ),
    r"$\frac{1}{2}$": "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>"
    "<m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>",
    "[picture or object, not read: Embedded object: Excel.Sheet.12]": "<w:r><w:object>"
    '<OLEObject xmlns="urn:schemas-microsoft-com:office:office" ProgID="Excel.Sheet.12"/>'
    "</w:object></w:r>",
}


def test_the_marks_that_change_the_meaning_are_kept():
    document = docx.Document()
    document.styles.add_style("Up", 2).font.superscript = True
    for xml in MARKS.values():
        document.element.body.append(parse_xml(f"<w:p {nsdecls('w', 'm')}>{xml}</w:p>"))
    assert read(document) == list(MARKS)


def test_tables_lists_comments_and_footers_keep_their_places():
    document = docx.Document()
    table = document.add_table(3, 3)
    for place, text in {(0, 2): "Net", (1, 1): "a|b", (2, 2): "100\n200"}.items():
        table.cell(*place).text = text
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Total"
    document.add_paragraph("First", "List Number")
    document.add_comment(document.add_paragraph("Second", "List Number").runs, "Why?", "Legal")
    document.sections[0].footer.paragraphs[0].text = "Draft"
    assert read(document) == [
        "| Item | [merged ←] | Net |",
        r"| Total | a\|b |  |",
        "| [merged ↑] |  | 100; 200 |",
        "1. First",
        "2. Second [comment by Legal: Why?]",
        "[footer]",
        "Draft",
    ]
