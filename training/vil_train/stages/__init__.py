"""The stages of a recipe: each defines its trained modules, its data and its loss."""
