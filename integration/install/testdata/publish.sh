#!/bin/sh
# Makes a git repository that `go get` can install this checkout from.
#
# Usage, from the top of the checkout: publish.sh DIR
set -eu

library=github.com/pooledmysql/pooledmysql
pinned=$(sed -n "s|.*$library v.*-||p" metrics/go.mod)

if git merge-base --is-ancestor "$pinned" HEAD 2>/dev/null; then
	git clone --quiet --bare . "$1"
	git -C "$1" update-ref refs/heads/under-test HEAD # go get fetches only branches
	exit
fi

# A shallow clone or a source archive lacks the commit that the metrics module
# requires. So commit the files, and have it require that commit.
mkdir "$1"
tar -c --exclude=./.git --exclude=./.cache . | tar -x --no-same-owner -C "$1"
cd "$1"
commit() { git add -A && git -c user.name=test -c user.email=test@localhost commit --quiet -m "$1"; }
git init --quiet
commit "Import the files"
version=v0.0.0-$(TZ=UTC git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h)
go mod edit -require "$library@$version" metrics/go.mod
commit "Require them in the metrics module"
