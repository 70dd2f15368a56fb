from scripts import wire_types


def test_typescript_types_match_the_python_ones():
    assert wire_types.TARGET.read_text() == wire_types.typescript(), "run scripts/wire_types.py"
