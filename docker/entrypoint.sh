#!/bin/bash
# The image's entry point. Its arguments are launch arguments.
set -e
"$(dirname "$0")/check_shared_memory.sh" /dev/shm "$(id -u)"
# shellcheck source=/dev/null
source /opt/vil_nav/install/setup.bash
# With exec, `docker stop` signals launch itself. --noninteractive makes it forward SIGINT too.
exec ros2 launch --noninteractive vil_nav navigate.launch.py "$@"
