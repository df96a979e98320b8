"""The dashboard, and the reports that share its views."""
