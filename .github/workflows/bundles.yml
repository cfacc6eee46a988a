# Untested: this workflow has never run, and nothing has been built on Windows or macOS.
name: Desktop bundles

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install Qt's libraries, and torch without CUDA
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          xargs sudo apt-get install -y < packaging/debian-packages.txt
          pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install ".[bundle]"
      - run: python packaging/build_bundle.py
      - uses: actions/upload-artifact@v7
        with:
          name: eartrack-${{ runner.os }}
          path: dist/eartrack-*
