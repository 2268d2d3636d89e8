"""What the score tables share. `docs/scores.md` gives the formulas."""
