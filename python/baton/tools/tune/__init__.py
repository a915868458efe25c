"""`baton tune`: the part of tuning that compiles and runs."""
