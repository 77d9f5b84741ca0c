#!/bin/sh
# Usage: fetch-packages.sh DIRECTORY source|ARCHITECTURE PACKAGE...
# Unpacks source packages, or another architecture's binary ones, from the distribution that this
# machine uses. apt checks their signatures, and keeps its lists in DIRECTORY: nothing is installed.
set -eu
mkdir -p "$1/apt/lists/partial" "$1/apt/cache"
cd "$1"
kind=$2
shift 2
if [ -n "${NO_INSTALL:-}" ] || ! command -v apt-get >/dev/null; then
    echo "This needs apt-get, to fetch these packages ($kind): $*" >&2
    exit 1
fi

architecture=$kind type=deb
[ "$kind" != source ] || architecture=$(dpkg --print-architecture) type=deb-src
origin=$(sed -n 's/^NAME="\([A-Za-z]*\).*/\1/p' /etc/os-release)
list_sources() {
    apt-get indextargets --format "$type \$(REPO_URI) \$(RELEASE) \$(COMPONENT)" \
        'Created-By: Packages' "Origin: $origin" | sort -u >apt/sources.list
}
list_sources
[ -s apt/sources.list ] || { apt-get update -qq && list_sources; }

own_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$PWD/apt/lists" -o Dir::State::Status=/dev/null \
        -o Dir::Cache="$PWD/apt/cache" -o APT::Sandbox::User="$(id -un)" \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" "$@"
}
own_apt update
if [ "$kind" = source ]; then
    own_apt source "$@" >/dev/null
else
    own_apt install --yes --download-only --no-install-recommends "$@" >/dev/null
    for package in apt/cache/archives/*.deb; do dpkg-deb -x "$package" .; done
    find . -lname '/*' ! -lname "$PWD/*" -exec sh -c 'ln -sfn "$PWD$(readlink "$1")" "$1"' sh {} \;
fi
