#!/bin/sh
# Go names the tests that pass only with -v, and without -count it may answer from its cache.
# The command's own flags come later, and so win.
case ${1-}:${2-}:${3-} in
  -C:*:test)
    cd "$2" || exit
    shift 2
    ;;
  test:-C:*)
    cd "$3" || exit
    shift 3
    set -- test "$@"
    ;;
esac
if [ "${1-}" = test ] && [ "${2#-C=}" = "${2-}" ]; then
  shift
  set -- test -v -count=1 "$@"
  : >"${0%/*}/../reports/go"
fi
