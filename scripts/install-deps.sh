#!/bin/sh
# Usage: install-deps.sh GROUP
# Installs what scripts/dependencies.txt lists for the group and the machine lacks.
# With NO_INSTALL=1 it only prints the command, and fails if something necessary is missing.
set -eu
group=$1

is_present() {
    case $1 in
    command:*) command -v "${1#*:}" >/dev/null ;;
    library:*) ${PKG_CONFIG:-pkg-config} --exists "${1#*:}" 2>/dev/null ;;
    python:*) /usr/bin/python3 -c "import importlib.util as u, sys; sys.exit(not u.find_spec('${1#*:}'))" 2>/dev/null ;;
    clang:*) echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' | clang "${1#*:}" -x c -o /dev/null - 2>/dev/null ;;
    header:*) echo "#include <${1#*:}>" | ${CC:-cc} -E - >/dev/null 2>&1 ;;
    esac
}

if command -v apt-get >/dev/null; then manager=apt-get; else manager=dnf; fi
necessary=""
optional=""
while read -r its_group need probe debian fedora; do
    if [ "$its_group" != "$group" ] || is_present "$probe"; then continue; fi
    if [ $manager = apt-get ]; then package=$debian; else package=$fedora; fi
    if [ "$need" = optional ]; then optional="$optional $package"; else necessary="$necessary $package"; fi
done <"$(dirname "$0")/dependencies.txt"
# An optional package comes along with the others, but is no reason to install anything.
[ -n "$necessary" ] || exit 0

sudo=""
[ "$(id -u)" = 0 ] || sudo="sudo "
echo "Missing for '$group':$necessary" >&2
if [ -n "${NO_INSTALL:-}" ] || ! command -v $manager >/dev/null; then
    echo "Install with: $sudo$manager install -y$necessary$optional" >&2
    exit 1
fi

install() {
    # shellcheck disable=SC2086 # the words are meant to split
    ${sudo}env DEBIAN_FRONTEND=noninteractive $manager install -y "$@" </dev/null
}

# Parallel makes may get here at once, and a package manager runs only one at a time.
exec 9<"$0"
flock 9
# shellcheck disable=SC2086
[ $manager != apt-get ] || ${sudo}apt-get update -qq
# shellcheck disable=SC2086
install $necessary
# shellcheck disable=SC2086
[ -z "$optional" ] || install $optional || echo "Going on without:$optional" >&2
