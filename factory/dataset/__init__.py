"""Writing and verifying LeRobot v3.0 datasets."""
