#!/usr/bin/env bash
# Install the servers that the `real` tests publish to: snac2, a Bluesky PDS with its PLC, Mailpit,
# and whatever the install-*.sh files beside this one add.
# Everything lands in one folder, from the registries that this machine is already set up for.
#
# Usage: tests/real/install.sh [DIR]    (REAL_SERVERS overrides DIR; the default is .real)
set -euo pipefail

PDS_VERSION=0.5.35
PLC_VERSION=0.0.1
NODE_MAJOR=22
MAILPIT_VERSION=1.30.1

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
dir=${REAL_SERVERS:-${1:-$checkout/.real}}
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

need() {
    command -v "$1" >/dev/null || fail "$1 is not on PATH. $2"
}

# Run a function unless it has already finished with the same stamp. The stamp is written last,
# so an interrupted step is done again.
step() {
    local name=$1 stamp=$2 status
    [[ -f $dir/$name.done && $(<"$dir/$name.done") == "$stamp" ]] && return
    rm -f "$dir/$name.done"
    echo "Installing $name into $dir"
    # Not in an `if`, where bash would ignore a failure in the middle of the function.
    set +e
    (set -e; "install_$name") >"$dir/$name.log" 2>&1
    status=$?
    set -e
    if ((status)); then
        tail -n 20 "$dir/$name.log" >&2
        fail "could not install $name. The whole log is $dir/$name.log"
    fi
    echo "$stamp" >"$dir/$name.done"
}

install_snac() {
    need apt-get "snac2 comes from Debian's packages."
    need dpkg-deb "snac2 comes from Debian's packages."
    local release mirror suite
    release=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")
    # shellcheck disable=SC2016  # apt expands these
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk -v release="$release" '$1 == release && !seen++ { print $2 }')
    [[ $mirror ]] || fail "apt has no source for this system's release ($release)."

    # Private lists, so that the system's are neither needed nor changed.
    rm -rf "$dir/snac"
    mkdir -p "$dir/snac/apt/lists/partial" "$dir/snac/apt/cache"
    cd "$dir/snac/apt"
    # Debian 12's own snac2 is too old to speak the Mastodon API.
    suite=$release
    [[ $release == bookworm ]] && suite=$release-backports
    echo "deb $mirror $suite main" >sources.list
    local private=(
        -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
        -o Acquire::Languages=none -o Acquire::Retries=3
    )
    apt-get "${private[@]}" update --error-on=any
    apt-get "${private[@]}" download "snac2/$suite"
    dpkg-deb --extract snac2_*.deb root
    mv root/usr/bin/snac ../snac
    cd ..
    rm -r apt
    if ldd ./snac | grep 'not found'; then
        fail "snac2 needs the libraries above (Debian's libcurl4 and libssl3)."
    fi
}

node_is_usable() {
    command -v node && command -v npm || return
    # SQLite is compiled against Node's headers, so they have to be there too.
    local home
    home=$(node -p 'path.resolve(process.execPath, "../..")')
    (($(node -p 'parseInt(process.versions.node)') >= NODE_MAJOR)) &&
        [[ -f $home/include/node/node.h ]]
}

install_node() {
    rm -rf "$dir/node"
    if node_is_usable; then
        ln -s "$(node -p 'path.resolve(process.execPath, "../..")')" "$dir/node"
    else
        need micromamba "Install it, or Node.js $NODE_MAJOR or later with npm and its headers."
        micromamba create --yes --prefix "$dir/node" --override-channels --channel conda-forge \
            "nodejs=$NODE_MAJOR"
    fi
}

install_pds() {
    mkdir -p "$dir/pds"
    cd "$dir/pds"
    rm -rf node_modules package-lock.json "$dir/sqlite.done"
    echo '{"private": true}' >package.json
    # Install scripts would download binaries from outside the registry.
    npm install --ignore-scripts --no-audit --no-fund --prefer-offline \
        "@atproto/pds@$PDS_VERSION" "@did-plc/server@$PLC_VERSION"
}

install_sqlite() {
    local tool
    for tool in make cc c++ python3; do
        need "$tool" "It is needed to compile the PDS's SQLite module."
    done
    cd "$dir/pds/node_modules/better-sqlite3"
    # Optimising takes minutes, and the tests would not notice it.
    CFLAGS=-O0 CXXFLAGS=-O0 JOBS=max npm_config_nodedir=$dir/node npm run build-release
    node -e 'require(".")(":memory:").close()'
}

install_mailpit() {
    need micromamba "Mailpit comes from conda-forge."
    rm -rf "$dir/mailpit"
    micromamba create --yes --prefix "$dir/mailpit" --override-channels --channel conda-forge \
        "mailpit=$MAILPIT_VERSION"
}

step snac "snac2"
[[ -x $dir/node/bin/node ]] || rm -f "$dir/node.done"
step node "$NODE_MAJOR"
PATH=$dir/node/bin:$PATH
step pds "$PDS_VERSION $PLC_VERSION"
step sqlite "$(node --version)"
step mailpit "$MAILPIT_VERSION"

# Each is read in a subshell, where it has $dir, `need`, `fail` and `step`.
for more in "$checkout"/tests/real/install-*.sh; do
    [[ -f $more ]] || continue
    # shellcheck disable=SC1090
    (set -- "$dir"; . "$more")
done
