"""The colcon build. pip builds from the pyproject.toml at the repository's root."""

from glob import glob

from setuptools import find_packages, setup

setup(
    name="vil_nav",
    version="0.6.0",
    description="Vision-language navigation for ROS 2 robots",
    license="Apache-2.0",
    packages=find_packages(include=["vil_nav*", "vil_sim*"]),
    package_data={
        "vil_nav": ["py.typed", "robots/*.yaml", "models/*.md", "models/*/*"],
        "vil_sim": ["ros/definitions/*/*/*", "report/*.html", "report/*.css", "report/*.js"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vil_nav"]),
        ("share/vil_nav", ["package.xml"]),
        ("share/vil_nav/launch", glob("launch/*.launch.py") + glob("launch/*.rviz")),
        # As data files, these keep their `env python3` shebang, so they run in the active virtual
        # environment. An entry point would be bound to colcon's interpreter.
        ("lib/vil_nav", glob("scripts/[a-z]*")),
        ("bin", ["bin/vil-nav"]),
    ],
    zip_safe=False,
)
