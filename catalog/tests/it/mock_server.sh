#!/bin/sh
# A stdio MCP server that misbehaves as its argument says, and copies what it reads to $LOG.

reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
text() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}],\"isError\":$2}"; }
tool() { printf '{"name":"%s","description":"A mock.","inputSchema":{"type":"object"}}' "$1"; }

echo "$$" >>"$LOG.pid"
echo "a banner where none should be"
case $1 in
  crashes) echo "no API key" >&2; exit 1 ;;
  silent) exec sleep 600 ;;
  slow) until [ -e "$LOG.go" ]; do sleep 0.05; done ;;
esac

extra=
while IFS= read -r line; do
  printf '%s\n' "$line" >>"$LOG"
  id=${line#*\"id\":}
  id=${id%%[!0-9]*}
  case $1:$line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}' ;;
    loops:*tools/list*) reply "{\"tools\":[$(tool again),{\"nameless\":1}],\"nextCursor\":\"same\"}" ;;
    sloppy:*tools/list*) reply '{"tools":[{"name":"env","inputSchema":{"properties":{"a":{"type":"int"}}}}]}' ;;
    endless:*tools/list*) reply "{\"tools\":[],\"nextCursor\":\"$id\"}" ;;
    *'"cursor"'*) reply "{\"tools\":[$(tool die),$(tool hang),$(tool flood),$(tool grow),$(tool given),$(tool odd),$(tool wedge),{\"name\":\"fail\"}$extra]}" ;;
    *tools/list*) reply "{\"tools\":[$(tool env)],\"nextCursor\":\"2\"}" ;;
    *'"env"'*) text "$GIVEN/${CARGO_MANIFEST_DIR:-withheld}" false ;;
    *'"given"'* | *'"new"'*) text "$2 $GIVEN" false ;;
    *'"ping"'*) reply '{}' ;;
    *'"wedge"'*) sleep 600 ;;
    *'"odd"'*'"nan"'*) reply '{"content":[],"structuredContent":{"mean":NaN}}' ;;
    *'"odd"'*) reply '{"content":[],"structuredContent":{"z":100000000000000000001,"a":"\ud83d"}}' ;;
    *'"fail"'*) text "no such file" true ;;
    *'"die"'*) echo "out of memory" >&2; sleep 600 & exit 1 ;;
    *'"flood"'*)
      printf '{"result":{"content":[{"type":"text","text":"'
      head -c 70000000 /dev/zero | tr '\0' x
      printf '"}]},"jsonrpc":"2.0","id":%s}\n' "$id" ;;
    *'"grow"'*)
      extra=,$(tool new)
      text grown false
      echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}' ;;
  esac
done
