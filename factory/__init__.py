"""A build system for robot demonstration datasets."""
