#!/bin/sh
# Installs whatever a goal lacks: Debian packages, uv (in .tools) and the locked Python packages
# (in .venv), or the oldest that pyproject.toml allows (in .venv-lowest). It is silent when nothing
# is missing.
set -eu
cd "$(dirname "$0")/.."

UV_VERSION=0.14.0
PACKAGE_LIST=scripts/system-packages.txt

fail() {
    echo "$*" >&2
    exit 1
}

listed_packages() {
    grep -E "^($1) " "$PACKAGE_LIST" | cut -d ' ' -f 2-
}

# What a package provides counts too, since Debian renames libraries (libglib2.0-0t64).
installed_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Architecture} ${Package} ${Provides}\n' |
        grep -E "^installed (all|$(dpkg --print-architecture)) " | tr ', ' '\n\n'
}

install_system_packages() {
    missing=$(printf '%s\n' "$@" | grep -vxF "$(installed_packages)" | xargs)
    [ -n "$missing" ] || return 0
    echo "Eigenlens needs these system packages, and will now install them with apt-get:"
    echo "  $missing"
    sudo=
    if [ "$(id -u)" -ne 0 ]; then
        command -v sudo >/dev/null ||
            fail "There is no sudo here. As root, run: apt-get update && apt-get install $missing"
        sudo=sudo
    fi
    # One dead third-party source fails the update, though Debian's own lists have arrived.
    $sudo apt-get update -qq || true
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing ||
        fail "The packages could not be installed. As root, run: apt-get install $missing"
}

has_uv() {
    .tools/bin/uv --version 2>/dev/null | grep -qwF "uv $UV_VERSION"
}

install_uv() {
    echo "Installing uv $UV_VERSION in .tools, to fetch the Python packages."
    python3 -m venv --clear .tools
    .tools/bin/python -m pip install --quiet --disable-pip-version-check "uv==$UV_VERSION"
}

# The system's certificates are used so that uv works wherever pip and apt-get do.
# --inexact keeps what other goals have installed.
uv_sync() {
    .tools/bin/uv sync --frozen --inexact --system-certs "$@"
}

# What Eigenlens itself requires is pinned to its lower bounds; the tests' tools then fit in.
install_lowest() {
    [ -x .venv-lowest/bin/python ] || .tools/bin/uv venv --quiet --clear --python python3 .venv-lowest
    set -- --quiet --system-certs --python .venv-lowest
    .tools/bin/uv pip compile "$@" --resolution lowest-direct --no-deps --only-binary :all: \
        --all-extras pyproject.toml --output-file .venv-lowest/bounds.txt --upgrade >/dev/null
    .tools/bin/uv pip install "$@" --requirements .venv-lowest/bounds.txt --group dev --editable .
}

case "${1-}" in
    run) purposes='run' groups='--no-dev --extra all' ;;
    test) purposes='run|test' groups='--group dev' ;;
    lowest) purposes='run|test' ;;
    bench) purposes='run|test' groups='--all-groups' ;;
    *) fail "Usage: $0 run|test|lowest|bench" ;;
esac

python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "Eigenlens needs Python 3.11 or newer, as python3."

if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
    packages=$(listed_packages "$purposes")
    # Debian ships Python without the part that puts pip in a new environment.
    has_uv || python3 -c 'import ensurepip' 2>/dev/null || packages="$packages python3-venv"
    install_system_packages $packages
elif [ ! -d .venv ]; then
    echo "There is no apt-get here, so system packages are skipped. On Linux, install your"
    echo "system's equivalents of those in $PACKAGE_LIST."
fi

has_uv || install_uv
if [ "$1" = lowest ]; then
    install_lowest
else
    uv_sync $groups --check 2>/dev/null || uv_sync $groups
fi
