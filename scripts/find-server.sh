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
	dirs=$PATH:/usr/sbin:/usr/local/mysql/bin:$prefix/bin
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
		if command -v "$tool" >/dev/null; then
			"$tool" create -q -y -p "$prefix" -c conda-forge "mysql-server=$release"
			return
		fi
	done
}

# Unpacks the distribution's packages, and the libraries that this machine lacks.
install_mariadb() (
	command -v apt-get >/dev/null || exit
	work=$(mktemp -d) || exit
	trap 'rm -rf "$work"' EXIT
	cd "$work" && mkdir -p lists/partial "$prefix/bin" || exit
	apt() { apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)" "$@"; }
	apt update || exit
	missing=$(apt --simulate --no-install-recommends install mariadb-server-core | awk '$1 == "Inst" { print $2 }')
	# shellcheck disable=SC2086 # a list of names
	apt download mariadb-server mariadb-server-core mariadb-client-core $missing || exit
	for package in *.deb; do
		dpkg-deb -x "$package" "$prefix" || exit
	done
	# mariadb-install-db looks for bin, share and sbin/mariadbd under the prefix.
	ln -sf "$prefix"/usr/bin/* "$prefix/bin" && ln -sfn usr/share "$prefix/share" && ln -sfn bin "$prefix/sbin" || exit
	arch=$(uname -m)-linux-gnu
	cat >"$prefix/bin/mariadbd" <<-EOF
		#!/bin/sh
		export LD_LIBRARY_PATH="$prefix/usr/lib/$arch:$prefix/lib/$arch"
		exec "$prefix/usr/sbin/mariadbd" "\$@" --basedir="$prefix/usr"
	EOF
	chmod +x "$prefix/bin/mariadbd"
)

look
case $flavour in
mariadb) install_mariadb ;;
*) install_mysql ;;
esac >&2 || true
look

if [ "$flavour" = mariadb ]; then
	echo "No MariaDB server: start Docker, or install mariadb-server (apt, dnf) or mariadb (brew)." >&2
else
	echo "No MySQL $release server: start Docker, put its mysqld on PATH, or install micromamba or conda, which can fetch it." >&2
fi
exit 1
