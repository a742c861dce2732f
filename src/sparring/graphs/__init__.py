"""Recording a function of tensors once, to replay it without Python: small networks are mostly overhead."""
