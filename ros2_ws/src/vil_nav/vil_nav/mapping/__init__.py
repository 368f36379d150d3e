"""The obstacle map, built from depth, a laser scanner and contact sensors."""
