"""The tables that exports, reports and the Python interface share, each defined once with its codebook."""
