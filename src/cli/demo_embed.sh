#!/bin/sh
# Prints C that defines what demo_samples.h declares, holding the named files byte for byte.
set -eu

echo '#include "cli/demo_samples.h"'
echo 'const Sample demo_samples[] = {'
for file; do
    bytes=$(od -A n -v -t o1 "$file")
    echo "{\"${file##*/}\","
    echo "$bytes" | sed -e 's/ /\\/g' -e 's/.*/"&"/'
    echo '},'
done
echo '};'
echo "const size_t demo_sample_count = $#;"
