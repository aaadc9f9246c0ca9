#include "threads.h"

#ifdef Py_GIL_DISABLED
unsigned shard_number(void) {
    static atomic_uint threads;
    static _Thread_local unsigned number; /* from 1 */
    if (!number)
        number = ++threads;
    return number % SHARDS;
}
#endif
