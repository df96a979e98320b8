"""`make bench`. Speeds are compared as ratios within one run; docs/performance.md holds the current figures."""
