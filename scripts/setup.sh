# shellcheck shell=bash
# Sourced by the other scripts: enters the repository, and installs what they need.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Outside the repository, so that every checkout shares it.
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/tunefleet-dev

say() { printf '%s\n' "$*" >&2; }

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    say "$output"
    return 1
  }
}

# Installs those of these Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian, so nothing is installed. Needed are the equivalents of: $*"
    return
  fi
  local missing
  mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) \
    <(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
      sed -n 's/^installed //p' | sort -u))
  ((${#missing[@]} > 0)) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "Packages are missing. As root, run: apt-get install ${missing[*]}"
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  say "Installing ${missing[*]}"
  # One source that is out of reach fails the update, and may not be one that we need.
  quietly "${apt[@]}" update || true
  quietly "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
}

# shellcheck disable=SC2034 # The scripts use it.
build_packages=(
  build-essential ccache cmake file mold ninja-build pkg-config
  libcli11-dev libeigen3-dev libfmt-dev libgrpc++-dev libjemalloc-dev libnghttp2-dev libpqxx-dev
  libprotobuf-dev libspdlog-dev libssl-dev libyaml-dev libzstd-dev nlohmann-json3-dev zlib1g-dev
  libmicrohttpd-dev libutf8proc-dev prometheus-cpp-dev protobuf-compiler protobuf-compiler-grpc
  libgmock-dev libgtest-dev librapidcheck-dev
  libdw-dev libffi-dev libjs-chart.js ocl-icd-opencl-dev pocl-opencl-icd postgresql
)

# After this, ninja configures again by itself when it has to.
configure() {
  [[ -f build/build.ninja ]] || quietly cmake --preset default
}

# The cores, but no more than one for each 1.5 GB of memory.
parallel_jobs() {
  local cores memory_kb
  cores=$(nproc)
  memory_kb=$(awk '/^MemTotal:/ { print $2 }' /proc/meminfo)
  local by_memory=$((memory_kb > 1500000 ? memory_kb / 1500000 : 1))
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < by_memory ? cores : by_memory))}"
}

# Builds targets in build/. Says nothing if they are up to date, except on a terminal.
build_targets() {
  local build=(cmake --build build --parallel "$(parallel_jobs)" --target "$@")
  if [[ -t 2 ]]; then
    "${build[@]}" >&2
  else
    "${build[@]}" | sed -u '/Re-checking globbed directories/d; /^ninja: no work to do/d' >&2
  fi
}

# Prints the folder of a virtual environment with the requirements in the file $1. It needs the
# package python3-venv.
python_environment() {
  local venv
  venv=$cache_dir/venv-$({ /usr/bin/python3 --version && cat "$1"; } | sha256sum | cut -c1-12)
  mkdir -p "$cache_dir"
  {
    flock 9
    if [[ ! -f $venv/complete ]]; then
      say "Installing $1 in $venv"
      quietly /usr/bin/python3 -m venv --clear "$venv" || return
      quietly "$venv/bin/pip" install --requirement "$1" || return
      touch "$venv/complete"
    fi
  } 9>"$cache_dir/venv.lock"
  echo "$venv"
}

# Puts the tools of scripts/requirements.txt on PATH.
use_python_tools() {
  local venv
  venv=$(python_environment scripts/requirements.txt)
  PATH=$venv/bin:$PATH
}

# Prints the folder of an environment named $1, with the packages of conda-forge that the other
# arguments give: names, or --file and a list of them.
conda_environment() {
  local name=$1 prefix
  shift
  prefix=$cache_dir/$name-$(if [[ $1 == --file ]]; then cat "$2"; else echo "$@"; fi |
    sha256sum | cut -c1-12)
  if [[ ! -f $prefix/complete ]]; then
    command -v micromamba >/dev/null || { say "This needs micromamba on PATH." && return 1; }
    say "Installing $name in $prefix"
    quietly micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "$@" || return
    touch "$prefix/complete"
  fi
  echo "$prefix"
}
