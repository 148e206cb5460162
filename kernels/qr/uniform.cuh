#pragma once

// For a value that is the same in all lanes. Once the compiler knows that, a branch on it needs no reconvergence.
__forceinline__ int uniform(int value) { return __shfl_sync(kFullWarp, value, 0); }
