#!/usr/bin/env bash
# Run a command beside a throwaway PostgreSQL, and exit with the command's status.
#
# Usage: tests/postgres.sh COMMAND...
# The command gets TEST_DATABASE_URL (a superuser), and TEST_POSTGRES_RESTART: a shell command
# that stops the server as a crash would, starts it again and waits until it answers.
set -euo pipefail

fail() {
    echo "postgres.sh: $*" >&2
    exit 2
}

(($#)) || fail "name a command to run, such as: tests/postgres.sh make test"

candidates() {
    if command -v initdb >/dev/null; then dirname "$(command -v initdb)"; fi
    pg_config --bindir 2>/dev/null || true
    printf '%s\n' /usr/lib/postgresql/*/bin | sort -rV
}

bin=
while read -r folder; do
    if [[ -z $bin && -x $folder/initdb && -x $folder/pg_ctl ]]; then bin=$folder; fi
done < <(candidates)
[[ $bin ]] || fail "no PostgreSQL server found. Install it (Debian: postgresql) or put initdb on PATH."

dir=$(mktemp -d -t onceward-postgres.XXXXXX)
# The server's programs complain about a working folder that their user cannot read.
run=(sh -c 'cd "$0" && exec "$@"' "$dir")
pg_ctl=("$bin/pg_ctl" --pgdata "$dir/data" --log "$dir/log" --wait --silent)

clean_up() {
    if [[ -f $dir/data/postmaster.pid ]]; then
        "${run[@]}" "${pg_ctl[@]}" stop --mode immediate || true
    fi
    rm -rf "$dir"
}
trap clean_up EXIT

# PostgreSQL refuses to run as root.
if ((EUID == 0)); then
    user=nobody
    if id postgres &>/dev/null; then user=postgres; fi
    chown "$user" "$dir"
    run+=(setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups)
fi

"${run[@]}" "$bin/initdb" --pgdata "$dir/data" --username postgres --auth trust \
    --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null || fail "initdb failed."

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
# Without fsync, commits still survive a crash of the server, only not one of the machine.
cat >>"$dir/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
max_connections = 300
fsync = ${FSYNC:-off}
CONF

if ! "${run[@]}" "${pg_ctl[@]}" start; then
    cat "$dir/log" >&2
    fail "PostgreSQL did not start."
fi

export TEST_DATABASE_URL=postgres://postgres@127.0.0.1:$port/postgres
TEST_POSTGRES_RESTART=$(python3 -c 'import shlex, sys; print(shlex.join(sys.argv[1:]))' \
    "${run[@]}" "${pg_ctl[@]}" restart --mode immediate)
export TEST_POSTGRES_RESTART

# With these traps bash lets the command finish before it takes the server away.
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
"$@"
