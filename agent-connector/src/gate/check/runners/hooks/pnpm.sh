#!/bin/sh
# In a workspace, pnpm mixes the lines of its packages and puts a name before each.
export npm_config_aggregate_output=true npm_config_reporter_hide_prefix=true
