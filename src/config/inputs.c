#include "config/inputs.h"

#include "config/plain_text.h"
#include "util/clock.h"
#include "util/fs.h"
#include "util/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

#define DIGEST_BYTES 32
#define LARGE_LIMIT (16 << 20)
#define LONGEST_TICK (2 * SECOND)

/* What one reading of a file came to. */
typedef struct {
    uint8_t digest[DIGEST_BYTES]; /* of the content, or of why there is none */
    bool readable;
    bool local;
    bool being_written;
} Reading;

struct Input {
    char *folder; /* a GRefString, shared */
    bool confined;
    size_t limit;
    Stamp stamp;
    Reading reading;
    int64_t read_at; /* on the monotonic clock */
    int64_t age_when_read;
    atomic_bool stamp_suffices;
    char path[];
};

static void input_free(void *pointer)
{
    Input *input = pointer;
    g_ref_string_release(input->folder);
    g_free(input);
}

GPtrArray *inputs_new(void)
{
    return g_ptr_array_new_with_free_func(input_free);
}

char *inputs_full_path(const char *folder, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

static Stamp stamp_now(const Input *input)
{
    g_autofree char *full = inputs_full_path(input->folder, input->path);
    Stamp stamp;
    stamp_path(full, &stamp);
    return stamp;
}

static Input *add(GPtrArray *inputs, Trust trust, const char *path)
{
    size_t size = strlen(path) + 1;
    Input *input = g_malloc0(sizeof *input + size);
    memcpy(input->path, path, size);
    input->folder = g_ref_string_new_intern(trust.folder);
    input->confined = trust.confined;
    input->limit = PLAIN_TEXT_LIMIT;
    input->stamp = stamp_now(input);
    input->read_at = g_get_monotonic_time();
    /* A time far ahead comes from a wrong clock, and must not keep the file young. */
    input->age_when_read = ABS(stamp_age(&input->stamp));
    g_ptr_array_add(inputs, input);
    return input;
}

static GBytes *read_located(const Input *input, int located, Reading *reading, GError **error)
{
    AUTO_CLOSE int fd = open(fd_path(located).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        fail_errno(error, "cannot be opened");
        return NULL;
    }
    GBytes *bytes = plain_text_read(fd, input->limit, error);
    reading->local = fs_is_local(fd);
    reading->being_written = reading->local && fs_find_writer(fd) == WRITER_PRESENT;
    Stamp after = stamp_now(input);
    reading->being_written |= !stamp_equal(&after, &input->stamp);
    return bytes;
}

static void digest(Span bytes, Reading *reading)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    size_t length = sizeof reading->digest;
    g_checksum_update(checksum, (const unsigned char *)bytes.data, (gssize)bytes.length);
    g_checksum_get_digest(checksum, reading->digest, &length);
}

static GBytes *take_reading(const Input *input, Reading *reading, int *located, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    *located = trust_locate((Trust){input->folder, input->confined}, input->path, &trouble);
    GBytes *bytes = *located < 0 ? NULL : read_located(input, *located, reading, &trouble);
    reading->readable = bytes != NULL;
    if (bytes) {
        digest(span_of_gbytes(bytes), reading);
        return bytes;
    }
    digest(span_of(trouble->message), reading);
    g_propagate_error(error, g_steal_pointer(&trouble));
    return NULL;
}

/* Whether, once the file has been read now, any further change must show in its stamp. Never for
 * one that could not be read, since such trouble can pass and leave no trace. */
static bool is_at_rest(const Input *input)
{
    if (input->stamp.mode == 0)
        return !input->reading.readable;
    if (!input->reading.readable || input->reading.being_written)
        return false;
    /* A server's clock may be off by any amount, so only time spent watching counts there. */
    bool watched = g_get_monotonic_time() - input->read_at > LONGEST_TICK;
    return stamp_is_conclusive(&input->stamp) && (input->reading.local || watched);
}

static GBytes *read_first(Input *input, int *located, GError **error)
{
    bool was_conclusive = input->stamp.mode == 0 || stamp_is_conclusive(&input->stamp);
    GBytes *bytes = take_reading(input, &input->reading, located, error);
    input->stamp_suffices = was_conclusive && is_at_rest(input);
    return bytes;
}

GBytes *inputs_read(GPtrArray *inputs, Trust trust, const char *path, GError **error)
{
    AUTO_CLOSE int located = -1;
    return read_first(add(inputs, trust, path), &located, error);
}

GBytes *inputs_read_large(GPtrArray *inputs, Trust trust, const char *path, GError **error)
{
    AUTO_CLOSE int located = -1;
    Input *input = add(inputs, trust, path);
    input->limit = LARGE_LIMIT;
    return read_first(input, &located, error);
}

GBytes *inputs_read_config(GPtrArray *inputs, Trust *trust, const char *name, GError **error)
{
    AUTO_CLOSE int located = -1;
    GBytes *bytes = read_first(add(inputs, *trust, name), &located, error);
    trust->confined = !bytes || trust_is_exposed(trust->folder, located);
    return bytes;
}

bool inputs_probe(GPtrArray *inputs, const char *folder, const char *path)
{
    Input *input = add(inputs, (Trust){.folder = folder}, path);
    input->stamp_suffices = true;
    return input->stamp.mode != 0;
}

static bool has_changed(Input *input)
{
    Stamp stamp = stamp_now(input);
    if (!stamp_equal(&stamp, &input->stamp))
        return true;
    if (input->stamp_suffices)
        return false;

    bool at_rest = is_at_rest(input);
    Reading reading = {0};
    AUTO_CLOSE int located = -1;
    g_bytes_unref(take_reading(input, &reading, &located, NULL));
    bool writer_left = input->reading.being_written && !reading.being_written;
    if (writer_left || memcmp(reading.digest, input->reading.digest, DIGEST_BYTES) != 0)
        return true;
    input->stamp_suffices = at_rest;
    return false;
}

bool inputs_changed(const GPtrArray *inputs)
{
    for (unsigned i = 0; i < inputs->len; i++)
        if (has_changed(inputs->pdata[i]))
            return true;
    return false;
}

int64_t inputs_age(const GPtrArray *inputs)
{
    int64_t least = NEVER;
    for (unsigned i = 0; i < inputs->len; i++) {
        const Input *input = inputs->pdata[i];
        int64_t age = input->age_when_read + (g_get_monotonic_time() - input->read_at);
        least = MIN(least, input->reading.being_written ? 0 : age);
    }
    return least;
}
