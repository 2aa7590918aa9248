/* The size of threads' stacks. Small ones spare address space where there are many threads. */
#pragma once

#include <stddef.h>

/* For all threads that start from now on. */
void stacks_set_size(size_t size);
