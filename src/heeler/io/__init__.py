"""Bags, ROS messages, videos, maps and data sets."""
