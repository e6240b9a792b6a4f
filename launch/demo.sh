#!/usr/bin/env bash
# Installs what is missing, builds, and runs the built-in search on a table that it generates.
# Options are passed on to `shardboost sweep`.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

readonly build=${SHARDBOOST_BUILD:-build}
readonly demo=$build/demo

# Friedman's first regression problem: five of ten features matter. A shop adds an amount of its own.
generate_table() {
  LC_ALL=C awk 'BEGIN {
    srand(1)
    print "x1,x2,x3,x4,x5,x6,x7,x8,x9,x10,shop,y"
    for (row = 0; row < 1000; row++) {
      for (i = 1; i <= 10; i++) printf "%.4f,", x[i] = rand()
      shop = int(50 * rand())
      printf "shop%d,%.4f\n", shop, 3 * sin(shop) + 10 * sin(3.14159 * x[1] * x[2]) + 20 * (x[3] - 0.5) ^ 2 + 10 * x[4] + 5 * x[5] + rand()
    }
  }'
}

launch/setup.sh
launch/arrow.sh
quick=ON
if nvidia-smi --list-gpus >/dev/null 2>&1; then quick=OFF; fi
launch/build.sh "$build" -DSHARDBOOST_QUICK=$quick

rm -rf "$demo/sweep"
mkdir -p "$demo"
generate_table >"$demo/train.csv"
# Fewer than the usual 30 trials of 5 folds, for a quick result.
printf '[search]\ntrials = 12\n[cv]\nfolds = 3\n' >"$demo/short.toml"
"$build/shardboost" sweep --config "$demo/short.toml" --data "$demo/train.csv" --label y --out "$demo/sweep" "$@"

echo
echo "To predict with the best model:"
echo "  $build/shardboost predict --data $demo/train.csv --model $demo/sweep/ensemble.json --out $demo/predictions.csv"
