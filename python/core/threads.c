#include "threads.h"

#ifdef Py_GIL_DISABLED
unsigned lane_number(void) {
    static atomic_uint threads;
    static _Thread_local unsigned number; /* from 1 */
    if (!number)
        number = ++threads;
    return number % LANES;
}
#endif
