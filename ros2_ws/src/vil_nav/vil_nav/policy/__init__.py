"""The route policy: from a panorama and an instruction to a decision."""
