#!/usr/bin/env bash
# Installs the wheel and the git checkout in clean environments, and builds the shipped models in each.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$checkout" clone
usual_cache=${L1GNN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/l1gnn}

for way in wheel git; do
    "${PYTHON:-python3}" -m venv "$way"
    source=git+file://$work/clone
    if [ $way = wheel ]; then
        wheel/bin/pip wheel --quiet --no-deps ./clone
        source=$(echo l1gnn-*.whl)
    fi
    "$way/bin/pip" install --quiet --constraint clone/constraints.txt "$source"
    # Each writes and verifies its own designs; only what compilers made of equal text is shared.
    export L1GNN_CACHE=$work/$way/cache
    for kind in tools hls simulators synthesis; do
        mkdir -p "$L1GNN_CACHE" "$usual_cache/$kind"
        ln -s "$usual_cache/$kind" "$L1GNN_CACHE"
    done
    "$way/bin/l1gnn" doctor
    for model in llpnet llpnet-tagger llpnet-gtt hyper; do
        "$way/bin/l1gnn" synth $model -o "built from $way/$model"
        test -s "built from $way/$model/report.html"
    done
done
