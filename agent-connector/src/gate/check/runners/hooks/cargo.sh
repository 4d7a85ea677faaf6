#!/bin/sh
# Cargo stops at the first suite that fails, and with --quiet it names no test.
subcommand=''
extra=--no-fail-fast
for word; do
  case $subcommand:$word in
    *:--) break ;;
    *:--no-fail-fast | *:--nff | *:--fail-fast | *:--ff | *:--max-fail* | *:--no-run) extra='' ;;
    :-* | :+*) ;;
    :* | nextest:run | nextest:r) subcommand=$subcommand$word ;;
  esac
done
case $subcommand in
  test | t | nextestrun | nextestr)
    place=cargo
    for word; do
      shift
      case $place:$word in
        cargo:-q | cargo:--quiet) ;;
        cargo:--)
          set -- "$@" ${extra:+"$extra"} --
          place=harness
          ;;
        *) set -- "$@" "$word" ;;
      esac
    done
    [ $place = harness ] || set -- "$@" ${extra:+"$extra"}
    ;;
esac
