#include "cli/progress.h"

#include "cli/status_table.h"
#include "daemon/process.h"
#include "report/board.h"
#include "util/clock.h"
#include "util/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define INTERVAL (500 * MILLISECOND)
#define WIPE "\r\033[K"

enum {
    BAR_WIDTH = 24,
};

struct ProgressBar {
    Board *board;
    GThread *thread;
    GCond stopped;
    bool stopping;
    bool reading; /* if it is stopped meanwhile, the thread frees it */
};

typedef struct {
    uint64_t answered; /* ever */
    uint64_t waiting;
    int64_t time;
} Sample;

/* Guards the line, and each bar's flags. */
static GMutex terminal;
static bool is_drawn;

static void wipe(void)
{
    if (is_drawn)
        (void)fputs(WIPE, stderr);
    is_drawn = false;
}

void progress_say(const char *sentence)
{
    g_mutex_lock(&terminal);
    wipe();
    log_to_stderr("%s", sentence);
    g_mutex_unlock(&terminal);
}

static Sample take_sample(Board *board)
{
    Sample sample = {0};
    g_autoptr(GPtrArray) all = board_read(board, 0);
    for (unsigned i = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        sample.answered += facts->accepted + facts->rejected;
        sample.waiting += facts->status == STATUS_DISABLED ? 0 : facts->waiting;
        sample.time = MAX(sample.time, facts->read_at);
    }
    return sample;
}

static void draw(Sample first, Sample latest)
{
    uint64_t done = latest.answered - MIN(first.answered, latest.answered);
    uint64_t total = done + latest.waiting;
    if (total == 0)
        return;
    g_autoptr(GString) line = g_string_new("[");
    for (uint64_t i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i < done * BAR_WIDTH / total ? '#' : '.');
    g_string_append_printf(line, "] %" PRIu64 " of %" PRIu64, done, total);
    if (done > 0 && latest.time > first.time) {
        double rate = (double)done * SECOND / (double)(latest.time - first.time);
        g_autofree char *left = status_duration((int64_t)((double)latest.waiting / rate * SECOND));
        g_string_append_printf(line, ", %.*f/s, %s left", rate < 10, rate, left);
    }
    /* A line that wraps cannot be wiped. */
    struct winsize screen;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_col > 0)
        g_string_truncate(line, screen.ws_col - 1U);
    (void)fprintf(stderr, WIPE "%s", line->str);
    is_drawn = true;
}

static void bar_free(ProgressBar *bar)
{
    board_free(bar->board);
    g_cond_clear(&bar->stopped);
    g_free(bar);
}

/* The rate counts from the last sample before any answer. Reading gets a tenth of the time. */
static void *follow(void *data)
{
    ProgressBar *bar = data;
    Sample first = {0};
    bool abandoned = false;
    process_block_signals();
    g_mutex_lock(&terminal);
    while (!bar->stopping) {
        bar->reading = true;
        g_mutex_unlock(&terminal);
        int64_t start = g_get_monotonic_time();
        Sample latest = take_sample(bar->board);
        int64_t now = g_get_monotonic_time();
        g_mutex_lock(&terminal);
        bar->reading = false;
        abandoned = bar->stopping;
        if (!abandoned && first.time)
            draw(first, latest);
        if (!first.time || latest.answered == first.answered)
            first = latest;
        int64_t until = now + CLAMP(9 * (now - start), INTERVAL, 5 * SECOND);
        while (!bar->stopping && g_cond_wait_until(&bar->stopped, &terminal, until))
            continue;
    }
    g_mutex_unlock(&terminal);
    if (abandoned)
        bar_free(bar);
    return NULL;
}

ProgressBar *progress_start(const char *const *roots)
{
    if (!status_has_screen(STDERR_FILENO))
        return NULL;
    ProgressBar *bar = g_new0(ProgressBar, 1);
    bar->board = board_new(roots);
    g_cond_init(&bar->stopped);
    bar->thread = g_thread_try_new("smm-progress", follow, bar, NULL);
    if (!bar->thread)
        g_clear_pointer(&bar, bar_free);
    return bar;
}

void progress_stop(ProgressBar *bar)
{
    if (!bar)
        return;
    GThread *thread = bar->thread;
    g_mutex_lock(&terminal);
    wipe();
    bar->stopping = true;
    bool reading = bar->reading;
    g_cond_signal(&bar->stopped);
    g_mutex_unlock(&terminal);
    if (reading) {
        g_thread_unref(thread);
        return;
    }
    g_thread_join(thread);
    bar_free(bar);
}
