#!/bin/bash
# Installs the catalog's peers, the TypeScript MCP SDK and FastMCP, and runs its benchmark.
# Needs Linux, Python 3, Node 22 and the tool data in $KUMIKI_TEST_DATA. The hybrid parts download
# all-MiniLM-L6-v2.
#
#   benches/catalog.sh [recall] [start] [search] [execute] [gateway] [memory] [hybrid-recall] [hybrid-search]
set -euo pipefail
cd "$(dirname "$0")/.."
export CATALOG_PEERS=${KUMIKI_CI_CACHE:-/var/tmp/kumiki-ci}/catalog-peers
export PATH=${AGENT_CLIS:-/var/tmp/agent-clis}/node22/bin:$PATH

mkdir -p "$CATALOG_PEERS"
cp benches/catalog/{typescript_peer.ts,fastmcp_peer.py,fastmcp_proxy.py} "$CATALOG_PEERS"
(
  cd "$CATALOG_PEERS"
  npm install --silent --no-audit --no-fund --prefix . @modelcontextprotocol/sdk@1.32.3 zod@4.6.7 \
    @modelcontextprotocol/server-everything@2026.8.31
  # Stripped of its types beforehand, so that the peer is not timed doing that.
  node --no-warnings -p 'require("module").stripTypeScriptTypes(fs.readFileSync(0, "utf8"))' \
    <typescript_peer.ts >typescript_peer.mjs
  [ -d venv ] || python3 -m venv venv
  venv/bin/pip install --quiet --disable-pip-version-check fastmcp==4.2.10
)
exec cargo bench -p kumiki-benches --features catalog --bench catalog -- "$@"
