"""Hides what people paste into code, where only its place shows that it is a secret."""

import functools
import re

from .credentials import HIDDEN, is_secret_name, names_a_credential, without_secrets
from .secrets import scrub

# An error's line may be cut before the closing quote.
_LITERAL = r"""(?:\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
_STRING = re.compile(rf"""{_LITERAL}|["'][^"'\n]*…$""", re.MULTILINE)
_ASSIGNED = re.compile(
    rf"""\b(\w++)((?:["']?\]?\s*+(?::\s*+[\w.]++\s*+=|[=!]=|[=:]))\s*+(?:[\w.]*Str\()?[a-z]{{0,2}})"""
    rf"""(?=({_STRING.pattern}))""",
    re.MULTILINE,
)
# A token that is a number is a tokenizer's.
_NUMBER = re.compile(r"""(?i)\b(?!\w*token)(\w++)["']?\]?\s*+[=:]\s*+(\d{4,})\b""")
# As in user, password = "ana", "secret".
_UNPACKED = re.compile(r"(?m)^[ \t]*+\(?((?:[\w.]++, *+)++[\w.]++)\)? *+=(?!=)(.*)")
# As in auth=(user, "secret"), HTTPBasicAuth("user", "secret") and smtp.login("user", "secret").
_BRACKETS = re.compile(
    rf"""\b(\w++)(["']?\]?\s*+[=:]\s*+)?[(\[](?=((?:{_LITERAL}|[^()\[\]"']|\([^()]*+\)|\[[^][]*+\]){{0,400}}+))"""
)
_LOGS_IN = re.compile(r"(?i)auth$|^login$|^authenticate$|credentials?$|^set_?passw")
# As in os.environ.setdefault("API_KEY", "secret").
_PAIR = re.compile(
    rf"""(?:setdefault|getenv|putenv|setenv|environ\.get|add_header|\.set|\.option)"""
    rf"""\(\s*+["']([\w.-]++)["']\s*+,\s*+({_LITERAL})"""
)
_OPTION = re.compile(
    r"""(?:(?<![\w-])--|%(?:set_)?env +)([\w-]++)[= ]++([^\s"'$-]\S*|"[^"\n]*"|'[^'\n]*')"""
)
_SHELL = re.compile(
    r"""(?:\bcurl\b[^\n]{0,300}? (?:-u|--user) *+["']?[^\s:]*+:|\bmysql\w*\b[^\n]{0,300}? -p"""
    r"""|\bsshpass -p *+)([^\s"']+)"""
)
_IN_TEXT = re.compile(
    r"""(?<![\w-])([\w-]++)(?:=|: )(?:(?:Bearer|Basic|Token) )?([^\s;&,"'{$)]+)"""
)
_LETTERS = re.compile(r"[A-Za-z]+")
_COMMANDS = re.compile(r"(?i)auth|login|curl|mysql|sshpass")
# Most words can be no setting, and are too short to have the form of a key.
_WORD = re.compile(r"""(?<![^\s"'])(?=[^\s"']*?[=:@;%]|[^\s"']{12})[^\s"']{4,}+""")
_LONG_RUN = re.compile(r"[\w+/-]{11}")


def scrub_source(code: str, *, is_prose: bool = False) -> tuple[str, list[str]]:
    """The code or traceback, and what was taken out. `sorted(key=len)` stays as it is."""
    code = scrub(code)
    found, parts, done = [], [], 0
    for start, end in sorted(_places(code, is_prose)) if _has_hint(code) else ():
        if start >= done:
            is_quoted = code[start] in "\"'"
            found.append(code[start:end].strip("\"'"))
            parts += [code[done:start], f'"{HIDDEN}"' if is_quoted else HIDDEN]
            done = end
    return _WORD.sub(_by_form, "".join([*parts, code[done:]])), found


def names_a_password(text: str) -> bool:
    return _has_hint(text) and any(map(_is_password, set(re.findall(r"\w+", text))))


def _has_hint(text: str) -> bool:
    """Most code names no secret, and needs no slower search."""
    return any(map(_is_hint, set(_LETTERS.findall(text))))


@functools.lru_cache(8192)
def _is_hint(letters: str) -> bool:
    return is_secret_name(f"a_{letters}") or bool(_COMMANDS.search(letters))


def _places(code: str, is_prose: bool) -> list[tuple[int, int]]:
    places = [each.span(3) for each in _ASSIGNED.finditer(code) if _is_assigned(each)]
    places += [each.span(1) for each in _SHELL.finditer(code)]
    for pattern in (_NUMBER, _PAIR, _OPTION):
        places += [each.span(2) for each in pattern.finditer(code) if _is_password(each[1])]
    for each in _BRACKETS.finditer(code):
        if _is_password(each[1]) if each[2] else _LOGS_IN.search(each[1]):
            places += [text.span() for text in _STRING.finditer(code, *each.span(3))]
    for each in _UNPACKED.finditer(code):
        if any(_is_password(name) for name in each[1].split(",")):
            places += [text.span() for text in _STRING.finditer(code, *each.span(2))]
    for text in [(0, len(code))] if is_prose else _prose(code):
        settings = _IN_TEXT.finditer(code, *text)
        places += [each.span(2) for each in settings if _is_password(each[1])]
    return places


def _is_assigned(match: re.Match[str]) -> bool:
    is_compared = "==" in match[2] or "!=" in match[2]
    return _is_password(match[1]) if is_compared else is_secret_name(match[1])


def _is_password(name: str) -> bool:
    """A `key` or a `sort_key` on its own is more often a column."""
    is_key = re.search(r"(?i)key[_\d]*$", name) and not name.isupper()
    is_ordinary = is_key and not re.search("(?i)api|secret|access", name)
    return names_a_credential(name) and not is_ordinary


def _prose(code: str) -> list[tuple[int, int]]:
    """Strings, comments, shell lines and errors' messages, where a value needs no quotes."""
    lines = re.finditer(r"(?m)#.*|^[ \t]*+[!%].*|^[\w.]*(?:Error|Exception|Denied): .*", code)
    return [each.span() for each in (*_STRING.finditer(code), *lines)]


def _by_form(match: re.Match[str]) -> str:
    word = match[0]
    setting = "://" in word or ";" in word or word.split("=")[0].isupper()
    if not setting and not _LONG_RUN.search(word):
        return word
    clean = without_secrets(word)
    return HIDDEN if clean is None else clean if setting else word
