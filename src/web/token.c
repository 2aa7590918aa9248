#include "web/token.h"

#include "util/fs.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/rand.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RANDOM_BYTES = 32,
    SHORTEST = 16,
    LONGEST = 1024,
};

Secret *token_new(void)
{
    unsigned char bytes[RANDOM_BYTES];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        g_error("OpenSSL gives no random bytes");
    Secret *token = g_malloc(2 * sizeof bytes + 1);
    text_put_hex(token, bytes, sizeof bytes);
    return token;
}

static bool is_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static bool make_if_missing(const char *path, GError **error)
{
    if (!is_missing(path))
        return true;
    g_autoptr(Secret) token = token_new();
    g_autoptr(Secret) line = g_strconcat(token, "\n", NULL);
    return g_file_set_contents_full(path, line, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    S_IRUSR | S_IWUSR, error);
}

static bool is_fit(Span token, GError **error)
{
    for (size_t i = 0; i < token.length; i++)
        if (!g_ascii_isgraph(token.data[i]))
            return fail(error, "must hold one word of ASCII letters, digits and punctuation");
    if (token.length < SHORTEST || token.length > LONGEST)
        return fail(error, "must hold a token of %d to %d characters; remove it, and smm makes one",
                    SHORTEST, LONGEST);
    return true;
}

static Secret *read_token(const char *path, GError **error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        fail_errno(error, "cannot be read");
        return NULL;
    }
    g_autoptr(GBytes) bytes = plain_text_read(fd, PLAIN_TEXT_LIMIT, error);
    g_autoptr(Secret) text = bytes ? plain_text_decode(bytes, error) : NULL;
    Span token = plain_text_trim(span_of(text));
    return text && is_fit(token, error) ? span_dup(token) : NULL;
}

Secret *token_load(const char *path, GError **error)
{
    if (!make_if_missing(path, error)) {
        g_prefix_error(error, "cannot make the token file: ");
        return NULL;
    }
    Secret *token = read_token(path, error);
    if (!token)
        g_prefix_error(error, "the token file %s ", path);
    return token;
}

bool token_check(const char *path, GError **error)
{
    if (is_missing(path)) {
        g_autofree char *folder = g_path_get_dirname(path);
        return access(folder, W_OK | X_OK) == 0 ||
               fail_errno(error, "cannot make the token file %s", path);
    }
    g_autoptr(Secret) token = token_load(path, error);
    return token != NULL;
}
