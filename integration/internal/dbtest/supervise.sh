#!/bin/sh
# Runs one server, on this machine or as a container's first process.
#
# Each line of input is a command, answered by any output and then "ok" or
# "failed". When the input ends, as it does however the test binary dies, the
# server is killed and its files are removed.
#
# The arguments are the server's flags. The environment gives PROGRAM, FLAVOUR,
# DIR, SOCKET, TEMPLATES, SETUP_SQL, TLS_CERT and TLS_KEY.
exec 2>&1

pid=
staging=
user=
[ "$(id -u)" = 0 ] && user=--user=root

common="--innodb-use-native-aio=0 --character-set-server=utf8mb4 --skip-name-resolve"
if [ "$FLAVOUR" = mariadb ]; then
	common="$common --innodb-log-file-size=32M"
else
	common="$common --innodb-redo-log-capacity=32M --mysqlx=OFF --skip-log-bin"
fi

# shellcheck disable=SC2086 # $user and $common are lists of flags
initialise() {
	if [ "$FLAVOUR" = mariadb ]; then
		base=$(dirname "$(dirname "$(command -v "$PROGRAM")")")
		"$base/bin/mariadb-install-db" --no-defaults --basedir="$base" --datadir="$1" \
			--auth-root-authentication-method=normal --skip-test-db $common &&
			printf 'FLUSH PRIVILEGES;\n%s\n' "$SETUP_SQL" |
			"$PROGRAM" --no-defaults $user --bootstrap --datadir="$1" $common
	else
		printf '%s\n' "$SETUP_SQL" >"$DIR/setup.sql"
		"$PROGRAM" --no-defaults $user --initialize-insecure --init-file="$DIR/setup.sql" --datadir="$1" $common &&
			rm "$1/auto.cnf" # so that each copy draws its own server_uuid
	fi
}

# Copies a data folder that is initialised once for each version of the server.
prepare() {
	mkdir -p "$DIR/files" "$DIR/tmp" "$TEMPLATES" || return
	printf '%s' "$TLS_CERT" >"$DIR/cert.pem"
	printf '%s' "$TLS_KEY" >"$DIR/key.pem"

	key=$({ "$PROGRAM" --version && echo "$common $SETUP_SQL"; } | cksum)
	template=$TEMPLATES/$FLAVOUR-${key%% *}
	if [ -d "$template/data" ]; then
		cp -R "$template/data" "$DIR/data"
		return
	fi
	initialise "$DIR/data" || return
	# The rename is atomic, and fails harmlessly if another process was first.
	mkdir -p "$template" && staging=$(mktemp -d "$template/new.XXXXXX") &&
		cp -R "$DIR/data" "$staging" && mv "$staging/data" "$template" 2>/dev/null
	rm -rf "$staging"
}

# shellcheck disable=SC2086
start() {
	rm -f "$SOCKET" "$SOCKET.lock"
	"$PROGRAM" --no-defaults $user $common --datadir="$DIR/data" --tmpdir="$DIR/tmp" \
		--socket="$SOCKET" --pid-file="$DIR/pid" --secure-file-priv="$DIR/files" \
		--ssl-cert="$DIR/cert.pem" --ssl-key="$DIR/key.pem" "$@" </dev/null >"$DIR/log" 2>&1 &
	pid=$!
}

alive() {
	kill -0 "$pid" 2>/dev/null && return
	pid=
	tail -n 20 "$DIR/log"
	return 1
}

stop() {
	if [ -n "$pid" ]; then
		kill -s "$1" "$pid"
		wait "$pid"
	fi 2>/dev/null
	pid=
}

trap 'stop KILL; rm -rf "$DIR" "$staging" "${SOCKET%/*}" 2>/dev/null' EXIT
trap 'exit 1' HUP INT PIPE TERM

while read -r command; do
	if case $command in
		prepare) prepare </dev/null ;;
		start) start "$@" ;;
		alive) alive ;;
		stop) stop TERM ;;
		kill) stop KILL ;;
		*) false ;;
		esac then
		echo ok
	else
		echo failed
	fi
done
