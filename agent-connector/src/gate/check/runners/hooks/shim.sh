#!/bin/sh
# The start of every shim. It takes the shims off PATH, so that the real program is found next and
# sees the PATH that its owner gave it.
shims=${0%/*}
rest=:$PATH:
while [ "${rest#*":$shims:"}" != "$rest" ]; do
  rest=${rest%%":$shims:"*}:${rest#*":$shims:"}
done
rest=${rest#:}
PATH=${rest%:}
