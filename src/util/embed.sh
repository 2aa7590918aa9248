#!/bin/sh
# Usage: embed.sh HEADER NAME FILE...
# Prints C that defines the array NAME, declared in HEADER, holding the files byte for byte.
set -eu

echo "#include \"$1\""
echo "const Embedded $2[] = {"
shift 2
for file; do
    bytes=$(od -A n -v -t o1 "$file")
    echo "{\"${file##*/}\","
    echo "$bytes" | sed -e 's/ /\\/g' -e 's/.*/"&"/'
    echo '},'
done
echo '{0}};'
