"""Writes into a Word file, as text, the marks that change its meaning and that anydoc drops."""

import io
import re
import zipfile
from typing import Any

from lxml import etree

from . import notation

_STORY = re.compile(r"word/(document|footnotes|endnotes|header|footer|comments)\d*\.xml")
_SYMBOL_FIELD = re.compile(r'\s*SYMBOL (\d+) +\\f "([^"]+)"', re.IGNORECASE)
_CHANGES = {"ins": "inserted", "moveTo": "moved here", "del": "deleted", "moveFrom": "moved away"}
_SHIFTS = {"superscript": 1, "subscript": -1}
_LEAST_SHIFT = 4  # half points: less only lines text up
_OFF = ("0", "false", "off")


def spelled_out(archive: zipfile.ZipFile) -> bytes:
    parser = etree.XMLParser(resolve_entities=False)
    parts = {name: archive.read(name) for name in archive.namelist()}
    stories = {
        name: (match[1], etree.fromstring(data, parser))
        for name, data in parts.items()
        if (match := _STORY.fullmatch(name))
    }
    main = next((root for kind, root in stories.values() if kind == "document"), None)
    if main is None:
        raise ValueError("it holds no document")
    marks = _Marks(main, etree.fromstring(parts.get("word/styles.xml", b"<none/>"), parser))
    # Comments first, since their text goes into the others.
    for _, root in sorted(stories.values(), key=lambda story: story[0] != "comments"):
        marks.spell_out(root)
    for kind, root in stories.values():
        if kind in ("header", "footer"):
            marks.append(kind, root)
    for name, (_, root) in stories.items():
        parts[name] = etree.tostring(root)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as copy:
        for name, data in parts.items():
            copy.writestr(name, data)
    return packed.getvalue()


def _replace(element: Any, *others: Any) -> None:
    for each in others:
        element.addprevious(each)
    element.getparent().remove(element)


class _Marks:
    def __init__(self, main: Any, styles: Any) -> None:
        self._w = w = main.tag.removesuffix("document")  # strict files have another namespace
        self._body = main.find(f"{w}body")
        self._styles = {each.get(f"{w}styleId"): each for each in styles.iter(f"{w}style")}
        self._looks: dict[str | None, dict[str, Any]] = {}
        self._comments: dict[str, str] = {}
        self._appended: set[str] = set()

    def spell_out(self, root: Any) -> None:
        w = self._w
        for each in list(root.iter(f"{w}delText")):
            each.tag = f"{w}t"
        for each in list(root.iter(f"{w}r")):
            self._run(each)
        for each in list(root.iter(*(w + name for name in _CHANGES))):
            self._change(each)
        for each in list(root.iter(f"{w}altChunk")):
            _replace(each, self._paragraph(notation.unread("embedded document")))
        for each in list(root.iter(f"{w}showingPlcHdr")):
            for text in each.getparent().getparent().findall(f".//{w}t")[:1]:
                text.text = f"[not filled in] {text.text or ''}"
        for each in root.iter(f"{w}comment"):
            text = " ".join(map(self._text_in, each.iter(f"{w}p")))
            self._comments[each.get(f"{w}id")] = notation.comment(each.get(f"{w}author"), text)

    def append(self, kind: str, root: Any) -> None:
        text = self._text_in(root).strip()
        if text and text not in self._appended:
            self._appended.add(text)
            self._body.extend([self._paragraph(f"[{kind}]"), *root])

    def _run(self, run: Any) -> None:
        w = self._w
        look = self._look(run)
        font = look["rFonts"].get(f"{w}ascii", "") if "rFonts" in look else ""
        position = self._value(look.get("position")) or "0"
        raised = int(position) if re.fullmatch(r"-?\d{1,9}", position) else 0
        shift = _SHIFTS.get(self._value(look.get("vertAlign")) or "")
        shift = shift or (raised if abs(raised) >= _LEAST_SHIFT else 0)
        is_hidden = self._is_on(look.get("vanish"))
        for child in list(run):
            if child.tag == f"{w}t":
                text = notation.with_symbols(child.text or "", font, every=True)
                text = notation.marked(text, shift=shift)
                child.text = f"[hidden: {text}]" if is_hidden and text.strip() else text
            elif text := self._spelling(child):
                spelled = self._new_run(notation.marked(text, shift=shift))
                if child.tag == f"{w}instrText":
                    self._field_start(run).addprevious(spelled)
                elif child.tag in (f"{w}fldChar", f"{w}drawing"):
                    run.addprevious(spelled)
                else:
                    run.replace(child, spelled[0])

    def _field_start(self, run: Any) -> Any:
        """What follows a field's start is not shown."""
        earlier = run.itersiblings(preceding=True)
        return next((each for each in earlier if each.find(f"{self._w}fldChar") is not None), run)

    def _spelling(self, element: Any) -> str:
        w = self._w
        match str(element.tag).removeprefix(w):
            case "sym":
                return notation.symbol(
                    element.get(f"{w}font", ""), int(element.get(f"{w}char", "0"), 16)
                )
            case "instrText" if found := _SYMBOL_FIELD.match(element.text or ""):
                return notation.symbol(found[2], int(found[1]))
            case "instrText" if (element.text or "").lstrip().upper().startswith("EQ "):
                return f"[equation: {element.text.strip()[3:]}]"
            case "drawing" if element.find(".//{*}chart") is not None:
                return notation.unread("chart's picture")
            case "ruby":
                base, reading = (element.find(w + name) for name in ("rubyBase", "rt"))
                return f"{self._text_in(base)}({self._text_in(reading)})"
            case "noBreakHyphen":
                return "-"
            case "tab" | "ptab":
                return "\t"
            case "commentReference":
                return " " + self._comments.get(element.get(f"{w}id"), "")
            case "fldChar" if (box := element.find(f".//{w}checkBox")) is not None:
                checked = box.find(f"{w}checked")
                return notation.check_box(
                    self._is_on(box.find(f"{w}default") if checked is None else checked)
                )
            case "fldChar" if (choices := element.find(f".//{w}ddList")) is not None:
                at = int(self._value(choices.find(f"{w}result")) or 0)
                return "".join(
                    self._value(each) or ""
                    for each in choices.findall(f"{w}listEntry")[at : at + 1]
                )
        return ""

    def _change(self, change: Any) -> None:
        w, parent = self._w, change.getparent()
        what = _CHANGES[change.tag.removeprefix(w)]
        if parent.tag == f"{w}trPr":  # its cells' own text is marked too
            parent.remove(change)
        elif next(change.iterancestors("{*}oMath"), None) is not None:
            for each in change.iter("{*}t"):
                each.text = f"[{what}: {each.text or ''}]"
            _replace(change, *change)
        elif len(change):
            _replace(change, self._new_run(f"[{what}: "), *change, self._new_run("]"))

    def _look(self, run: Any) -> dict[str, Any]:
        """Its properties: those of its paragraph's style, then its own style's, then its own."""
        w = self._w
        own = self._properties(run)
        paragraph = next(run.iterancestors(f"{w}p"), run)
        style = self._value(paragraph.find(f"{w}pPr/{w}pStyle"))
        return {**self._style(style), **self._style(self._value(own.get("rStyle"))), **own}

    def _style(self, name: str | None) -> dict[str, Any]:
        if name not in self._looks and (style := self._styles.get(name)) is not None:
            self._looks[name] = {}  # styles can be based on each other in a circle
            base = self._style(self._value(style.find(f"{self._w}basedOn")))
            self._looks[name] = {**base, **self._properties(style)}
        return self._looks.get(name, {})

    def _properties(self, element: Any) -> dict[str, Any]:
        listed = (each for group in element.iterchildren(f"{self._w}rPr") for each in group)
        return {str(each.tag).removeprefix(self._w): each for each in listed}

    def _value(self, element: Any) -> str | None:
        return None if element is None else element.get(f"{self._w}val")

    def _is_on(self, element: Any) -> bool:
        return element is not None and self._value(element) not in _OFF

    def _text_in(self, element: Any) -> str:
        return "".join(each.text or "" for each in element.iter(f"{self._w}t"))

    def _new_run(self, text: str) -> Any:
        run = etree.Element(f"{self._w}r")
        spaces = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
        etree.SubElement(run, f"{self._w}t", spaces).text = text
        return run

    def _paragraph(self, text: str) -> Any:
        paragraph = etree.Element(f"{self._w}p")
        paragraph.append(self._new_run(text))
        return paragraph
