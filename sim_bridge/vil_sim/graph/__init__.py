"""Buildings as graphs of viewpoints without images, as in Room-to-Room."""
