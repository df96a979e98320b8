"""What a run costs: cost tables, cell libraries and energy reports. Every figure is an estimate."""
