#!/bin/bash
set -euo pipefail

usage() {
  cat <<'USAGE'
Builds Kumiki's C libraries, and installs them with kumiki.h and kumiki.pc.

usage: install.sh [--prefix DIR] [--libdir DIR] [--profile NAME]
                  [--features LIST] [--no-default-features]

  --prefix DIR     default: /usr/local
  --libdir DIR     default: lib; a relative one is under the prefix
  --profile NAME   the Cargo profile; default: release
  --features LIST  more of catalog, gate, witness, postgres, embed and tls, with commas
  --no-default-features
                   leave out catalog, gate and witness, unless they are listed

If DESTDIR is set, the files go under it, for packaging.
USAGE
}

fail() {
  echo "install.sh: $1" >&2
  exit 2
}

prefix=/usr/local libdir=lib profile=release features=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage; exit ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
    --prefix) prefix=${2:-} ;;
    --libdir) libdir=${2:-} ;;
    --profile) profile=${2:-} ;;
    --features) features+=(--features "${2:-}") ;;
    --no-default-features) features+=("$1"); shift; continue ;;
    *) fail "unknown argument $1; try --help" ;;
  esac
  [ -n "${2:-}" ] || fail "$1 needs a value"
  shift 2
done
[ "$(uname -s)" = Linux ] || fail "this script is for Linux; elsewhere, use cargo build"

# The shell leaves the tilde of --prefix=~/x alone.
prefix=$(realpath -ms -- "${prefix/#\~\//$HOME/}")
[[ $libdir = /* ]] || libdir=$prefix/$libdir
lib=${DESTDIR:-}$libdir include=${DESTDIR:-}$prefix/include
mkdir -p "$lib/pkgconfig" "$include"

crate=$(dirname "$(realpath "$0")")
manifest=(--manifest-path "$crate/Cargo.toml")
version=$(awk '/^#define KUMIKI_VERSION_/ { printf "%s%s", dot, $3; dot = "." }' "$crate/include/kumiki.h")
soname=libkumiki_ffi.so.${version%%.*}

# The soname is set only here, so that a plain build's library can be loaded from where it lies.
messages=$(cargo rustc "${manifest[@]}" "${features[@]}" --lib --profile "$profile" \
  --message-format json -- --print native-static-libs -C "link-arg=-Wl,-soname,$soname") ||
  fail "the build failed; cargo build -p kumiki-ffi${features[*]:+ ${features[*]}} shows why"
archive=$(grep -o '[^"]*/libkumiki_ffi\.a' <<<"$messages" | tail -n 1)
native_libs=$(grep -o 'native-static-libs: [^"\\]*' <<<"$messages" | head -n 1)

install -m 644 "$crate/include/kumiki.h" "$include"
install -m 644 "$archive" "$lib"
install -m 755 "${archive%.a}.so" "$lib/libkumiki_ffi.so.$version"
ln -sf "libkumiki_ffi.so.$version" "$lib/$soname"
ln -sf "$soname" "$lib/libkumiki_ffi.so"

pc=$(<"$crate/kumiki.pc.in")
pc=${pc/@PREFIX@/"${prefix// /\\ }"}
pc=${pc/@LIBDIR@/"${libdir// /\\ }"}
pc=${pc/@VERSION@/"$version"}
pc=${pc/@NATIVE_LIBS@/"${native_libs#*: }"}
install -m 644 /dev/stdin "$lib/pkgconfig/kumiki.pc" <<<"$pc"

echo "Installed Kumiki $version. If pkg-config does not find it, add $libdir/pkgconfig to PKG_CONFIG_PATH." >&2
