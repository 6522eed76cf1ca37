# A real browser for the web page, and the official client for the API.
apt_install chromium fonts-dejavu-core
command -v npm >/dev/null || apt_install nodejs npm
export WINTERMUTE_TEST_NODE_MODULES=$tools/npm/node_modules
[ -d "$WINTERMUTE_TEST_NODE_MODULES/openai" ] ||
  npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$tools/npm" openai@6
