"""From a goal to a velocity: the grid planner, the path follower and the safety monitor."""
