"""What any of our processes needs from its machine: whole files, a listener, signals and logs."""
