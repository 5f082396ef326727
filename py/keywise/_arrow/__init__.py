"""Documents as Arrow record batches. PyArrow is imported only when a call needs it."""
