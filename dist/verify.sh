#!/usr/bin/env bash
# Tries each way to install from outside the checkout. `./x dist --verify` runs it.
# The git route takes the last commit, so commit first.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
# The installs share the compiled dependencies, which saves most of the time.
shared=${CARGO_TARGET_DIR:-$checkout/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "error: $*" >&2
  exit 1
}

# In an empty folder, with nothing on the PATH. Prints the component's digest.
quickstart() (
  cd "$(mktemp -d "$scratch/run.XXXX")"
  test -x "$1/terraform-provider-ekstep"
  for command in "apply --yes" "plan --detailed-exitcode" "destroy --yes"; do
    # shellcheck disable=SC2086
    env -i HOME="$PWD" PATH=/nowhere "$1/ekstep" $command --simulate -f "$scratch"/ekstep-*/examples/quickstart.yaml >log 2>&1 ||
      { cat log >&2; exit 1; }
  done
  HOME=$PWD "$1/ekstep" inspect | grep -o 'sha256:[0-9a-f]*'
)

# The operator must load its component, and offer the objects that the archive's chart defines.
operator() {
  env -i EKSTEP_CACHE_DIR="$(mktemp -d "$scratch/cache.XXXX")" "$1/ekstep-operator" compile
  "$1/ekstep-operator" crds | cmp - "$scratch"/ekstep-*/charts/ekstep-operator/crds/ekstep.yaml
}

# A stock wasmtime runs the command's runner, which must find the simulator's cluster.
runner() (
  "$1/ekstep" component --runner --out runner.wasm >/dev/null
  coproc SIMULATOR { exec "$1/ekstep" sim --listen 127.0.0.1:0 2>/dev/null; }
  trap 'kill $SIMULATOR_PID' EXIT
  read -r url <&"${SIMULATOR[0]}"
  AWS_ENDPOINT_URL=$url AWS_REGION=us-east-1 "$checkout/target/tools/python/bin/python" -B \
    "$scratch"/ekstep-*/examples/python/wasi.py runner.wasm list <<<'{ "subject": { "kind": "AWS.EKS.Cluster" } }' >clusters.json
  grep -q '"demo"' clusters.json || fail "the runner did not list the cluster"
)

(cd "$checkout/target/dist" && sha256sum --quiet --check SHA256SUMS)
tar -xzf "$checkout"/target/dist/ekstep-*-*.tar.gz
(cd ekstep-* && sha256sum --quiet --check SHA256SUMS)
archive=$(quickstart "$scratch"/ekstep-*/bin)
[ ! -e "$scratch"/run.*/.cache/ekstep ] || fail "the archive's machine code was not used"
operator "$scratch"/ekstep-*/bin
runner "$scratch"/ekstep-*/bin
cmp runner.wasm "$scratch"/ekstep-*/runner.wasm
echo "the archive runs: $archive"

mkdir npm
(
  cd npm
  npm install --silent --no-audit --no-fund --prefix . "$checkout"/target/dist/ekstep-*.tgz
  node --input-type=module --eval 'import { check } from "ekstep"; check("AWS.IAM.Role", { preset: "node" });'
)
echo "the npm package runs"

"$checkout/dist/install-packages.sh" "$checkout/target/dist" --quiet --root packages --target-dir "$shared"
packages=$(quickstart "$scratch/packages/bin")
runner "$scratch/packages/bin"
echo "the Cargo packages run: $packages"

# Cargo takes a clone's crates for those of the checkout, so each must forget the other's builds.
forget() {
  rm -rf "$shared/component"
  (cd "$checkout" && cargo clean --quiet --release --workspace)
}
forget
trap 'forget; rm -rf "$scratch"' EXIT
cargo install --quiet --locked --git "file://$checkout" ekstep ekstep-operator --root git --target-dir "$shared"
[ -d "$shared/component" ] || fail "the component was not built afresh"
git=$(quickstart "$scratch/git/bin")
operator "$scratch/git/bin"
runner "$scratch/git/bin"
echo "the git install runs: $git"

[ "$archive" = "$git" ] && [ "$archive" = "$packages" ] || fail "the digests differ"
