"""The evidence for sign-off: the test plan, coverage, the regression and its mutants."""
