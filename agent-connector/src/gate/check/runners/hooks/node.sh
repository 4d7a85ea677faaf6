#!/bin/sh
# A script that sets NODE_OPTIONS, as Jest needs for ES modules, has dropped the hooks from it.
case ${NODE_OPTIONS-} in
  */node/preload.cjs*) ;;
  *) export NODE_OPTIONS="${NODE_OPTIONS-} --require \"${0%/*/*}/node/preload.cjs\"" ;;
esac
