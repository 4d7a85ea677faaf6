#!/bin/sh
# A script that sets PYTHONPATH, as in `PYTHONPATH=src pytest`, has dropped the hooks from it.
hooks=${0%/*/*}/python
case :${PYTHONPATH-}: in
  *":$hooks:"*) ;;
  *) export PYTHONPATH="$hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
