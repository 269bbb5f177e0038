"""What the robot wants next."""
