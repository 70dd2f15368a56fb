"""The public facades, and the wiring behind them."""
