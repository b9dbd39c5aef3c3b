"""The renderer behind make_hard_clips.py. Published figures depend on its output, so keep that the same."""
