"""Scaling methods, and the fitted scales (warp(x) − center) / scale + offset that they give."""
