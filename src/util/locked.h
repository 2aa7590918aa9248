#pragma once

#include <glib.h>

/* Holds `object->lock`, a GMutex, until the end of the block. */
#define LOCKED(object)                                                                             \
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(object)->lock)
