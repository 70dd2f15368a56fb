"""Recognises what is evidently a credential, by its name or by its form."""

import re

HIDDEN = "<hidden>"

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_NAME = re.compile(
    r"password|passwd|passphrase|secret|credential|apikey"
    r"|\b(pass|pwd?|pin|creds?|auth|authorization|cookies?|bearer|token)\b|\w key\b|^key$"
)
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
    r"""((?:password|passwd|pwd|secret|token|key|sig|signature)["']?\s*(?:[=:]|%3D)\s*)"""
    r"""(\{[^}]*\}|"[^"]*"|'[^']*'|[^;&\s]+)""",
    re.IGNORECASE,
)


def is_secret_name(name: object) -> bool:
    """For a variable, a column or a key, such as `DB_PASSWORD` or `apiKey`."""
    if type(name) is not str:
        return False
    return bool(_SECRET_NAME.search(" ".join(_WORDS.findall(name[:200])).lower()))


def without_secrets(text: str) -> str | None:
    """The text with its passwords hidden, or None if it is, or still holds, a key."""
    for pattern in (_URL_PASSWORD, _URL_TOKEN, _BARE_PASSWORD):
        text = pattern.sub(rf"\1{HIDDEN}@", text)
    text = _SETTING.sub(rf"\1{HIDDEN}", text)
    return None if _SECRET_FORM.search(text) else text
