# shellcheck shell=bash
# shellcheck disable=SC2034  # the tests read this variable

ATTEMPTS="in-bounds after-completion after-timeout neighbour-bytes wrong-direction other-connection unrelated-memory"

# audit_table FIELD: turns an audit's JSON into a line for each strategy, with o for open.
audit_table() {
  jq -r --arg field "$1" '
    .rows as $rows | range(0; $rows | length; 7) | $rows[.:. + 7] |
    [.[0].strategy] + map({open: "o", closed: "-", inconclusive: "?"}[.[$field]]) | join(" ")'
}
