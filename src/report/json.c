#include "report/json.h"

#include "util/clock.h"

static void begin_value(GString *out, const char *key)
{
    if (out->len > 0 && !strchr("{[", out->str[out->len - 1]))
        g_string_append(out, ", ");
    if (key) {
        text_append_json(out, span_of(key));
        g_string_append(out, ": ");
    }
}

void json_put_open(GString *out, const char *key, char bracket)
{
    begin_value(out, key);
    g_string_append_c(out, bracket);
}

void json_put_close(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

void json_put_null(GString *out, const char *key)
{
    begin_value(out, key);
    g_string_append(out, "null");
}

void json_put_text(GString *out, const char *key, const char *text)
{
    begin_value(out, key);
    text_append_json(out, span_of(text));
}

void json_put_count(GString *out, const char *key, uint64_t count)
{
    begin_value(out, key);
    g_string_append_printf(out, "%" G_GUINT64_FORMAT, count);
}

void json_put_flag(GString *out, const char *key, bool flag)
{
    begin_value(out, key);
    g_string_append(out, flag ? "true" : "false");
}

void json_put_time(GString *out, const char *key, int64_t time)
{
    json_put_count(out, key, (uint64_t)(MAX(time, 0) / MILLISECOND));
}
