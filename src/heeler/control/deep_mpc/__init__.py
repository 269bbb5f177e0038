"""Deep-MPC: model predictive control through a network that is learned while the robot follows."""
