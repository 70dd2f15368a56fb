name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          # pandas 2.1 brings NumPy 1.26, on which pyarrow 26 and later fail to import.
          - { os: ubuntu-latest, python: "3.11", pandas: "pandas==2.1.* pyarrow<26" }
          - { os: ubuntu-latest, python: "3.13", pandas: "pandas<3" }
          - { os: ubuntu-latest, python: "3.15", pandas: "pandas>=3" }
          # These run the tests in tests/portable.txt.
          - { os: windows-latest, python: "3.13", pandas: "pandas>=3" }
          - { os: macos-latest, python: "3.13", pandas: "pandas>=3" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/cache@v4
        if: runner.os == 'Linux'
        with:
          path: ~/.cache/jupyter_agent
          key: model-${{ hashFiles('jupyter_agent/_providers/local/*.py') }}
      - run: python scripts/test
        env:
          PANDAS: ${{ matrix.pandas }}

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: ./scripts/check_package
