#!/bin/sh
exec "$(dirname "$(readlink -f "$0")")/terrier" trec_terrier "$@"
