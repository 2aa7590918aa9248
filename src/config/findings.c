#include "config/findings.h"

#include "config/settings.h"

enum {
    MOST_FINDINGS = 20,
};

bool findings_full(const GPtrArray *findings)
{
    return findings->len > MOST_FINDINGS;
}

void findings_add(GPtrArray *findings, unsigned line, const char *format, ...)
{
    if (findings_full(findings))
        return;
    GString *text = g_string_new(NULL);
    g_string_printf(text, SETTINGS_NAME ":%u: ", line);
    if (findings->len == MOST_FINDINGS) {
        g_string_append(text, "there are more; mend those above to see them");
    } else {
        va_list arguments;
        va_start(arguments, format);
        g_string_append_vprintf(text, format, arguments);
        va_end(arguments);
    }
    if (g_ptr_array_find_with_equal_func(findings, text->str, g_str_equal, NULL))
        string_free(text);
    else
        g_ptr_array_add(findings, g_string_free(text, false));
}
