"""Files and frames in, one validated `Panel` out."""
