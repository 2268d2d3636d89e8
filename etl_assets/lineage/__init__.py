"""Where each column comes from, in this warehouse and in the tools around it."""
