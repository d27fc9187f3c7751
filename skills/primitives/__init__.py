"""What the arm can do in one step of a plan."""
