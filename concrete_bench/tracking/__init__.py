"""Mirror the results folder in MLflow. Only the command's own process writes there."""
