"""Recognises what is evidently a credential, by its name or by its form."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

HIDDEN = "<hidden>"

Named = tuple[str, str]
"""A name and its value."""

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_NAME = re.compile(
    r"passw|passphrase|passcode|secret|credential|(api|access|private)key|(auth|access|api)token"
    r"|\b(pass|pwd?|pswd?|pin|creds?|auth|authorization|cookies?|bearer|token)\b"
    r"|\b(db|user)(pass|pwd?)\b|\w (key|pat)\b|^key$"
)
# As in TOKEN_FILE and S3_KEY: the name speaks of a secret or a key, and the value is neither.
_ABOUT_A_SECRET = re.compile(
    r" (file|path|dir|sock|ur[li]|endpoint|host|domain|name|user|username|email|type|method|mode"
    r"|provider|backend|limit|region|scopes?|port|addr|model|table|column|count|rate|version)$"
    r"|\b(sort|partition|primary|foreign|cache|group|join|index|row|public|object|s|project) key$"
)
_SWITCHES = ("", "0", "1", "true", "false", "none", "yes", "no", "on", "off")
_ISSUED = re.compile(
    r"((sk|rk|xox[a-z]|glpat|pypi)[-_]|(gh[pousr]|github_pat|hf|gsk|npm)_|AKIA|ASIA|AIza|eyJ)"
    r"(?=.*\d)[\w.-]{16,}"
)
_PATH = re.compile(r"[~.]{0,2}/|[A-Za-z]:[\\/]")
_PLAIN = re.compile(r"(?:(?:[A-Z]?[a-z]++|[A-Z]++)(?:[-_ .]|$))++|[\d.]+")
_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +(\S+)", re.IGNORECASE)
_LOGIN = re.compile(r"://([^:/@\s]*)(?::(\S*))?@")
# Of a connection string, a query or JSON.
_FIELD = re.compile(r"""(?<![^;&?" ])([\w-]++)(?:=|": *")(?![('])([^;&\s"]+)""")
_SECRET_FORM = re.compile(
    r"""
    \b(sk|pk|rk|xox[a-z]|glpat|pypi)[-_][\w-]{12,}
    | \b(gh[pousr]|github_pat|hf|gsk|npm)_\w{12,}
    | \b(AKIA|ASIA)[A-Z0-9]{12,}
    | \bAIza[\w-]{20,}
    | \beyJ[\w-]{8,}\.
    | PRIVATE\ KEY
    | \b(Bearer|Basic)\ (?=\S*[\d=])\S{8,}
    | \b[0-9a-fA-F]{32,}\b
    | (?<![A-Za-z0-9+])(?=[A-Za-z+]*\d)(?=[\dA-Z+]*[a-z])(?=[\da-z+]*[A-Z])[A-Za-z0-9+]{24,}
    | ^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{40}$
    """,
    re.VERBOSE,
)
# Up to the last "@", since people leave that character unescaped in passwords.
_URL_PASSWORD = re.compile(r"(://[^:/\s]*:).*@", re.DOTALL)
_URL_TOKEN = re.compile(r"(://)[^:/@\s]{16,}@")
_BARE_PASSWORD = re.compile(r"(^(?!mailto)\w+[:/]|:\w+/)[^/@\s]+@")  # as Oracle and MySQL write it
_SETTING = re.compile(
    r"""((?:password|passwd?|pwd|secret|token|key|sig|signature)["']?\s*(?:[=:]|%3D)\s*)"""
    r"""(\{[^}]*\}|"[^"]*"|'[^']*'|[^;&\s]+)""",
    re.IGNORECASE,
)


def is_secret_name(name: object) -> bool:
    """For a variable, a column or a key, such as `DB_PASSWORD` or `apiKey`."""
    if type(name) is not str:
        return False
    return bool(_SECRET_NAME.search(spaced(name)))


def spaced(name: str) -> str:
    return " ".join(_WORDS.findall(name[:200])).lower()


def is_plain(text: str) -> bool:
    """Whether it is only words, or a number, as ordinary data might be."""
    return bool(_PLAIN.fullmatch(text))


def has_key_form(text: str) -> bool:
    return bool(_SECRET_FORM.search(text[:2000]))


def has_issued_key(text: str) -> bool:
    """A vendor's prefix before something random, which "hf_labels_2024_final" has not."""
    found = _ISSUED.search(text[:2000])
    return bool(found and any(map(_is_random, re.findall(r"[A-Za-z\d]+", found[0]))))


def credentials_in(name: str, value: str, *, by_form: bool) -> Iterator[Named]:
    """The value if it is a credential, and any inside it, each with the name that it goes by.

    `by_form` also takes whatever looks random. A whole environment holds too many hashes for that.
    """
    if value.lower() in _SWITCHES:  # as in USE_AUTH
        return
    is_named = is_secret_name(name)
    for user, password in _LOGIN.findall(value[:2000]):
        if secret := password or (user if len(user) >= 16 else ""):
            yield from ((name, each) for each in (secret, unquote(secret)))
    for field, each in _FIELD.findall(value[:20_000]):
        if names_a_credential(field) or field.lower() in ("sig", "signature"):
            yield from ((field, form) for form in (each, unquote(each)))
    if "://" in value:
        if by_form or is_named or "webhook" in name.lower():
            steps = value.partition("?")[0].split("/")[3:]
            yield from ((name, step) for step in steps if _is_random(step))
    elif _PATH.match(value):
        if is_named and name != "PWD" and re.fullmatch(r"[A-Za-z\d+/=]{40,}", value):
            yield name, value  # Base64 can begin with a slash
    elif scheme := _SCHEME.fullmatch(value):
        yield name, scheme[1]
    elif (
        names_a_credential(name)
        or _ISSUED.fullmatch(value)
        or ((by_form or is_named) and has_key_form(value))
    ):
        yield name, value


def in_environment(variables: Mapping[str, str]) -> Iterator[Named]:
    for name, value in variables.items():
        if name != "PYTEST_CURRENT_TEST":  # which quotes the test's parameters
            yield from credentials_in(name, value.strip(), by_form=False)


def in_command_line(words: Sequence[str]) -> Iterator[Named]:
    """The credentials among a program's arguments, as in `--token X` or `-H "X-Key: X"`."""
    for before, word in zip(["", *words], words, strict=False):
        name, value = before if before.startswith("-") else "", word
        if labelled := re.fullmatch(r"([\w-]+)(?:=|: *(?!//))(.+)", word):
            name, value = labelled.groups()
        if not value.startswith("-") and "\n" not in value:  # else an option, or a script
            is_one_word = "://" in value or not re.search(r"[\s/@]", value)
            found = credentials_in(name.lstrip("-"), value, by_form=is_one_word)
            # Under a name that `register` knows for a credential's.
            yield from ((key if names_a_credential(key) else "key", each) for key, each in found)


def names_a_credential(name: str) -> bool:
    """Stricter than `is_secret_name`, for where a mistake would hide more than one value."""
    return is_secret_name(name) and not _ABOUT_A_SECRET.search(spaced(name))


def _is_random(step: str) -> bool:
    """A step of a URL's path, where some services put the key."""
    turns = len(re.findall(r"\d[A-Za-z]", step))
    return has_key_form(step) or (len(step) >= 16 and turns >= 3)


def without_secrets(text: str) -> str | None:
    """The text with its passwords hidden, or None if it is, or still holds, a key."""
    for pattern in (_URL_PASSWORD, _URL_TOKEN, _BARE_PASSWORD):
        text = pattern.sub(rf"\1{HIDDEN}@", text)
    text = _SETTING.sub(rf"\1{HIDDEN}", text)
    return None if _SECRET_FORM.search(text) else text
