"""The rows in 2D and 3D, what lies behind them, and the choice of K."""
