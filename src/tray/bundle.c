#include "tray/bundle.h"

#include "format/charset.h"
#include "format/file_format.h"
#include "tray/request_name.h"

#include <errno.h>
#include <inttypes.h>

enum {
    LONGEST_NAME = 120,
    LONGEST_ENDING = 12,
    ENOUGH_TO_COUNT = 1024,
};

void bundle_clear(Bundle *bundle)
{
    g_clear_pointer(&bundle->content, string_free);
    g_clear_pointer(&bundle->name, g_free);
}

/* The number that an earlier hand-over put first would pile up from folder to folder. */
static const char *without_number(const char *name)
{
    size_t digits = strspn(name, "0123456789");
    return digits == HANDOVER_DIGITS ? name + digits + (name[digits] == '-') : name;
}

static void append_harmless(GString *out, Span text, size_t most)
{
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.length);
    size_t limit = out->len + most;
    for (const char *at = valid; *at && out->len < limit; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        g_string_append_unichar(out, g_unichar_isalnum(letter) || letter == '-' ? letter : '_');
    }
}

/* No name that a sender gives may make the request look rejected, temporary or like a path. */
static char *safe_name(const Format *format, const char *given)
{
    g_autofree char *base = g_path_get_basename(given && *given ? given : ".");
    const char *stem = without_number(base);
    const char *dot = strrchr(stem, '.');
    GString *name = g_string_new("-");
    append_harmless(name, dot ? (Span){stem, (size_t)(dot - stem)} : span_of(stem), LONGEST_NAME);
    if (name->len == 1)
        g_string_truncate(name, 0);
    size_t stem_length = name->len;
    if (*format->ending || !dot || !dot[1])
        return g_string_free(g_string_append(name, format->ending), false);

    append_harmless(g_string_append_c(name, '.'), span_of(dot + 1), LONGEST_ENDING);
    if (name_is_ignored(name->str) || name_is_temporary(name->str) ||
        g_str_has_suffix(name->str, UNUSABLE))
        name->str[stem_length] = '_';
    return g_string_free(name, false);
}

Bundle bundle_of_unusable(const Format *format, GString *content, const char *name)
{
    g_autofree char *safe = safe_name(&file_format, name);
    return (Bundle){
        .format = format, .content = content, .name = g_strconcat(safe, UNUSABLE, NULL)};
}

Position bundle_end(const Bundle *bundle)
{
    ReadOptions options = {.charset = "UTF-8",
                           .max_message_size = ENOUGH_TO_COUNT,
                           .file_name = "",
                           .memory = span_of_string(bundle->content)};
    g_autoptr(Reader) reader = bundle->format->open(IN_MEMORY, 0, &options);
    Position end = 0;
    for (Message *message; bundle->format->next(reader, &message, NULL) && message;
         message_free(message))
        end = message->end;
    return end;
}

static void find_fault(Message *message, uint64_t ordinal, GError **fault)
{
    message_skim(message);
    if (!message->fault)
        return;
    g_autofree char *sentence =
        ordinal > 1 ? g_strdup_printf("message %" PRIu64 ": %s", ordinal, message->fault)
                    : g_strdup(message->fault);
    fail_with_code(fault, message->oversize ? EFBIG : EINVAL, sentence);
}

static bool reads_the_same_anywhere(const Message *message)
{
    return message->format->shares_files && !message->fault &&
           !(message->charset_by_mark && !charset_is_ascii(span_of_string(message->text)));
}

Bundle bundle_of_bytes(const Format *format, GString *content, const char *name,
                       ReadOptions options, GError **fault)
{
    Bundle bundle = {.format = format, .content = content};
    options.memory = span_of_string(content);
    options.file_name = "";
    /* Only the count is wanted, so a large message need not be copied. */
    if (!fault && !format->shares_files)
        options.max_message_size = MIN(options.max_message_size, ENOUGH_TO_COUNT);
    g_autoptr(Reader) reader = format->open(IN_MEMORY, 0, &options);
    g_autoptr(Message) last = NULL;
    for (Message *message; format->next(reader, &message, NULL) && message; last = message) {
        message_free(last);
        bundle.count++;
        if (fault && !*fault)
            find_fault(message, bundle.count, fault);
    }
    if (bundle.count == 0)
        fail(fault, "it holds no %s message to pass on", format->name);

    bundle.shares_file = bundle.count == 1 && reads_the_same_anywhere(last);
    if (bundle.shares_file) {
        string_free(bundle.content);
        bundle.content = g_steal_pointer(&last->text);
    }
    bundle.name = bundle.shares_file ? g_strdup(format->ending) : safe_name(format, name);
    return bundle;
}
