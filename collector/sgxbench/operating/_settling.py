"""Lets a host settle after a boot, since its start-up jobs would compete with the first cases."""

from __future__ import annotations

from sgxbench.operating.remote import RemoteHost

SETTLE_SECONDS = 120
_PATIENCE = 3

# It waits for an uptime of $1 seconds, then for quiet until one of $2, and prints what is amiss.
SCRIPT = """
while read -r up _ </proc/uptime && read -r load _ </proc/loadavg; do
    busy=
    [ "${load%.*}" -lt 1 ] || busy="its load was $load"
    case $(systemctl is-system-running 2>/dev/null) in
        initializing | starting) busy="systemd was still starting" ;;
    esac
    if [ -n "$busy" ]; then wanted=$2; else wanted=$1; fi
    [ "${up%.*}" -lt "$wanted" ] || break
    sleep 1
done
echo "$busy"
"""


def settle(host: RemoteHost, seconds: int) -> list[str]:
    """Gives a warning for the run if the host never grew quiet."""
    if not seconds:
        return []
    longest = int(min(_PATIENCE * seconds, host.timeout_seconds / 2))
    busy = host.output("sh", "-c", SCRIPT, "settle", str(min(seconds, longest)), str(longest))
    return [f"the host had not settled {longest} s after its boot: {busy}"] if busy else []
