"""All that touches Numba's insides or LLVM."""
