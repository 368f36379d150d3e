"""Camera models, posed images, panoramas and reprojection."""
