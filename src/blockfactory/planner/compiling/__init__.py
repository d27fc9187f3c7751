"""How `compiled.kernel` compiles and caches. All but `cache` relies on the inner workings of numba."""
