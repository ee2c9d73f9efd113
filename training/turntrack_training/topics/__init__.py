"""The topic trackers of Kim et al. (2016), and the default that follows from them."""
