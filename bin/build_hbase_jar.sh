#!/bin/sh
# Makes patterdale-hbase.jar in the working directory. The one argument, HBase's class path, defaults to `hbase classpath`.
set -eu
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -nowarn -proc:none -cp "${1:-$(hbase classpath)}" -d "$classes" "$(dirname "$0")"/../share/hbase/*.java
jar cf patterdale-hbase.jar -C "$classes" .
