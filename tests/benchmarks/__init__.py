"""`make bench`: whole processes side by side, as ratios. Never collected by pytest."""
