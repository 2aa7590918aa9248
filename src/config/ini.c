/* iniparser misreads some lines without a word. So each line is vetted first, and iniparser gets a
 * clean copy that holds only what it reads well. */
#include "config/ini.h"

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

static const struct {
    const char *section;
    const char *name;
} keys[] = {
    {"smm", "roots"},
};

typedef struct {
    GString *clean;
    const char *section;
    unsigned line;
    unsigned line_of_key[G_N_ELEMENTS(keys)];
} Vetting;

static const char *section_at(size_t index)
{
    return index < G_N_ELEMENTS(keys) ? keys[index].section : NULL;
}

static const char *name_at(size_t index)
{
    return index < G_N_ELEMENTS(keys) ? keys[index].name : NULL;
}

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
    if (!find(section_at, "section", (Span){line + 1, (size_t)(end - line - 1)}, &index, error))
        return false;
    vetting->section = keys[index].section;
    g_string_append_printf(vetting->clean, "[%s]\n", vetting->section);
    return true;
}

/* "/a # why" ends in a comment. "/a#b", "/clinic #2" and "/a ; /b" may not. */
static bool is_clearly_comment(const char *mark)
{
    return g_ascii_isspace(mark[-1]) && (mark[1] == '\0' || g_ascii_isspace(mark[1])) &&
           !span_starts_with(plain_text_trim(span_of(mark + 1)), "/");
}

/* Cuts a comment off `value`, which starts inside a line. */
static bool vet_value(Span *value, GError **error)
{
    const char *text = value->data;
    if (value->length > 0 && (*text == '"' || *text == '\'')) {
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
                    "comment on its own line, and separate folders with commas",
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
    if (!find(name_at, "key", (Span){line, length}, &index, error))
        return false;
    const char *name = keys[index].name;
    if (g_strcmp0(vetting->section, keys[index].section) != 0)
        return fail(error, "%s belongs under a line [%s]", name, keys[index].section);
    if (vetting->line_of_key[index])
        return fail(error, "%s is already set on line %u; give it once, with commas between values",
                    name, vetting->line_of_key[index]);
    vetting->line_of_key[index] = vetting->line;

    Span value = plain_text_trim(span_of(line + length + 1));
    if (!vet_value(&value, error))
        return false;
    if (strlen(name) + value.length > LONGEST_LINE)
        return fail(error, "the line is too long; the limit is %d bytes", LONGEST_LINE);
    g_string_append_printf(vetting->clean, "%s = %.*s\n", name, SPAN_ARGUMENTS(value));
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

static char **split_paths(const char *list, const char *ini_path)
{
    g_autofree char *relative = g_path_get_dirname(ini_path);
    g_autofree char *here = g_get_current_dir();
    g_autofree char *folder = inputs_full_path(here, relative);
    g_auto(GStrv) parts = g_strsplit(list, ",", -1);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (char **part = parts; *part; part++) {
        g_autofree char *name = span_dup(plain_text_trim(span_of(*part)));
        g_autofree char *path = inputs_full_path(folder, name);
        /* Only the kernel knows where .. leads after a symlink. */
        g_autofree char *tidy = strstr(path, "..") ? realpath(path, NULL) : NULL;
        if (!tidy)
            tidy = g_canonicalize_filename(path, NULL);
        if (*name)
            g_strv_builder_add(paths, tidy);
    }
    return g_strv_builder_end(paths);
}

static Secret *read_file(const char *path, GError **error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        fail_errno(error, "cannot be opened");
        return NULL;
    }
    g_autoptr(GBytes) bytes = plain_text_read(fd, error);
    return bytes ? plain_text_decode(bytes, error) : NULL;
}

Ini *ini_load(const char *path, GError **error)
{
    g_autoptr(Secret) text = read_file(path, error);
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
    dictionary *values = parse(clean);
    if (!values) {
        fail_errno(error, "%s cannot be parsed", path);
        return NULL;
    }
    Ini *ini = g_new0(Ini, 1);
    ini->roots = split_paths(iniparser_getstring(values, "smm:roots", ""), path);
    iniparser_freedict(values);
    return ini;
}

void ini_free(Ini *ini)
{
    if (ini)
        g_strfreev(ini->roots);
    g_free(ini);
}
