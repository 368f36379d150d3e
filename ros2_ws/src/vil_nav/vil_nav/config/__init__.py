"""Configuration schemas, strict YAML loading, and the versions of stored formats."""
