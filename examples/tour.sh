#!/bin/sh
# A short tour of the command, on sample files in a temporary folder.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
python "$(dirname "$0")/sample_files.py" "$folder"
cd "$folder"

step() {
    printf '\n$ dynmsg'
    for word; do
        case $word in *[\ \[\(]*) printf " '%s'" "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    echo
    dynmsg "$@"
}

step show graph.pb
step edit model '..(tensorflow.NodeDef).device = ""' --dry-run
step tf signatures model
step info train.tfrecord
step edit pipeline.config -s pipeline.proto 'ssd.num_classes = 3'
