#!/bin/sh
# Prints the path of a server program: one that is on this machine already, or
# else one that it installs under .cache/servers. It needs no privileges.
#
# Usage: find-server.sh mysql8|mysql9|mariadb
set -eu

flavour=${1:-}
prefix=$(cd "$(dirname "$0")/.." && pwd)/.cache/servers/$flavour

case $flavour in
mysql8) program=mysqld version='Ver 8\.4\.' release=8.4 ;;
mysql9) program=mysqld version='Ver 9\.' release=9 ;;
mariadb) program=mariadbd version=MariaDB ;;
*)
	echo "usage: $0 mysql8|mysql9|mariadb" >&2
	exit 2
	;;
esac

# Prints the first program of the right version and exits, if there is one.
look() {
	dirs=$prefix/bin:$PATH:/usr/sbin:/usr/local/mysql/bin
	IFS=:
	for dir in $dirs; do
		if "$dir/$program" --version 2>/dev/null | grep -q "$version"; then
			echo "$dir/$program"
			exit 0
		fi
	done
	unset IFS
}

install_mysql() {
	for tool in micromamba mamba conda; do
		if command -v $tool >/dev/null; then
			$tool create -q -y -p "$prefix" -c conda-forge "mysql-server=$release"
			return
		fi
	done
}

look
if [ "$flavour" != mariadb ]; then
	install_mysql >&2 || true
	look
fi

if [ "$flavour" = mariadb ]; then
	echo "No MariaDB server: start Docker, or install mariadb-server (apt, dnf) or mariadb (brew)." >&2
else
	echo "No MySQL $release server: start Docker, put its mysqld on PATH, or install micromamba or conda, which can fetch it." >&2
fi
exit 1
