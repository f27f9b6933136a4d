# Builds and tests the wheels, and the C++ library, on each platform. pyproject.toml has the wheels' settings.
name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [".github/workflows/wheels.yml", "pyproject.toml", "**/CMakeLists.txt", "cmake/**"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz

  wheels:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-15-intel, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: sdist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install 'cibuildwheel==4.*'
      - run: python -m cibuildwheel --output-dir wheelhouse covey-*.tar.gz
      - name: Each wheel is under 5 MB
        run: "! find wheelhouse -name '*.whl' -size +4999999c | grep ."
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  library:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        shared: ["OFF", "ON"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - name: Build with the platform's own compiler, and downloaded headers
        run: |
          cmake --preset release -DCOVEY_WERROR=OFF -DBUILD_SHARED_LIBS=${{ matrix.shared }}
          cmake --build build/release --config Release --parallel 4
      - name: Test at each instruction set
        run: ctest --test-dir build/release --build-config Release --parallel 4 --output-on-failure
      - name: Install, and run the examples against that
        run: |
          cmake --install build/release --config Release --prefix "$PWD/build/prefix"
          cmake -S cpp/examples -B build/examples -DCMAKE_PREFIX_PATH="$PWD/build/prefix"
          cmake --build build/examples --config Release
          PATH="$PWD/build/prefix/bin:$PATH" ctest --test-dir build/examples --build-config Release --output-on-failure
