"""SAM 2.1 and DINOv2 as further cues for a cascade. They need the extra "sam"."""
