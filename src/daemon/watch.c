/* The only file that uses libinotifytools. That library is under the GPL, version 2 only, with no
 * linking exception, and its terms cover a binary that is linked with it.
 *
 * Its state is global and unlocked, so once it is initialised one thread makes every call. Other
 * threads leave orders, and ring a bell: they write to a file in memory that is itself watched. */
#include "daemon/watch.h"

#include "daemon/process.h"
#include "util/clock.h"
#include "util/fs.h"
#include "util/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <inotifytools/inotifytools.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <unistd.h>

#define PATIENCE SECOND
#define FOLDER_EVENTS                                                                              \
    (IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF |                 \
     IN_EXCL_UNLINK | IN_MASK_ADD)

enum {
    NO_WD = -1,
    EVENTS_BETWEEN_ORDERS = 1024,
    WAIT_FOR_EVER = -1,
    DO_NOT_WAIT = 0,
};

struct Watch {
    atomic_uint references; /* the owner's, and one for each order and each undelivered event */
    Watcher *watcher;
    WatchKind kind;
    void *owner;

    /* Under the watcher's lock. The inode is 0 if the watch is on no folder. */
    uint64_t device;
    uint64_t inode;
    unsigned orders;

    int wd; /* the watching thread's own */
};

typedef struct {
    Watch *watch;
    int folder; /* -1 to stop watching */
} Order;

typedef struct {
    Watch *watch; /* or NULL */
    uint32_t mask;
    int error;
    char name[];
} Notice;

struct Watcher {
    Waker waker;
    GThread *thread;
    int bell;

    GMutex lock;
    GCond order_done;
    GQueue orders;
    GQueue notices;
    bool closing;

    /* The watching thread's own. Two paths to one folder share a wd, so each has a list. */
    GHashTable *watches_by_wd;
    bool complained;
    int writing_wd;
    char *writing_name;
};

static int init_error = ENOSYS;

void watch_init(void)
{
    /* The library uses select(), which aborts on a high descriptor. */
    int next = dup(STDERR_FILENO);
    bool low = next >= 0 && next < FD_SETSIZE;
    fs_close(&next);
    if (!low)
        init_error = EMFILE;
    else
        init_error = inotifytools_initialize() ? 0 : inotifytools_error();
}

/* Watching by descriptor walks no path, which on a hung mount would stall this thread.
 *
 * The library gives a wd only in exchange for the name, and never forgets the name of a folder that
 * was deleted. So no name is used twice: a serial number is spelled in "/." and "/". */
static int add_watch(int fd, uint32_t events)
{
    static uint64_t serial;
    g_autoptr(GString) name = g_string_new("/proc/self/fd");
    for (uint64_t bits = serial++; bits; bits >>= 1)
        g_string_append(name, bits & 1 ? "/." : "/");
    g_string_append_printf(name, "/%d", fd);

    if (inotifytools_watch_file(name->str, (int)events))
        return inotifytools_wd_from_filename(name->str);
    errno = inotifytools_error();
    return NO_WD;
}

static Watch *watch_ref(Watch *watch)
{
    watch->references++;
    return watch;
}

static void watch_unref(Watch *watch)
{
    if (--watch->references == 0)
        g_free(watch);
}

static void notice_free(void *data)
{
    Notice *notice = data;
    if (notice->watch)
        watch_unref(notice->watch);
    g_free(notice);
}

static void post(Watcher *watcher, Watch *watch, uint32_t mask, const char *name, int error)
{
    size_t size = strlen(name) + 1;
    Notice *notice = g_malloc(sizeof *notice + size);
    notice->watch = watch ? watch_ref(watch) : NULL;
    notice->mask = mask;
    notice->error = error;
    memcpy(notice->name, name, size);

    g_mutex_lock(&watcher->lock);
    g_queue_push_tail(&watcher->notices, notice);
    g_mutex_unlock(&watcher->lock);
    waker_wake(watcher->waker);
}

static GSList *watches_on(Watcher *watcher, int wd)
{
    return g_hash_table_lookup(watcher->watches_by_wd, GINT_TO_POINTER(wd));
}

/* Returns true if it was the last watch on its folder. */
static bool detach(Watch *watch)
{
    GHashTable *table = watch->watcher->watches_by_wd;
    GSList *others = g_slist_remove(watches_on(watch->watcher, watch->wd), watch);
    if (others)
        g_hash_table_insert(table, GINT_TO_POINTER(watch->wd), others);
    else
        g_hash_table_remove(table, GINT_TO_POINTER(watch->wd));
    watch->wd = NO_WD;
    return others == NULL;
}

static void forget_folder(Watch *watch)
{
    g_mutex_lock(&watch->watcher->lock);
    watch->inode = 0;
    g_mutex_unlock(&watch->watcher->lock);
}

static void attach(Watch *watch, int folder)
{
    Watcher *watcher = watch->watcher;
    watch->wd = add_watch(folder, FOLDER_EVENTS | (watch->kind == WATCH_REQUESTS ? IN_MODIFY : 0));
    if (watch->wd != NO_WD) {
        g_hash_table_insert(watcher->watches_by_wd, GINT_TO_POINTER(watch->wd),
                            g_slist_prepend(watches_on(watcher, watch->wd), watch));
    } else if (errno == EACCES) {
        forget_folder(watch); /* worth another try; whoever lists the folder reports it */
    } else if (!watcher->complained) {
        watcher->complained = true;
        post(watcher, NULL, 0, "", errno);
    }
}

static void carry_out(Order *order)
{
    Watch *watch = order->watch;
    Watcher *watcher = watch->watcher;
    int wd = watch->wd;
    if (wd != NO_WD && detach(watch))
        inotifytools_remove_watch_by_wd(wd);
    if (order->folder >= 0)
        attach(watch, order->folder);
    fs_close(&order->folder);

    g_mutex_lock(&watcher->lock);
    watch->orders--;
    g_cond_broadcast(&watcher->order_done);
    g_mutex_unlock(&watcher->lock);
    watch_unref(watch);
    g_free(order);
}

static bool repeats_a_write(Watcher *watcher, const struct inotify_event *event, const char *name)
{
    bool write = event->mask == IN_MODIFY;
    if (write && event->wd == watcher->writing_wd && g_strcmp0(name, watcher->writing_name) == 0)
        return true;
    g_free(watcher->writing_name);
    watcher->writing_name = write ? g_strdup(name) : NULL;
    watcher->writing_wd = event->wd;
    return false;
}

/* Returns false if no event came. */
static bool pass_on_event(Watcher *watcher, long seconds)
{
    const struct inotify_event *event = inotifytools_next_events(seconds, 1);
    if (!event)
        return false;
    const char *name = event->len ? event->name : "";
    if (repeats_a_write(watcher, event, name))
        return true;
    if (event->mask & IN_Q_OVERFLOW)
        post(watcher, NULL, event->mask, "", 0);

    GSList *next;
    for (GSList *item = watches_on(watcher, event->wd); item; item = next) {
        Watch *watch = item->data;
        next = item->next;
        if (event->mask & IN_IGNORED) {
            detach(watch);
            forget_folder(watch);
        }
        post(watcher, watch, event->mask, name, 0);
    }
    return true;
}

static void *watch_folders(void *data)
{
    Watcher *watcher = data;
    process_block_signals();
    for (;;) {
        /* Events first: the library complains if told to remove a watch that has just ended. */
        for (int i = 0; i < EVENTS_BETWEEN_ORDERS && pass_on_event(watcher, DO_NOT_WAIT); i++)
            continue;

        g_mutex_lock(&watcher->lock);
        Order *order = g_queue_pop_head(&watcher->orders);
        bool closing = watcher->closing;
        g_mutex_unlock(&watcher->lock);

        if (order)
            carry_out(order);
        else if (closing)
            return NULL;
        else
            pass_on_event(watcher, WAIT_FOR_EVER);
    }
}

static bool ring(int bell)
{
    return fs_write_at(bell, span_of("!"), 0);
}

/* Newer kernels report no writes through a memfd's first descriptor, so it is opened again. */
static int open_bell(void)
{
    AUTO_CLOSE int memory = memfd_create("smm-bell", MFD_CLOEXEC);
    if (memory < 0)
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", memory);
    int bell = open(path, O_WRONLY | O_CLOEXEC);
    if (bell >= 0 && (!ring(bell) || add_watch(bell, IN_MODIFY) == NO_WD))
        fs_close(&bell);
    return bell;
}

Watcher *watcher_new(Waker waker, GError **error)
{
    errno = init_error;
    int bell = init_error ? -1 : open_bell();
    if (bell < 0) {
        fail_errno(error, "inotify is not available");
        return NULL;
    }

    Watcher *watcher = g_new0(Watcher, 1);
    watcher->waker = waker;
    watcher->bell = bell;
    watcher->watches_by_wd = g_hash_table_new(NULL, NULL);
    g_mutex_init(&watcher->lock);
    g_cond_init(&watcher->order_done);
    watcher->thread = g_thread_try_new("smm-watch", watch_folders, watcher, error);
    if (watcher->thread)
        return watcher;
    watcher_free(watcher);
    return NULL;
}

void watcher_free(Watcher *watcher)
{
    g_mutex_lock(&watcher->lock);
    watcher->closing = true;
    g_mutex_unlock(&watcher->lock);
    ring(watcher->bell);
    if (watcher->thread)
        g_thread_join(watcher->thread);

    fs_close(&watcher->bell);
    g_queue_clear_full(&watcher->notices, notice_free);
    g_hash_table_unref(watcher->watches_by_wd);
    g_free(watcher->writing_name);
    g_cond_clear(&watcher->order_done);
    g_mutex_clear(&watcher->lock);
    g_free(watcher);
}

void watcher_deliver(Watcher *watcher, void (*handle)(const WatchEvent *event, void *data),
                     void *data)
{
    g_mutex_lock(&watcher->lock);
    GQueue notices = watcher->notices;
    g_queue_init(&watcher->notices);
    g_mutex_unlock(&watcher->lock);

    for (GList *item = notices.head; item; item = item->next) {
        const Notice *notice = item->data;
        WatchEvent event = {.mask = notice->mask, .name = notice->name, .error = notice->error};
        if (notice->watch) {
            event.owner = notice->watch->owner;
            event.kind = notice->watch->kind;
        }
        if (event.owner || !notice->watch)
            handle(&event, data);
    }
    g_queue_clear_full(&notices, notice_free);
}

Watch *watch_new(Watcher *watcher, WatchKind kind, void *owner)
{
    if (!watcher)
        return NULL;
    Watch *watch = g_new(Watch, 1);
    *watch =
        (Watch){.references = 1, .watcher = watcher, .kind = kind, .owner = owner, .wd = NO_WD};
    return watch;
}

/* Takes the descriptor. The lock must be held. */
static void give_order(Watch *watch, int folder)
{
    Order *order = g_new(Order, 1);
    *order = (Order){watch_ref(watch), folder};
    watch->orders++;
    g_queue_push_tail(&watch->watcher->orders, order);
    ring(watch->watcher->bell);
}

void watch_free(Watch *watch)
{
    if (!watch)
        return;
    watch->owner = NULL;
    g_mutex_lock(&watch->watcher->lock);
    give_order(watch, -1);
    g_mutex_unlock(&watch->watcher->lock);
    watch_unref(watch);
}

bool watch_is_on(Watch *watch, uint64_t inode)
{
    if (!watch)
        return true;
    g_mutex_lock(&watch->watcher->lock);
    bool on = inode != 0 && watch->inode == inode;
    g_mutex_unlock(&watch->watcher->lock);
    return on;
}

bool watch_move(Watch *watch, const char *path)
{
    if (!watch)
        return false;
    int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    Stamp stamp;
    if (folder < 0 || !stamp_fd(folder, &stamp)) {
        fs_close(&folder);
        return false;
    }

    Watcher *watcher = watch->watcher;
    g_mutex_lock(&watcher->lock);
    bool moved = watch->device != stamp.device || watch->inode != stamp.inode;
    if (moved) {
        watch->device = stamp.device;
        watch->inode = stamp.inode;
        give_order(watch, folder);
        folder = -1;
        int64_t deadline = g_get_monotonic_time() + PATIENCE;
        while (watch->orders && g_cond_wait_until(&watcher->order_done, &watcher->lock, deadline))
            continue;
    }
    g_mutex_unlock(&watcher->lock);
    fs_close(&folder);
    return moved;
}
