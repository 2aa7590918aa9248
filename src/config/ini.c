/* iniparser misreads some lines without a word. So each line is vetted first, and iniparser gets a
 * clean copy that holds only what it reads well. */
#include "config/ini.h"

#include "config/ini_keys.h"
#include "config/inputs.h"
#include "config/plain_text.h"
#include "config/words.h"
#include "util/fs.h"

#include <fcntl.h>
#include <iniparser/iniparser.h>
#include <sys/mman.h>

enum {
    LONGEST_LINE = 1000, /* iniparser gives up at 1023 bytes */
};

/* Between quotes, iniparser 4.2 takes a backslash for an escape and 4.1 does not. So both get this
 * instead, which no line holds. */
#define QUOTED_BACKSLASH "\r"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(dictionary, iniparser_freedict)

typedef struct {
    GString *clean;
    const char *section;
    unsigned line;
    unsigned line_of_key[INI_KEY_COUNT];
} Vetting;

static bool find(WordList words, const char *noun, Span typed, size_t *index, GError **error)
{
    if (words_find(words, typed, index))
        return true;
    g_autofree char *unknown = words_describe_unknown(words, noun, typed);
    return fail(error, "%s", unknown);
}

static bool is_blank_or_comment(const char *text)
{
    Span rest = plain_text_trim(span_of(text));
    return rest.length == 0 || rest.data[0] == '#' || rest.data[0] == ';';
}

static bool vet_section(Vetting *vetting, const char *line, GError **error)
{
    const char *end = strchr(line, ']');
    size_t index;
    if (!end || !is_blank_or_comment(end + 1))
        return fail(error, "a section's name stands in [brackets], on a line of its own");
    if (!find(ini_key_section, "section", (Span){line + 1, (size_t)(end - line - 1)}, &index,
              error))
        return false;
    vetting->section = ini_key_section(index);
    g_string_append_printf(vetting->clean, "[%s]\n", vetting->section);
    return true;
}

/* "/a # why" ends in a comment. "/a#b", "/clinic #2" and "/a ; /b" may not. */
static bool is_clearly_comment(const char *mark)
{
    return g_ascii_isspace(mark[-1]) && (mark[1] == '\0' || g_ascii_isspace(mark[1])) &&
           !span_starts_with(plain_text_trim(span_of(mark + 1)), "/");
}

static bool is_quoted(Span value)
{
    return span_starts_with(value, "\"") || span_starts_with(value, "'");
}

/* Cuts a comment off `value`, which starts inside a line. */
static bool vet_value(Span *value, GError **error)
{
    const char *text = value->data;
    if (is_quoted(*value)) {
        const char *close = strchr(text + 1, *text);
        if (!close || !is_blank_or_comment(close + 1))
            return fail(error, "quotes must go around the whole value, commas included");
        value->length = (size_t)(close + 1 - text);
        return true;
    }
    const char *mark = strpbrk(text, "#;");
    if (mark && !is_clearly_comment(mark))
        return fail(error,
                    "%c would start a comment here; put quotes around the whole value, or the "
                    "comment on its own line, and separate values with commas",
                    *mark);
    if (mark)
        *value = plain_text_trim((Span){text, (size_t)(mark - text)});
    if (value->length > 0 && value->data[value->length - 1] == '\\')
        return fail(error, "the value ends in a backslash; keep it on one line, and in quotes if "
                           "the backslash belongs to it");
    return true;
}

static bool vet_key(Vetting *vetting, const char *line, GError **error)
{
    size_t length = strcspn(line, "=:");
    size_t index;
    if (line[length] != '=')
        return fail(error, "expected \"key = value\" on one line, with = and not a colon");
    if (!find(ini_key_name, "key", (Span){line, length}, &index, error))
        return false;
    const char *name = ini_key_name(index);
    if (g_strcmp0(vetting->section, ini_key_section(index)) != 0)
        return fail(error, "%s belongs under a line [%s]", name, ini_key_section(index));
    if (vetting->line_of_key[index])
        return fail(error, "%s is already set on line %u; give it once, with commas between values",
                    name, vetting->line_of_key[index]);
    vetting->line_of_key[index] = vetting->line;

    Span value = plain_text_trim(span_of(line + length + 1));
    if (!vet_value(&value, error))
        return false;
    if (strlen(name) + value.length > LONGEST_LINE)
        return fail(error, "the line is too long; the limit is %d bytes", LONGEST_LINE);
    g_autofree char *text = span_dup(value);
    if (is_quoted(value))
        g_strdelimit(text, "\\", *QUOTED_BACKSLASH);
    g_string_append_printf(vetting->clean, "%s = %s\n", name, text);
    return true;
}

static bool vet(Vetting *vetting, const char *text, GError **error)
{
    for (Span span; plain_text_next_line(&text, &span);) {
        g_autofree char *line = span_dup(span);
        vetting->line++;
        if (is_blank_or_comment(line))
            continue;
        if (!(*line == '[' ? vet_section : vet_key)(vetting, line, error))
            return false;
    }
    return true;
}

/* iniparser's own messages would quote the line. */
static int say_nothing(G_GNUC_UNUSED const char *format, ...)
{
    return 0;
}

static dictionary *parse(const GString *clean)
{
    AUTO_CLOSE int fd = memfd_create("smm.ini", MFD_CLOEXEC);
    if (fd < 0 || !fs_write_at(fd, span_of_string(clean), 0))
        return NULL;
    iniparser_set_error_callback(say_nothing);
    return iniparser_load(fd_path(fd).text);
}

static char *folder_of(const char *path)
{
    g_autofree char *relative = g_path_get_dirname(path);
    g_autofree char *here = g_get_current_dir();
    return inputs_full_path(here, relative);
}

static Secret *read_file(const char *path, const char *folder, bool *exposed, GError **error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        fail_errno(error, "cannot be opened");
        return NULL;
    }
    *exposed = trust_is_exposed(folder, fd);
    g_autoptr(GBytes) bytes = plain_text_read(fd, PLAIN_TEXT_LIMIT, error);
    return bytes ? plain_text_decode(bytes, error) : NULL;
}

static bool fill(Ini *ini, const Vetting *vetting, const char *path, GError **error)
{
    g_autoptr(dictionary) values = parse(vetting->clean);
    if (!values)
        return fail_errno(error, "%s cannot be parsed", path);
    for (size_t key = 0; key < INI_KEY_COUNT; key++) {
        g_autofree char *name = g_strconcat(ini_key_section(key), ":", ini_key_name(key), NULL);
        g_autofree char *text = g_strdup(iniparser_getstring(values, name, ""));
        g_strdelimit(text, QUOTED_BACKSLASH, '\\');
        if (!ini_key_set(ini, key, text, ini->alerts.folder, error)) {
            g_prefix_error(error, "%s:%u: %s ", path, vetting->line_of_key[key], ini_key_name(key));
            return false;
        }
    }
    return true;
}

Ini *ini_load(const char *path, GError **error)
{
    g_autoptr(Ini) ini = g_new0(Ini, 1);
    ini->alerts.folder = folder_of(path);
    bool exposed = false;
    g_autoptr(Secret) text = read_file(path, ini->alerts.folder, &exposed, error);
    if (!text) {
        g_prefix_error(error, "%s ", path);
        return NULL;
    }
    g_autoptr(GString) clean = g_string_new(NULL);
    Vetting vetting = {.clean = clean};
    if (!vet(&vetting, text, error)) {
        g_prefix_error(error, "%s:%u: ", path, vetting.line);
        return NULL;
    }
    if (!fill(ini, &vetting, path, error))
        return NULL;
    if (!ini_keys_agree(ini, exposed, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    return g_steal_pointer(&ini);
}

void ini_free(Ini *ini)
{
    if (!ini)
        return;
    for (size_t key = 0; key < INI_KEY_COUNT; key++)
        ini_key_clear(ini, key);
    g_free(ini->alerts.folder);
    g_free(ini);
}
