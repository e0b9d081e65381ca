# shellcheck shell=bash
# What tools/demo, tools/test and .ci/run share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(g++ cmake make ninja-build pkg-config flatbuffers-compiler libflatbuffers-dev libxxhash-dev libhwy-dev
  libkissfft-dev libfarmhash-dev libhighwayhash-dev libcli11-dev libboost-dev
  libhdf5-dev zlib1g-dev libdeflate-dev rapidjson-dev libprotozero-dev libsnappy-dev libisal-dev
  libjpeg-dev libpng-dev libsndfile1-dev libcsv-dev libfast-float-dev)
# shellcheck disable=SC2034  # For tools/test, .ci/run and tests/fuzz/run.
test_packages=(catch2 libleveldb-dev)

# shellcheck disable=SC2034  # For .ci/run and tests/fuzz/run.
sanitizer_flags="-fsanitize=address,undefined -fno-sanitize-recover=all"
sanitizer_flags+=" '-fsanitize-ignorelist=$root/tests/sanitizer_ignorelist.txt'"

heading() {
  printf '\n== %s\n' "$*"
}

# install_packages [PACKAGE...]: installs what is missing of these and of the build's own, after saying so.
install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed; docs/install.md lists what the build needs." >&2
    return
  fi
  for package in "${build_packages[@]}" "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  heading "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  # One unreachable source must not stop the others from serving.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# configure FOLDER [CMAKE_ARGUMENT...]: a new folder gets Ninja, and an existing one keeps its generator.
configure() {
  local folder=$1 generator=()
  shift
  if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then
    generator=(-G Ninja)
  fi
  cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
}

# compile FOLDER [TARGET...]
compile() {
  cmake --build "$1" --parallel "$(getconf _NPROCESSORS_ONLN)" --target "${2:-all}" "${@:3}"
}
