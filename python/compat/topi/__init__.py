"""The helpers of TOPI that Relay's programs use. Baton has none of its operators or schedules."""
