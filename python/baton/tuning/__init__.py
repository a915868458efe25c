"""What passes need of tuning: spaces of configs, the contexts that pick one, and logs."""
