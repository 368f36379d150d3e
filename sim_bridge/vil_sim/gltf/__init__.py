"""Reading glTF 2.0 with the extensions that scanning apps and optimisers write."""
