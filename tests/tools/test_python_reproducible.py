"""The same code on the same data tells the model the same, in any kernel."""

import tempfile
import warnings

import pytest

from jupyter_agent._runtime.model.reproducible import reproducible
from jupyter_agent.tools import python
from tests.support.kernel import running_kernel

DATA = """
import tempfile, traceback, numpy as np
from jupyter_agent.tools import python
folder = tempfile.mkdtemp(dir=tempfile.gettempdir())
def score(v): return np.log(v){comment}
def fail(): return {{}}['#a']{comment}
"""
CODES = [
    "score(np.zeros(1)).tolist()",
    "np.ones(1) / 0",
    "fail()",
    "try: fail()\nexcept KeyError: traceback.print_exc()",
    "import helpers; helpers.fail()",
    "from numpy import nothing",
    "open(folder + '/absent')",
    "print(score, np, object(), np.random.default_rng(0)); [map(str, [])]",
    "print(f'{set(\"abcdefg\")}', {(c, 1) for c in 'abcdefg'}); {(1, 2): frozenset('abcdefg')}",
    "import os; os.rmdir(folder)",
]


def test_two_kernels_with_different_pasts_tell_the_same(tmp_path):
    told = []
    for seed, comment in (("1", ""), ("2", "  # why\n")):
        folder = tmp_path / seed
        folder.mkdir()
        (folder / "helpers.py").write_text(
            "import warnings; warnings.warn('loaded')\ndef fail(): 1 / 0"
        )
        with running_kernel(cwd=folder, env={"PYTHONHASHSEED": seed}) as kernel:
            kernel.run(comment + DATA.format(comment=comment))
            if comment:
                kernel.run("import helpers as _helpers; score(np.zeros(1))")
            described = kernel.value("python().describe()")
            kernel.run(f"_told = [python().function(code=code).model for code in {CODES!r}]")
            told.append([*kernel.value("_told"), described])
    assert told[0] == told[1]
    assert told[0][0] == "RuntimeWarning: divide by zero encountered in log\n[-Infinity]"
    assert """File "<cell>", in fail\n    def fail(): return {}['#a']\n""" in told[0][2]
    assert 'File "helpers.py", line 2, in fail' in told[0][4]
    assert "(numpy/__init__.py)" in told[0][5]


def test_each_call_hears_its_warnings_once_and_the_users_filters_hold():
    run = python(namespace={}).function
    code = "import warnings\nfor _ in range(3): warnings.warn('careful')"
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        for _ in range(2):
            assert run(code=code).model.split(":", 1)[1] == "2: UserWarning: careful"
        warnings.simplefilter("ignore")
        assert "careful" not in run(code=code).model


def test_a_path_that_the_code_gives_stays_usable():
    with tempfile.TemporaryDirectory() as folder:
        assert python(namespace={"folder": folder}).function(code="folder").model == folder


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (r'File "C:\Users\A B\Temp\ipykernel_12\34.py", line 2, in f', 'File "<cell>", in f'),
        ('File "<ipython-input-7-0a1b2c>", line 2, in f', 'File "<cell>", in f'),
        (r'File "C:\env\Lib\site-packages\a\b.py", line 2', 'File "a/b.py", line 2'),
        ("100%|#| 3/3 [00:01<00:00, 2.50it/s]", "100%|#| 3/3"),
        ("""{'b, c', "it's", 'a', None}""", """{"it's", 'a', 'b, c', None}"""),
        ("{10, 2} {'b': 1, 'a': 2} ['b', 'a']", None),
        ("paid at 0x52908400098527886E0F7030069857D2E4169EE7, stored at 0x00ff00 today", None),
        ("/env/lib/site-packages/pandas/__init__.py", None),
    ],
)
def test_only_what_says_nothing_is_taken_out(text, told):
    assert reproducible(text) == (told or text)
