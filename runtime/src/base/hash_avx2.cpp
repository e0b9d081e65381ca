// Compiled with AVX2 enabled; hash.cpp calls it only where the CPU has that.
#if defined(__x86_64__)
#include "runtime/src/base/hash_functions.h"

namespace weightmap {

constinit const HashFunctions kHashAvx2 = {hash_whole, hash_update};

}  // namespace weightmap
#endif
