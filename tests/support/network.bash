# shellcheck shell=bash
# Links to other network namespaces, for a script that runs in a private one. This end is 192.0.2.100.

# add_link NUMBER PROCESS: the address 192.0.2.NUMBER, in the network namespace of that process.
add_link() {
  ip link add "link$1" type veth peer name "link$1" netns "$2"
  ip address add 192.0.2.100 peer "192.0.2.$1" dev "link$1"
  ip link set "link$1" up
  nsenter --target "$2" --net sh -ec "ip address add 192.0.2.$1/32 dev link$1; ip link set link$1 up; ip link set lo up
    ip rule add from 192.0.2.$1 table $1; ip route add 192.0.2.100 dev link$1 table $1"
}

# cap_link NUMBER PROCESS RATE: in both directions, and in the units of tc(8).
cap_link() {
  local commands="tc qdisc del dev link$1 root 2>/dev/null; tc qdisc add dev link$1 root handle 1: htb default 1 &&
    tc class add dev link$1 parent 1: classid 1:1 htb rate $3 burst 128k cburst 128k quantum 65536"
  sh -c "$commands" && nsenter --target "$2" --net sh -c "$commands"
}

# cut_link NUMBER: its packets vanish, and nobody is told.
cut_link() {
  nft -f - <<END
table inet cut$1 {
  chain in { type filter hook input priority 0; ip saddr 192.0.2.$1 drop; }
  chain out { type filter hook postrouting priority 0; ip daddr 192.0.2.$1 drop; }
}
END
}

mend_link() { nft delete table inet "cut$1"; }
