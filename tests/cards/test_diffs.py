import html
import re

import pytest

from jupyter_agent._cards.html.diffs import draw_diff
from jupyter_agent._core.tool import Diff

LONG = "\n".join(f"x{n} = {n}" for n in range(3000))


def lines(drawn):
    return html.unescape(re.sub("<[^>]*>", "", drawn.partition("<pre>")[2])).split("\n")[:-1]


@pytest.mark.parametrize("language", ["python", "markdown", ""])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "<script>alert(1)</script>\n\n# Title\n"),
        ('s = """a\nb"""\n\tt = 1', 's = """a\nc"""\n\tt = 2 # é😀'),
        ("```python\nx\n```\r\ny", ""),
        (LONG, LONG.replace("x1500 ", "y ")),
    ],
    ids=["new", "edited", "deleted", "long"],
)
def test_a_diff_has_both_texts_whole_and_as_text(old, new, language):
    drawn = draw_diff(Diff("<b>", old, new, language))
    for text, other in ((old, "+"), (new, "-")):
        assert "\n".join(line[1:] for line in lines(drawn) if line[0] != other) == text
    assert not re.search("<script|<b>", drawn)


def test_the_words_that_differ_are_marked_and_hidden_characters_show():
    drawn = draw_diff(Diff("", "a\ndf.mas.mean()", "a\ndf.mass.mean()\n\u202eb", "python"))
    assert lines(drawn) == [" a", "-df.mas.mean()", "+df.mass.mean()", "+\\u202eb"]
    assert re.findall('"ja-differs">(.*?)<', drawn) == ["mas", "mass"]
