# shellcheck shell=bash
# What .ci/run and .ci/run-slow share. A stage is a function named stage_NAME, run from the checkout's root.
#
# Compiling is most of the time, so builds share objects through ccache. It knows a file by its path from the
# build folder, so each build folder is build/NAME in its source tree, and the tools lie outside every tree.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/covey/tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
user_path=$PATH
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CXX=${CXX:-g++}  # pip would take g++ and CMake c++, which ccache holds to be different compilers.
export CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD
export CTEST_PARALLEL_LEVEL=$jobs CTEST_OUTPUT_ON_FAILURE=1 CTEST_NO_TESTS_ACTION=error
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH COVEY_SIMD  # The tests must import the installed package, and choose their own level.

need_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Prints the list under the given keys of pyproject.toml, one item a line.
from_pyproject() {
  python -c '
import functools, sys, tomllib
print(*functools.reduce(dict.get, sys.argv[1:], tomllib.load(open("pyproject.toml", "rb"))), sep="\n")' "$@"
}

stage_setup() {
  need_packages g++ binutils ccache git doctest-dev python3-dev python3-venv
  python3 -m venv "$tools"
  PATH=$tools/bin:$PATH
  # The build requirements bring the headers, and the dependencies bring the types that mypy reads.
  { from_pyproject build-system requires && from_pyproject project dependencies; } >"$scratch/requirements.txt"
  pip install -q --no-compile -r "$scratch/requirements.txt" -r .ci/requirements.txt
  headers=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
}

# build PRESET [CMAKE_OPTION...] configures and builds build/PRESET.
build() {
  cmake --preset "$@" -DCMAKE_PREFIX_PATH="$headers" --log-level=WARNING
  cmake --build "build/$1" -- --quiet
}

# run_tests FOLDER [CTEST_OPTION...] runs the tests of a build, without a line for each that passes.
run_tests() {
  ctest --test-dir "$@" | grep -vE '^ +Start +[0-9]+: | Passed +[0-9.]+ sec$|Skipped +[0-9.]+ sec$'
}

# with_cached_pip NAME COMMAND... runs a command in which pip installs the checkout, building in build/NAME.
# pip puts the build requirements in a new folder each time, which ccache would miss, so name the tools' copies.
with_cached_pip() {
  PATH=$user_path SKBUILD_BUILD_DIR=build/$1 \
    SKBUILD_CMAKE_DEFINE="COVEY_WERROR=ON;CMAKE_PREFIX_PATH=$headers;pybind11_DIR=$headers/pybind11/share/cmake/pybind11" \
    "${@:2}"
}

# check_consumer NAME COMPILER installs build/NAME, moves it, and builds and runs the examples against it.
check_consumer() {
  local work header
  work=$(mktemp -d -p "$scratch")
  cmake --install "build/$1" --prefix "$work/staged" >/dev/null
  mv "$work/staged" "$work/prefix"
  if grep -rni xsimd "$work/prefix/include" "$work"/prefix/lib*/cmake; then
    echo "The installed library names a private dependency." >&2
    return 1
  fi
  local warnings=(-Wall -Wextra -Wpedantic -Wshadow -Werror)
  cmake -S cpp/examples -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_CXX_COMPILER="$2" \
    -DCMAKE_CXX_FLAGS="${warnings[*]}" --log-level=WARNING
  cmake --build "$work/build" -- --quiet
  ctest --test-dir "$work/build"
  for header in cpp/include/covey/*.hpp; do
    echo "#include <covey/${header##*/}>" >"$work/${header##*/}.cpp"
  done
  printf '%s\0' "$work"/*.hpp.cpp |
    xargs -0 -n1 -P"$jobs" "$2" -std=c++17 -fsyntax-only "${warnings[@]}" -I "$work/prefix/include"
}

# check_install REQUIREMENT installs covey in a clean venv outside the checkout, and fits all six algorithms.
check_install() {
  local work
  work=$(mktemp -d -p "$scratch")
  PATH=$user_path python3 -m venv "$work/venv"
  PATH=$user_path "$work/venv/bin/pip" install -q --no-compile "$1"
  cp .ci/check_install.py "$work"
  (cd "$work" && venv/bin/python -W error check_install.py)
}

# run_stages "ALL THE STAGES" [STAGE...] runs the named stages, or else all of them.
run_stages() {
  local all=$1 chosen stage start summary=
  shift
  read -ra chosen <<<"${*:-$all}"
  for stage in "${chosen[@]}"; do
    [[ " $all " == *" $stage "* ]] || { echo "No stage '$stage': use $all." >&2; exit 2; }
  done
  for stage in setup "${chosen[@]}"; do
    echo "== $stage"
    start=$SECONDS
    "stage_$stage"
    echo "== $stage took $((SECONDS - start)) s"
    summary+="$stage $((SECONDS - start)) s, "
  done
  echo "All passed: ${summary}$SECONDS s in all."
}
