"""ROS messages to observations, whether they come from a bag or a live robot."""
