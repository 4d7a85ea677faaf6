#!/bin/sh
# Maven stops at the first module that fails.
case " $* " in
  *" -ff "* | *" -fn "* | *" -fae "* | *" --fail-"*) ;;
  *) set -- --fail-at-end "$@" ;;
esac
