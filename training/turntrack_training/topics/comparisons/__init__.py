"""The linear baselines of Kim et al. (2016), and the table that sets trackers side by side."""
