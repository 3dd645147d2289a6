#!/usr/bin/env bash
# Writes the exact versions that deploy/local.sh, the images and the tests install. It needs .venv.
#
#   deploy/pin.sh --upgrade    renew them all to the newest releases
#   deploy/pin.sh              follow a change of pyproject.toml, and keep the pins that still fit
#
# Any argument goes to `uv pip compile`. Each file holds for every platform, and for Python 3.11 and later.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
options=("$@")

# pin FILE ARGUMENTS...
pin() {
  .venv/bin/python -m uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
    --custom-compile-command deploy/pin.sh --output-file "$@" "${options[@]}" >/dev/null
}

build_requirements() {
  .venv/bin/python -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")' <pyproject.toml
  # For an editable install, and for the libraries that have no wheel.
  printf '%s\n' editables setuptools wheel
}

build_requirements | pin deploy/constraints/build.txt -
pin deploy/constraints/checkout.txt pyproject.toml --all-extras --group dev
# The daemon runs in a desktop on the versions that its tests use in the checkout.
pin deploy/osw_deploy/requirements.txt pyproject.toml --extra guest --constraints deploy/constraints/checkout.txt
metrics=evaluator_service/osw_evaluator/osworld/requirements
pin $metrics.txt $metrics.in --no-header
pin deploy/constraints/osworld-agent.txt pyproject.toml --group osworld-agent
