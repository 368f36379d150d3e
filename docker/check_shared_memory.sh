#!/bin/bash
# Usage: check_shared_memory.sh DIRECTORY UID
# Warn about Fast DDS segments of other users: their topics are discovered, but deliver no data.
owners=$(find "$1" -maxdepth 1 \( -name 'fastrtps_*' -o -name 'fastdds_*' \) ! -uid "$2" -printf '%U\n' | sort -u)
for owner in $owners; do
    echo "Warning: $1 has Fast DDS segments of UID $owner, but this container runs as UID $2." \
        "If that user runs the robot's drivers, no sensor data will arrive: use --user $owner." >&2
done
