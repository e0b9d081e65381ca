"""Programs that do one conversion or take one sample, each in a fresh process."""
