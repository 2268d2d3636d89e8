"""When jobs are planned to run, and when they last did."""
