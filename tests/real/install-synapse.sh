# Sourced by install.sh: Synapse, the Matrix homeserver, in a virtual environment of its own.
# servers.py runs it with federation and key servers off.
# shellcheck shell=bash disable=SC2154

SYNAPSE_VERSION=1.163.2

install_synapse() {
    need python3 "Synapse is a Python program."
    rm -rf "$dir/synapse"
    python3 -m venv "$dir/synapse"
    # Not compiled: much of it is never imported.
    "$dir/synapse/bin/pip" install --no-compile "matrix-synapse==$SYNAPSE_VERSION"
}

step synapse "$SYNAPSE_VERSION"
