#!/bin/sh
# It waits for an uptime of $1 seconds, then for quiet until one of $2, and prints what is amiss.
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
