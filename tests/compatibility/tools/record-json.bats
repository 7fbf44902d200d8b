#!/usr/bin/env bats
# Fills each of $FROZEN/json/*.txt with the fields that the command on its first line prints.

source "$BATS_TEST_DIRNAME/../programs.bash"

@test "record" {
  local file line
  for file in "$FROZEN"/json/*.txt; do
    line=$(sed -n '1s/^# //p' "$file")
    echo "# $line" >"$file"
    fields_of "$line" >>"$file" 3>&-
  done
}
