"""The experiments of Das et al. (2024), run again and set beside the published figures."""
