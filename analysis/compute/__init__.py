"""Long computations: progress bars, and work spread over cores or a cluster."""
