#include "unit.h"

#include "daemon/watch.h"
#include "util/fs.h"
#include "util/stamp.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const void *owner;
    uint32_t mask;
    const char *name;
    bool seen;
    unsigned writes;
} Expectation;

static GAsyncQueue *wakes;
static char owners[2];

static void wake(G_GNUC_UNUSED void *data)
{
    g_async_queue_push(wakes, owners);
}

static Watcher *start(void)
{
    ck_assert_int_eq(chdir(unit_folder()), 0);
    ck_assert_int_eq(mkdir("a", 0700), 0);
    wakes = g_async_queue_new();
    watch_init();
    Watcher *watcher = watcher_new((Waker){wake, NULL}, NULL);
    ck_assert_ptr_nonnull(watcher);
    return watcher;
}

static void compare(const WatchEvent *event, void *data)
{
    Expectation *expected = data;
    ck_assert_ptr_eq(event->owner, expected->owner);
    expected->writes += event->mask == IN_MODIFY;
    expected->seen |= event->mask & expected->mask && g_str_equal(event->name, expected->name);
}

/* Returns how many writes were reported on the way. */
static unsigned await(Watcher *watcher, const void *owner, uint32_t mask, const char *name)
{
    Expectation expected = {.owner = owner, .mask = mask, .name = name};
    while (!expected.seen) {
        g_async_queue_pop(wakes);
        watcher_deliver(watcher, compare, &expected);
    }
    return expected.writes;
}

TEST(a_stream_of_writes_is_one_event)
{
    Watcher *watcher = start();
    Watch *watch = watch_new(watcher, WATCH_REQUESTS, owners);
    ck_assert(watch_move(watch, "a"));
    ck_assert(!watch_move(watch, "a"));

    int file = fs_create(AT_FDCWD, "a/file", getegid());
    for (unsigned i = 0; i < 1000; i++)
        ck_assert(fs_write_at(file, span_of("x"), i));
    fs_close(&file);
    ck_assert_uint_eq(await(watcher, owners, IN_CLOSE_WRITE, "file"), 1);
    watch_free(watch);
    watcher_free(watcher);
}

TEST(a_folder_made_again_is_watched_again)
{
    Watcher *watcher = start();
    Watch *watch = watch_new(watcher, WATCH_FOLDER, owners);
    for (int round = 0; round < 10; round++) {
        Stamp stamp;
        ck_assert(stamp_path("a", &stamp));
        ck_assert(!watch_is_on(watch, stamp.inode));
        ck_assert(watch_move(watch, "a"));
        ck_assert(watch_is_on(watch, stamp.inode));
        ck_assert_int_eq(rmdir("a"), 0);
        await(watcher, owners, IN_IGNORED, "");
        ck_assert_int_eq(mkdir("a", 0700), 0);
    }
    watch_free(watch);
    watcher_free(watcher);
}

TEST(a_renamed_folder_stays_watched_when_its_old_watch_goes)
{
    Watcher *watcher = start();
    Watch *before = watch_new(watcher, WATCH_FOLDER, &owners[0]);
    Watch *after = watch_new(watcher, WATCH_FOLDER, &owners[1]);
    ck_assert(watch_move(before, "a"));
    ck_assert_int_eq(rename("a", "b"), 0);
    await(watcher, &owners[0], IN_MOVE_SELF, "");
    ck_assert(watch_move(after, "b"));
    watch_free(before);

    /* Orders are carried out in turn, so this waits for the removal. */
    ck_assert_int_eq(mkdir("c", 0700), 0);
    Watch *last = watch_new(watcher, WATCH_FOLDER, NULL);
    ck_assert(watch_move(last, "c"));

    ck_assert_int_eq(mkdir("b/new", 0700), 0);
    await(watcher, &owners[1], IN_CREATE, "new");
    watch_free(last);
    watch_free(after);
    watcher_free(watcher);
}
