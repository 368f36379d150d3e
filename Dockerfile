# Neither image has ever been built. ROS_DISTRO must be the robot's distribution, and --user the
# UID that runs its drivers, because Fast DDS shares memory only within one UID.
#   docker build --target cpu --build-arg ROS_DISTRO=humble -t vil_nav .
#   docker run --rm --network host --ipc host --user "$(id -u)" \
#       -e ROS_DOMAIN_ID -e ROS_DISCOVERY_SERVER vil_nav robot:=stretch
# For --target gpu, run with --gpus all.
ARG ROS_DISTRO=jazzy
# From here on, ROS_DISTRO is the base image's environment variable.
FROM ros:${ROS_DISTRO}-ros-base AS base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# ROS's archive keeps only the newest version of each package, so none can be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv "ros-${ROS_DISTRO}-control-msgs" \
        "ros-${ROS_DISTRO}-irobot-create-msgs" "ros-${ROS_DISTRO}-nav2-msgs" \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1500 robot \
    && python3 -m venv --system-site-packages /opt/vil_nav/venv

COPY . /opt/vil_nav/source
# Interbotix publishes no binary package, so the LoCoBot's one message is built from its fields.
# hadolint ignore=SC1091
RUN source "/opt/ros/${ROS_DISTRO}/setup.bash" \
    && cp -r /opt/vil_nav/source/ros2_ws/src/vil_nav_interfaces /tmp/interbotix_xs_msgs \
    && cp -r /opt/vil_nav/source/sim_bridge/vil_sim/ros/definitions/interbotix_xs_msgs /tmp \
    && sed -i 's/vil_nav_interfaces/interbotix_xs_msgs/; s|action/[A-Za-z.]*|msg/JointGroupCommand.msg|' \
        /tmp/interbotix_xs_msgs/{CMakeLists.txt,package.xml} \
    && colcon --log-base /tmp/log build --build-base /tmp/build --install-base /opt/vil_nav/install \
        --paths /opt/vil_nav/source/ros2_ws/src/vil_nav_interfaces /tmp/interbotix_xs_msgs \
    && rm -rf /tmp/build /tmp/log /tmp/interbotix_xs_msgs

# HOME is explicit, since the UID of --user may have no entry in /etc/passwd.
ENV PATH=/opt/vil_nav/venv/bin:$PATH AMENT_PREFIX_PATH=/opt/vil_nav/venv HOME=/home/robot
WORKDIR /home/robot
ENTRYPOINT ["/opt/vil_nav/source/docker/entrypoint.sh"]

FROM base AS gpu
# Distributions before Python 3.13 build their messages for NumPy 1. The backbones of all models go
# into the image as ONNX graphs, so that it starts with no network and without the downloaded files.
# Any UID can write the cache and the logs.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir "/opt/vil_nav/source[gpu]" "numpy<2; python_version<'3.13'" \
    && vil-nav fetch && rm -rf /home/robot/.cache/huggingface && chmod -R a+rwX /home/robot
USER 1500

FROM base AS cpu
# hadolint ignore=DL3013
RUN pip install --no-cache-dir "/opt/vil_nav/source[cpu]" "numpy<2; python_version<'3.13'" \
    && vil-nav fetch && rm -rf /home/robot/.cache/huggingface && chmod -R a+rwX /home/robot
USER 1500
