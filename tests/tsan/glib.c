/* GLib locks with bare futexes and counts references in code that ThreadSanitizer has not
 * instrumented, so the sanitizer would see races wherever GLib keeps order. Linked into a test
 * build, these functions stand before GLib's own and tell it of that order, and of no other. */
#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

/* GLib's own function. Relaxed, so that finding it orders nothing. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static void *found;                                                                        \
        if (!__atomic_load_n(&found, __ATOMIC_RELAXED))                                            \
            __atomic_store_n(&found, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);                   \
        (__typeof__(&(name)))__atomic_load_n(&found, __ATOMIC_RELAXED);                            \
    })

/* The first error sets up a lock, which GLib hands to other threads through an atomic. */
__attribute__((constructor)) static void make_first_error(void)
{
    g_error_free(g_error_new_literal(G_FILE_ERROR, 0, ""));
}

void g_mutex_lock(GMutex *mutex)
{
    __auto_type lock = REAL(g_mutex_lock);
    __tsan_mutex_pre_lock(mutex, 0);
    lock(mutex);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

static void tell_unlocked(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

static void tell_locked_again(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

gboolean g_mutex_trylock(GMutex *mutex)
{
    gboolean locked = REAL(g_mutex_trylock)(mutex);
    __tsan_mutex_pre_lock(mutex, __tsan_mutex_try_lock);
    __tsan_mutex_post_lock(mutex,
                           __tsan_mutex_try_lock | (locked ? 0 : __tsan_mutex_try_lock_failed), 0);
    return locked;
}

void g_mutex_unlock(GMutex *mutex)
{
    tell_unlocked(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_mutex_clear(GMutex *mutex)
{
    __tsan_mutex_destroy(mutex, 0);
    REAL(g_mutex_clear)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    tell_unlocked(mutex);
    REAL(g_cond_wait)(cond, mutex);
    tell_locked_again(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    tell_unlocked(mutex);
    gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
    tell_locked_again(mutex);
    return signalled;
}

static _Thread_local GDestroyNotify clear_box;

static void clear_after_last_release(void *box)
{
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func)
{
    clear_box = clear_func;
    __tsan_release(mem_block);
    REAL(g_atomic_rc_box_release_full)(mem_block, clear_after_last_release);
}

/* GLib guards each of its global tables with a lock. These are their twins, in plain sight. */
static pthread_mutex_t quarks = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ref_strings = PTHREAD_MUTEX_INITIALIZER;

#define GUARDED(lock, type, name)                                                                  \
    type name(const char *string)                                                                  \
    {                                                                                              \
        pthread_mutex_lock(&(lock));                                                               \
        type result = REAL(name)(string);                                                          \
        pthread_mutex_unlock(&(lock));                                                             \
        return result;                                                                             \
    }

GUARDED(quarks, const char *, g_intern_string)
GUARDED(quarks, const char *, g_intern_static_string)
GUARDED(quarks, GQuark, g_quark_from_static_string)
GUARDED(ref_strings, char *, g_ref_string_new_intern)

void g_ref_string_release(char *str)
{
    pthread_mutex_lock(&ref_strings);
    REAL(g_ref_string_release)(str);
    pthread_mutex_unlock(&ref_strings);
}

/* Only tests use these queues, so one lock will do for all. */
static pthread_mutex_t queues = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pushed = PTHREAD_COND_INITIALIZER;

void g_async_queue_push(GAsyncQueue *queue, gpointer data)
{
    pthread_mutex_lock(&queues);
    REAL(g_async_queue_push)(queue, data);
    pthread_cond_broadcast(&pushed);
    pthread_mutex_unlock(&queues);
}

gpointer g_async_queue_pop(GAsyncQueue *queue)
{
    pthread_mutex_lock(&queues);
    void *data;
    while (!(data = g_async_queue_try_pop(queue)))
        pthread_cond_wait(&pushed, &queues);
    pthread_mutex_unlock(&queues);
    return data;
}

/* OpenSSL orders a shared session's last use and its freeing by an atomic count, which cannot be
 * seen or wrapped from here. Nor can the lock under which iconv unloads its modules. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
const char *__tsan_default_suppressions(void);
// NOLINTNEXTLINE(bugprone-reserved-identifier)
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libcrypto.so\nrace:_dl_close_worker\n";
}
